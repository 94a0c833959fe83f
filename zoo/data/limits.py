"""The largest data that the zoo accepts. Memory may set a lower bound, and is checked separately."""

MAX_ROWS = 100_000_000
"""In training. Prediction streams, and has no limit."""
MAX_COLUMNS = 100_000
"""Also the most positions in a signal or an image."""
MAX_CATEGORIES = 100_000
"""In one column. Rarer ones are read as a category never seen."""
MAX_CLASSES = 1_000
