"""What a compiler makes of one variant."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Code(NamedTuple):
    """Machine code in this process."""

    call: Callable[..., Any]  # what Python calls, if it is a kernel's
    needs: tuple[str, ...] = ()  # the variants of subroutines that must be loaded before it runs
