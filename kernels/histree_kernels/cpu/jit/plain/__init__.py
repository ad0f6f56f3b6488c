"""The same names as tuned/, by Numba's documented means alone. Slower, with the same results."""
