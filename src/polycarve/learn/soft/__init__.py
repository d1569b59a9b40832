"""Ordered rules with sigmoids for planes, which can be grown, optimised and pruned."""
