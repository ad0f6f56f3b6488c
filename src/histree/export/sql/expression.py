"""A model as one SQL expression."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from histree import parameters
from histree.export.ensemble import Ensemble
from histree.export.sql.cases import one_way
from histree.export.sql.columns import Columns
from histree.export.sql.dialects import DIALECTS, Dialect
from histree.export.sql.ensembles import write_ensemble
from histree.export.sql.predicates import Predicates
from histree.export.sql.rule_sets import write_rules
from histree.export.sql.trees import tree_label, tree_value


def export_sql(
    model: Any,
    *,
    dialect: str,
    output: str = "prediction",
    class_label: Any = None,
    feature_names: Iterable[str] | None = None,
) -> str:
    """Convert a model to a SQL expression, so that a database can make its predictions.

    Use the result as in ``SELECT <expression> FROM my_table``. NULL, NaN and unknown categories are
    treated as missing values.

    Parameters
    ----------
    model : estimator
        A fitted tree, rule set, forest or boosted model with a single output.
    dialect : {"duckdb", "sqlite", "postgresql"}
        The database that will run the SQL. In SQLite, dates and times must be stored as ISO 8601
        text, and durations as microseconds.
    output : {"prediction", "probability", "leaf"}, default="prediction"
        What the expression computes: the result of ``predict``, the probability of `class_label`,
        or the result of ``apply``. "leaf" needs a single tree.
    class_label : label, default=None
        The class whose probability to compute. It is required with ``output="probability"``.
    feature_names : list of str, default=None
        The names of the table's columns, in the order of the features. None uses the column names
        seen in ``fit``, or else ``feature_0``, ``feature_1`` and so on.

    Returns
    -------
    str
        The SQL expression.

    Raises
    ------
    ValueError
        If the model is too large for the database. The message says which limit it exceeds.

    See Also
    --------
    export_onnx : Convert a model to ONNX.

    Examples
    --------
    >>> import sqlite3
    >>> from histree import DecisionTreeClassifier, export_sql
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4]], ["no", "no", "yes"])
    >>> expression = export_sql(model, dialect="sqlite", feature_names=["age"])
    >>> sqlite3.connect(":memory:").execute(f"SELECT {expression} FROM (SELECT 3 age)").fetchall()
    [('yes',)]
    """
    ensemble = Ensemble.of(model, feature_names)
    fitted = ensemble.model
    is_plain = fitted.weights is None and fitted.boosting is None and fitted.rule_set is None
    is_one_tree = is_plain and len(fitted.trees) == 1
    (ensemble.members[0] if is_one_tree else ensemble).refuse_several_outputs("export_sql")
    engine = parameters.option("dialect", dialect, DIALECTS)
    parameters.option("output", output, dict.fromkeys(["prediction", "probability", "leaf"]))
    if class_label is not None and output != "probability":
        raise ValueError("class_label applies only with output='probability'.")
    if output == "leaf" and not is_one_tree:
        raise ValueError(
            "output='leaf' needs a single tree, such as one of a forest's estimators_."
        )
    wanted = _position(ensemble.classes, class_label) if output == "probability" else None
    _refuse_alike_names(ensemble, engine.ignores_case)
    if is_one_tree:
        expression = _write_tree(ensemble, engine, output, wanted)
    elif fitted.rule_set is not None:
        expression = write_rules(ensemble, engine, wanted)
    else:
        expression = write_ensemble(ensemble, engine, wanted)
    engine.check(expression)
    return expression


def _write_tree(ensemble: Ensemble, dialect: Dialect, output: str, wanted: int | None) -> str:
    (described,) = ensemble.members
    predicates = Predicates(described, Columns(described.features, described.names, dialect))
    if output == "leaf":
        return one_way(predicates, str)
    if described.classes and wanted is None:
        return tree_label(predicates, dialect.labels(described.classes))
    return tree_value(predicates, described.tree.value[:, 0, wanted or 0])


def _refuse_alike_names(ensemble: Ensemble, ignores_case: bool) -> None:
    names = ensemble.names
    keys = [name.encode().lower() if ignores_case else name for name in names]  # ASCII only
    counts = Counter(keys)
    if len(counts) == len(keys):
        return
    features = [tree._all_tests["feature"] for tree in ensemble.model.trees]
    features += [tree._terms["feature"] for tree in ensemble.model.trees]
    if ensemble.model.rule_set is not None:
        features.append(ensemble.model.rule_set.features)
    tested = np.unique(np.concatenate(features))
    if alike := [names[feature] for feature in tested if counts[keys[feature]] > 1]:
        raise ValueError(
            f"The database cannot tell the names {alike} from those of other columns. Pass "
            "feature_names that differ by more than upper and lower case."
        )


def _position(classes: list[Any], label: Any) -> int:
    if not classes:
        raise ValueError("output='probability' needs a classifier.")
    if label not in classes:
        raise ValueError(
            "output='probability' needs class_label to be one of the classes, such as "
            f"{classes[-1]!r}, not {label!r}."
        )
    return classes.index(label)
