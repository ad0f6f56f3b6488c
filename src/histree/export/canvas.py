"""Reach Matplotlib, which is optional, and have it draw users' text as it is."""

from collections.abc import Iterable
from typing import Any


def pyplot() -> Any:
    """Return ``matplotlib.pyplot``."""
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib; install histree's extra `plot`.") from error
    return matplotlib.pyplot


def literal_style(texts: Iterable[str]) -> dict[str, Any]:
    """Return text properties: no markup, and installed fonts for what the usual one lacks."""
    from matplotlib import font_manager, rcParams

    def characters(path: Any) -> set[int]:
        return set(font_manager.get_font(path).get_charmap())

    families = list(rcParams["font.family"])
    usual = font_manager.findfont(font_manager.FontProperties())
    lacking = set(map(ord, "".join(texts))) - {ord("\n")} - characters(usual)
    # Matplotlib's Last Resort font claims every character, and draws a box for each.
    fonts = font_manager.fontManager.ttflist
    paths = {f.name: f.fname for f in fonts if f.weight == 400 and "Last Resort" not in f.name}
    for name in sorted(paths, key=lambda name: ("Sans" not in name, "Mono" in name, name)):
        if lacking and (found := lacking & characters(paths[name])):
            families.append(name)
            lacking -= found
    return {"family": families, "parse_math": False, "usetex": False}
