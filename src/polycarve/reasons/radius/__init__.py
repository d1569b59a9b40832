"""Distances from another label for whole tables, in NumPy and with no solver."""
