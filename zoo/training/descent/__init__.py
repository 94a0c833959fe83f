"""Plain gradient descent from the papers' starts: the parts of the five paper recipes."""
