"""What a net gives for each row of a table: in NumPy, and compiled for long tables."""
