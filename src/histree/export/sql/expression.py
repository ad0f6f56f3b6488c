"""A tree as one SQL expression."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from histree import parameters
from histree.export.description import Description
from histree.export.sql.blends import Blend
from histree.export.sql.cases import one_way
from histree.export.sql.dialects import DIALECTS
from histree.export.sql.predicates import Predicates
from histree_kernels.records import Array


def export_sql(
    model: Any,
    *,
    dialect: str,
    output: str = "prediction",
    class_label: Any = None,
    feature_names: Iterable[str] | None = None,
) -> str:
    """Write a tree as one expression, for ``SELECT <expression> FROM t``.

    NULL, NaN and categories that are new go where the model sends missing values.

    Parameters
    ----------
    model : estimator
        A fitted model of one tree.
    dialect : {"duckdb", "sqlite", "postgresql"}
        The engine. In SQLite, times must be ISO 8601 text, and durations microseconds.
    output : {"prediction", "probability", "leaf"}, default="prediction"
        What ``predict``, ``predict_proba`` or ``apply`` gives.
    class_label : label, default=None
        The class whose probability is wanted.
    feature_names : list of str, default=None
        The table's columns. By default, the names at fit, or else ``feature_0`` and so on.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If the tree is past a limit of the engine.

    Examples
    --------
    >>> import sqlite3
    >>> from histree import DecisionTreeClassifier, export_sql
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4]], ["no", "no", "yes"])
    >>> expression = export_sql(model, dialect="sqlite", feature_names=["age"])
    >>> sqlite3.connect(":memory:").execute(f"SELECT {expression} FROM (SELECT 3 age)").fetchall()
    [('yes',)]
    """
    described = Description.of(model, feature_names)
    described.refuse_several_outputs("export_sql")
    engine = parameters.option("dialect", dialect, DIALECTS)
    parameters.option("output", output, dict.fromkeys(["prediction", "probability", "leaf"]))
    if class_label is not None and output != "probability":
        raise ValueError("class_label is only for output='probability'.")
    _refuse_alike_names(described, engine.ignores_case)
    predicates = Predicates(described, engine)
    tree = described.tree
    if output == "leaf":
        expression = one_way(predicates, str)
    elif output == "probability":
        expression = _quantity(predicates, tree.value[:, 0, _position(described, class_label)])
    elif described.classes:
        expression = _label(predicates)
    else:
        expression = _quantity(predicates, tree.value[:, 0, 0])
    engine.check(expression)
    return expression


def _refuse_alike_names(model: Description, ignores_case: bool) -> None:
    keys = [name.encode().lower() if ignores_case else name for name in model.names]  # ASCII only
    counts = Counter(keys)
    tested = np.unique(model.tree._all_tests["feature"])
    if alike := [model.names[feature] for feature in tested if counts[keys[feature]] > 1]:
        raise ValueError(f"This engine cannot tell {alike} from other columns; pass feature_names.")


def _position(model: Description, label: Any) -> int:
    if not model.classes:
        raise ValueError("output='probability' needs a classifier.")
    if label not in model.classes:
        raise ValueError(
            "output='probability' needs one of the classes as class_label, such as "
            f"{model.classes[-1]!r}, not {label!r}."
        )
    return model.classes.index(label)


def _quantity(predicates: Predicates, values: Array) -> str:
    if predicates.model.tree.spreads_missing:
        return Blend(predicates).of(values)
    return one_way(predicates, lambda node: predicates.dialect.number(float(values[node])))


def _label(predicates: Predicates) -> str:
    tree = predicates.model.tree
    labels = _labels(predicates)
    decided = one_way(predicates, lambda node: labels[tree._majority[node]], may_spread=True)
    if not tree.spreads_missing or tree.node_count == 1:
        return decided
    return f"COALESCE({decided},\n{_blended_label(predicates, labels)})"


def _labels(predicates: Predicates) -> list[str]:
    """Write the classes, as text if they are of several types, since a CASE has only one."""
    classes = predicates.model.classes
    types = set(map(type, classes))
    is_mixed = len(types) > 1 and types != {int, float}
    return [predicates.dialect.constant(str(label) if is_mixed else label) for label in classes]


def _blended_label(predicates: Predicates, labels: list[str]) -> str:
    """Write the first class, in the order of ties, whose share is as good as the highest."""
    tree = predicates.model.tree
    dialect = predicates.dialect
    blend = Blend(predicates)
    order = tree._tie_order.tolist() or list(range(len(labels)))
    shares = tree.value[:, 0]
    margin = dialect.number(tree._tie_margin)
    if len(order) == 2:
        first, second = order
        lead = blend.of(shares[:, second] - shares[:, first])
        return f"CASE WHEN {lead} < {margin} THEN {labels[first]} ELSE {labels[second]} END"
    if len(order) >= dialect.max_columns:
        raise ValueError(
            f"A blend of {len(order):,} classes is past this engine's limit of "
            f"{dialect.max_columns:,} columns in a SELECT. Use another dialect."
        )
    best = f"{dialect.greatest}({', '.join(f'p{k}' for k in order)})"
    whens = "".join(f"\n WHEN p{k} > best - {margin} THEN {labels[k]}" for k in order)
    columns = ",\n".join(f"{blend.of(shares[:, k])} AS p{k}" for k in order)
    # LIMIT keeps the planner from copying a subquery's expressions to each place that uses them.
    ranked = f"SELECT *, {best} AS best FROM (SELECT {columns} LIMIT 1) AS shares LIMIT 1"
    return f"(SELECT CASE{whens} END FROM ({ranked}) AS ranked)"
