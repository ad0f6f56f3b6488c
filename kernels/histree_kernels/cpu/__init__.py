"""Serial Numba kernels that release the GIL and fill arrays which the caller owns."""
