"""Gradient boosting, on the CPU, a GPU or a cluster."""
