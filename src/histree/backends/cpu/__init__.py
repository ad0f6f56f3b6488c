"""The backend that runs Numba kernels on threads."""
