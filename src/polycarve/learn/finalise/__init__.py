"""From a learner's arrays to a net that a person can read, with its counts."""
