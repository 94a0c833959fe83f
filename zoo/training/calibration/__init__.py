"""Intervals, probabilities and the training range, from rows that did not fit the network."""
