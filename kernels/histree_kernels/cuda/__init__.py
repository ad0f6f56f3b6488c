"""CUDA kernels, one file for each stage of the CPU's, and their launcher."""
