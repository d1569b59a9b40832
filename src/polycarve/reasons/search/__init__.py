"""The cheapest row that meets some demands, or a proof that there is none."""
