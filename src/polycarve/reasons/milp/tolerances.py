"""How wrong a solver may be, and the room that a program leaves for it."""

# The search leaves out rows that are this near to a plane of several columns, in its units.
TOLERANCE = 1e-7

# The rest is for other solvers, which read an exported program.
LEAK = 2e-5  # a binary may be off by half of this, at the loosest default of the common solvers
LONGEST_SWITCH = 10.0  # the most units that one binary switches off, so that little can leak
PRINTING = 1e-7  # CBC writes 8 digits, so a value may be off by half of this share of itself


def cut_band(cut: float, unit: float, margin: float, switched: float) -> float:
    """Return the room to leave beside a cut, if binaries switch so much of its column's range."""
    return margin * unit + PRINTING * abs(cut) + LEAK * switched
