"""Explain the predictions of any model, row by row."""
