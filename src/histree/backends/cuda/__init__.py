"""The backend that runs CUDA kernels through CuPy."""
