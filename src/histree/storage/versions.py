"""The version of the format, and the steps that bring an older state up to it.

A field that older releases may ignore, and that has a default when it is absent, needs no new
version. Any other change adds a step to `_UPGRADES`, and files of that version to
tests/support/saved.
"""

from collections.abc import Callable

from histree.storage.fields import Fields, require, take
from histree.version import __version__

# The first turns a state of version 1 into one of version 2, and so on.
_UPGRADES: list[Callable[[Fields], Fields]] = []
FORMAT_VERSION = 1 + len(_UPGRADES)


def check_version(version: int) -> None:
    """Refuse a version that this release cannot read."""
    require(version >= 1, f"there is no format version {version}")
    require(
        version <= FORMAT_VERSION,
        f"it has format version {version}, and histree {__version__} reads only up to "
        f"{FORMAT_VERSION}; upgrade histree",
    )


def upgraded(state: Fields) -> Fields:
    """Return a state in the current version."""
    version = take(state, "format", int)
    check_version(version)
    for upgrade in _UPGRADES[version - 1 :]:
        state = upgrade(state)
    return state
