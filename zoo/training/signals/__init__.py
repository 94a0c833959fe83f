"""The parts of the signals recipe: its filters and its read-out."""
