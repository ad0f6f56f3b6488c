"""A tree as text: indented, or as rules."""
