"""Grow subtrees, make random draws, and number the nodes of a finished tree."""
