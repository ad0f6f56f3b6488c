"""Turn a C4.5 tree into a few overlapping rules."""
