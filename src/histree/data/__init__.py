"""Check what users pass, and put it in the form that kernels read."""
