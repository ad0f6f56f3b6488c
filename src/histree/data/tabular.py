"""Results that print as a table, and that a data frame takes."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, ClassVar
from unicodedata import combining, east_asian_width

_MOST_ROWS = 40  # a longer table shows only its ends, and the rows around one of interest
_END_ROWS = 5
_GAP = "..."


class Tabular:
    """The base of records whose arrays are the columns of a table."""

    _unprinted: ClassVar[tuple[str, ...]] = ()  # columns that would only repeat what is shown
    _unrounded: ClassVar[tuple[str, ...]] = ()  # those whose every digit may matter
    _left_aligned: ClassVar[tuple[str, ...]] = ()  # columns of long text

    def _columns(self) -> dict[str, list[Any]]:
        """Return the values of each column."""
        raise NotImplementedError

    def _caption(self) -> str:
        """Return a line to print below the table."""
        raise NotImplementedError

    def _row_of_interest(self) -> int | None:
        return None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Yield a dict for each row, which is a form that pandas and polars take."""
        columns = self._columns()
        for row in zip(*columns.values(), strict=True):
            yield dict(zip(columns, row, strict=True))

    def __repr__(self) -> str:
        lines = self._cells()
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        is_left = [name in self._left_aligned for name in lines[0]]
        padded = [map(_padded, line, widths, is_left) for line in lines]
        return "\n".join([*("  ".join(line).rstrip() for line in padded), self._caption()])

    def _repr_html_(self) -> str:
        header, *lines = self._cells()
        is_left = [name in self._left_aligned for name in header]
        body = "".join(_html_row("td", line, is_left) for line in lines)
        # These classes keep MathJax off text between dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table style="text-align: right">'
            f"<thead>{_html_row('th', header, is_left)}</thead><tbody>{body}</tbody></table>"
            f"<p>{escape(self._caption())}</p></div>"
        )

    def _cells(self) -> list[list[str]]:
        """Return the header and the rows that are shown, each led by its number."""
        columns = {k: v for k, v in self._columns().items() if k not in self._unprinted}
        rows = self._shown_rows(len(next(iter(columns.values()))))
        texts = [
            _texts([column[row] for row in rows], name in self._unrounded)
            for name, column in columns.items()
        ]
        lines = [["", *columns]]
        for i, row in enumerate(rows):
            if i and row > rows[i - 1] + 1:
                lines.append([_GAP] * len(lines[0]))
            lines.append([str(row), *(column[i] for column in texts)])
        return lines

    def _shown_rows(self, n_rows: int) -> Sequence[int]:
        if n_rows <= _MOST_ROWS:
            return range(n_rows)
        shown = {*range(_END_ROWS), *range(n_rows - _END_ROWS, n_rows)}
        if (row := self._row_of_interest()) is not None:
            shown.update(range(max(row - 2, 0), min(row + 3, n_rows)))
        return sorted(shown)


def _texts(values: list[Any], is_unrounded: bool) -> list[str]:
    """Write one column. NaN is left blank, and control characters are spelled out."""
    if not isinstance(values[0], float):
        return [text if text.isprintable() else repr(text) for text in map(str, values)]
    form = ".15g" if is_unrounded else _common_format(values)
    return ["" if math.isnan(value) else format(value, form) for value in values]


def _common_format(numbers: list[float]) -> str:
    """Line the points up. The largest number gets 4 digits, and up to 7 if others are small."""
    exponents = [math.floor(math.log10(abs(x))) for x in numbers if x and math.isfinite(x)] or [0]
    largest = max(exponents)
    if not -5 < largest < 9:
        return ".3e"
    return f".{max(min(3 - min(exponents), 6 - largest), 0)}f"


def _width(text: str) -> int:
    """Return the number of cells that text takes in a terminal."""
    return sum(2 if east_asian_width(c) in "WF" else not combining(c) for c in text)


def _padded(cell: str, width: int, is_left: bool) -> str:
    spaces = " " * (width - _width(cell))
    return cell + spaces if is_left else spaces + cell


def _html_row(tag: str, cells: list[str], is_left: list[bool]) -> str:
    styles = ["padding: .2em .6em" + "; text-align: left" * left for left in is_left]
    pairs = zip(styles, cells, strict=True)
    parts = [f'<{tag} style="{style}">{escape(cell)}</{tag}>' for style, cell in pairs]
    return f"<tr>{''.join(parts)}</tr>"
