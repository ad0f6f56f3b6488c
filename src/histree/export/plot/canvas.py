"""Reach Matplotlib, which is optional, and have it draw users' text as it is."""

import contextlib
from collections.abc import Iterable
from typing import Any

from histree.user_warnings import warn


def pyplot() -> Any:
    """Return ``matplotlib.pyplot``."""
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need Matplotlib. Install it with the extra histree[plot]."
        ) from error
    return matplotlib.pyplot


def literal_style(texts: Iterable[str]) -> dict[str, Any]:
    """Return text properties: no markup, and installed fonts for what the usual one lacks."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    usual = font_manager.findfont(font_manager.FontProperties())
    lacking = set("".join(texts)) - {"\n"} - _characters(usual)
    if lacking:
        _add_new_fonts()
    paths = {
        font.name: font.fname for font in font_manager.fontManager.ttflist if font.weight == 400
    }
    # Matplotlib's Last Resort font claims every character, and draws a box for each.
    last_resort = [name for name in paths if "Last Resort" in name]
    for name in sorted(paths, key=lambda name: ("Sans" not in name, "Mono" in name, name)):
        if lacking and name not in last_resort and (found := lacking & _characters(paths[name])):
            families.append(name)
            lacking -= found
    if lacking:
        families += last_resort  # once it is asked for, Matplotlib does not warn of each box
        warn(
            f"No installed font has the characters {''.join(sorted(lacking)[:10])!r}, so they are "
            "drawn as boxes. Install a font that has them, such as Noto Sans CJK for Chinese, "
            "Japanese and Korean (Debian's fonts-noto-cjk), and plot again."
        )
    return {"family": families, "parse_math": False, "usetex": False}


def _characters(path: Any) -> set[str]:
    from matplotlib import font_manager

    try:
        return set(map(chr, font_manager.get_font(path).get_charmap()))
    except OSError:  # it has been removed since Matplotlib listed it
        return set()


def _add_new_fonts() -> None:
    """Tell Matplotlib of the fonts that were installed since it first ran and made its list."""
    from matplotlib import font_manager

    listed = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):
        with contextlib.suppress(OSError, RuntimeError):  # such as a font of bitmaps
            font_manager.fontManager.addfont(path)
