"""What the cells of one column hold: numbers, dates, durations or levels."""
