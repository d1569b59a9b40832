"""Delimited text: its dialect, and its records, a block at a time."""
