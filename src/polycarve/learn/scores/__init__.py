"""The search for sums: a sparse network with one hidden layer, grown and pruned by Newton steps."""
