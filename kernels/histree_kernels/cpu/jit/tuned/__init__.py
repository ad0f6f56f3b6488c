"""All that leans on Numba's internals. It is imported only on the versions that were tested."""
