"""The fitted model as typed data, its card, its run folder, and its NumPy and Keras views."""
