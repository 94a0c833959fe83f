"""Scores, and the baselines to hold them against."""
