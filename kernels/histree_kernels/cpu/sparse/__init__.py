"""Grow and walk trees on a sparse matrix, at a cost that goes by its stored values."""
