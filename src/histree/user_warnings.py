"""Warnings that point at the user's own line, however deep in histree they arise."""

import sys
import warnings

# A context manager's body is entered through contextlib, and a cached property's through functools.
_OWN_PACKAGES = "histree", "contextlib", "functools"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning in the name of the nearest caller outside histree."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _OWN_PACKAGES:
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)
