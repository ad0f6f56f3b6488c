"""The compute kernels behind histree. Private: use `histree.ops`."""
