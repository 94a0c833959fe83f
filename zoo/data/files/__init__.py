"""Sources to tables, and tables to files."""
