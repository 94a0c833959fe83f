"""The parts of the tuned table recipes."""
