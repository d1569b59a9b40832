"""From the rows, wherever they are, to the matrix that the families learn from."""
