"""Compile kernels with Numba, and cache them. Nothing outside this folder imports Numba.

``@kernel``      a function that Python calls
``@subroutine``  a large one that kernels share, which is compiled once, or only on demand
``@helper``      a smaller one, which is compiled into each kernel that calls it
``@inline``      a helper that LLVM is forced to inline
``@spliced``     a helper that Numba inlines before typing, so that it may return a view of an array

On the versions of Numba that were tested, tuned/ does the work. On any other, plain/ does.
"""

from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.cpu.jit.kernels import kernel, optional_subroutine, require, subroutine
from histree_kernels.cpu.jit.signatures import by_reference
from histree_kernels.cpu.jit.specialisation import specialised

helper = compiler.helper
inline = compiler.inline
spliced = compiler.spliced

__all__ = [
    "by_reference",
    "helper",
    "inline",
    "kernel",
    "optional_subroutine",
    "require",
    "specialised",
    "spliced",
    "subroutine",
]
