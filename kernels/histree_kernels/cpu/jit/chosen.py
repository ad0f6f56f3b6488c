"""The compiler that mode.py chose."""

from histree_kernels.cpu.jit.mode import IS_TUNED

if IS_TUNED:
    from histree_kernels.cpu.jit.tuned import compiler
else:
    from histree_kernels.cpu.jit.plain import compiler  # type: ignore[no-redef]

__all__ = ["compiler"]
