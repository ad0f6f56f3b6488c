"""Backends hold the rows on one device and run its kernels."""
