"""Write the weighted sum of an oblique split, and its threshold, for a reader."""

from collections.abc import Mapping

import numpy as np

from histree.export.digits import exponent_of, number_text, rounded, written
from histree_kernels.records import Array


class SumText:
    """The sum of some TERMs, with the centres moved into the threshold.

    Weights are rounded, and the threshold is then found for the rounded ones. So a column that lies
    far from 0, such as a year, does not enlarge the error.
    """

    def __init__(self, terms: Array, names: Mapping[int, str], decimals: int) -> None:
        self._terms = terms[np.argsort(-terms["share"], kind="stable")]
        self._names = names
        self._decimals = decimals + 1
        self._weights = [
            rounded(w, decimals - exponent_of(w)) for w in self._terms["weight"].tolist()
        ]

    def parts(self, most: int | None = None) -> list[str]:
        """Return the terms with their signs. Those that count most come first."""
        terms = zip(self._weights, self._terms["feature"].tolist(), strict=True)
        parts = [
            f"{'-' if weight < 0 else '+'} {written(abs(weight))} * {self._names[feature]}"
            for weight, feature in terms
        ]
        parts[0] = parts[0][2:] if self._weights[0] > 0 else f"-{parts[0][2:]}"
        if most is not None and len(parts) > most + 1:
            parts[most:] = [f"+ … {len(parts) - most:,} more"]
        return parts

    def bound(self, threshold: float) -> str:
        """Write the threshold."""
        return number_text(threshold + float(self._terms["centre"] @ self._weights), self._decimals)
