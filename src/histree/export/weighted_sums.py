"""Write the weighted sum of an oblique split, and its threshold, for a reader."""

from collections.abc import Mapping

import numpy as np

from histree.export.digits import exponent_of, number_text, rounded, written
from histree_kernels.records import Array

_CANCELLING = 5  # a term of twice its sum gets one more digit, of 20 times two more, and so on


class SumText:
    """The sum of some TERMs, with the means moved into the threshold.

    Weights are rounded, and the threshold is then found for the rounded ones. So a column that lies
    far from 0, such as a year, does not enlarge the error. Terms that nearly cancel get more
    digits.
    """

    def __init__(self, terms: Array, names: Mapping[int, str], decimals: int) -> None:
        self._terms = terms[np.argsort(-terms["size"], kind="stable")]
        decimals += max(exponent_of(_CANCELLING * float(terms["size"].max())), 0)
        self._decimals = decimals + 1
        self._weights = [
            rounded(w, decimals - exponent_of(w)) for w in self._terms["weight"].tolist()
        ]
        self._parts = [
            f"{'-' if weight < 0 else '+'} {written(abs(weight))} * {names[feature]}"
            for weight, feature in zip(self._weights, self._terms["feature"].tolist(), strict=True)
        ]
        self._parts[0] = "-" * (self._weights[0] < 0) + self._parts[0][2:]

    def parts(self, most: int | None = None) -> list[str]:
        """Return the terms with their signs. Those that count most come first."""
        parts = self._parts.copy()
        if most is not None and len(parts) > most + 1:
            parts[most:] = [f"+ … {len(parts) - most:,} more"]
        return parts

    def bound(self, threshold: float) -> str:
        """Write the threshold."""
        return number_text(threshold + float(self._terms["mean"] @ self._weights), self._decimals)
