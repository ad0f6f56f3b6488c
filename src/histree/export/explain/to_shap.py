"""Hand contributions to the shap package, which is optional, for its plots."""

from typing import Any

import numpy as np

from histree.export.explain.rows import ExplainedRows
from histree.export.wording import value_text
from histree_kernels.records import Array


def shap_explanation(
    baseline: Array | float,
    credits: Array,
    rows: ExplainedRows,
    feature_names: list[str],
    class_names: list[str] | None,
) -> Any:
    """Return a ``shap.Explanation`` of copies, since some of shap's plots write to theirs."""
    try:
        import shap
    except ImportError as error:
        raise ImportError("to_shap needs the package shap; install it.") from error
    return shap.Explanation(
        values=credits.copy(),
        base_values=np.full((len(credits), *np.shape(baseline)), baseline),
        data=np.column_stack([_column(rows, feature) for feature in range(len(feature_names))]),
        feature_names=list(feature_names),
        output_names=class_names,
    )


def _column(rows: ExplainedRows, feature: int) -> Array:
    """Return numbers, or else only text: shap sorts a column, and None has no place in that."""
    if rows.is_number(feature):
        return rows.numbers(feature)
    codes, values, *_ = rows.coded(feature)
    texts = [value if isinstance(value, str) else value_text(value) for value in values]
    return np.array([*texts, "missing"], object)[codes]
