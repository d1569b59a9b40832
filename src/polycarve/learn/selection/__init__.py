"""Choosing among the candidates of all the families."""
