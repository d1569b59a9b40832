"""A model inside an optimisation problem: Pyomo blocks and LP files."""
