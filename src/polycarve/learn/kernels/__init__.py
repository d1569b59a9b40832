"""The compiled inner loops of the soft net. They take arrays and check nothing."""
