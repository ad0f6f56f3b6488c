"""Compile kernels with Numba, and cache them. Nothing outside this folder imports Numba."""
