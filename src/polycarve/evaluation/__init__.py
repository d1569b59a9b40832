"""Splits, measures and held-out scores, for the learner, Python, the shell and the report."""
