"""Statements about a row, which a search can be asked to meet."""
