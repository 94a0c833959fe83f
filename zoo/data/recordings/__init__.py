"""Signals as they are recorded: long tables, folders, `.ts` files and lists of arrays."""
