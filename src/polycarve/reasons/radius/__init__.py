"""Distances from another label for whole tables, with no solver."""
