"""From a source to a table, a schema and a numeric matrix."""
