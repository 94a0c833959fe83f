"""The fitted arithmetic on either side of a network. Each part is typed data, and is called with a namespace."""
