"""Compile kernels with Numba, and cache them. Nothing outside this folder imports Numba."""

from histree_kernels.cpu.jit.compilation import helper, inline, kernel, spliced
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.jit.specialisation import specialised

__all__ = ["by_reference", "helper", "inline", "kernel", "specialised", "spliced"]
