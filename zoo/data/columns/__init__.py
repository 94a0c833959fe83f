"""Cells to kinds and numbers."""
