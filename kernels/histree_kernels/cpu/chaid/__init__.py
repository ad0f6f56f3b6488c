"""Merge categories by statistical tests, as CHAID does. It serves every device."""
