"""Grow trees from rows that lie on the workers of a Dask cluster. Dask is imported on first use."""
