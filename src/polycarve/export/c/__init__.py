"""C: with doubles, which is exact, and with integers, for microcontrollers."""
