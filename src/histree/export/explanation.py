"""Why each row got its prediction."""

import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from histree.data.arrays import to_host
from histree.data.columns import Coded
from histree.data.encoding import as_coded
from histree.data.schema import Kind, Schema
from histree.data.source import Source
from histree.data.table import Table
from histree.export.description import Condition, Description, Split
from histree.export.wording import Wording, counted, number_text, value_text
from histree.model.predictor import Predictor
from histree_kernels.cpu.predict.contributions import VISIT, credit_features
from histree_kernels.records import NO_BRANCH, Array

_TILE_ROWS = 4096  # a call is short, so that Ctrl-C works
_ROWS_IN_REPR = 3
_ROUNDING = 1e-14  # what is left when the branches of a spread row cancel


class Explanation:
    """The reasons for some rows' predictions, as ``model.explain`` returns them.

    ``baseline + contributions.sum(axis=1)`` is ``predict_proba``, or a regressor's ``predict``.

    Attributes
    ----------
    prediction : ndarray of shape (n_samples,)
        What ``predict`` gives.
    leaf : ndarray of shape (n_samples,)
        What ``apply`` gives.
    baseline : ndarray of shape (n_classes,), or float
        The root's class shares, or its mean.
    contributions : ndarray of shape (n_samples, n_features, n_classes) or (n_samples, n_features)
        The change in value at each step of a row's way, summed by the feature that decided it.
    feature_names : list of str
        In the order of `contributions`.
    """

    def __init__(
        self,
        model: Description,
        table: Table,
        given_categories: Mapping[int, Coded],
        leaf: Array,
        prediction: Array,
    ) -> None:
        tree = model.tree
        self._model = model
        self._given_categories = given_categories
        # Copies, since X may change; and not a Table, whose addresses would not survive a pickle.
        self._blocks = [np.array(block) for block in table.blocks]
        self._routing = tree._routing._replace(routes=tree._routes.copy())
        if tree.spreads_missing:
            self._routing.routes["missing_branch"] = NO_BRANCH
        self._lone_routes = tree._routes[self._routing.tests["node"]]
        self._lone_routes["first_test"] = np.arange(len(self._lone_routes))
        self._lone_routes["stop_test"] = self._lone_routes["first_test"] + 1

        credits = np.zeros((table.n_rows, table.n_features, tree.max_n_classes))
        for start in range(0, table.n_rows, _TILE_ROWS):
            self._walk(start, credits[start : start + _TILE_ROWS])
        self.prediction = prediction
        self.leaf = leaf
        self.feature_names = model.names
        self.baseline = tree.value[0, 0] if model.classes else float(tree.value[0, 0, 0])
        self.contributions = credits if model.classes else credits[:, :, 0]

    def __len__(self) -> int:
        return len(self.leaf)

    def __repr__(self) -> str:
        texts = [self.text(row) for row in range(min(len(self), _ROWS_IN_REPR))]
        if n_more := len(self) - len(texts):
            texts.append(f"… and {counted(n_more, 'more row', 'more rows')}; see text(row).")
        return "\n".join(texts)

    def path(self, row: int) -> list[dict[str, Any]]:
        """Return the tests that a row met, as a record for each branch that it took.

        Parameters
        ----------
        row : int
            The row's position in X.

        Returns
        -------
        list of dict
            Depth first. A record has the ``node``, the ``child`` that the row went to, the
            ``feature`` that decided, the row's ``value`` of it or None, the ``test`` in words, and
            the ``share`` of the row that took the branch. ``by`` is "value", "surrogate", or
            "missing" if no test could decide. A row that stays at a node has it as its child.
        """
        row = self._position(row)
        model = self._model
        credits = np.zeros((1, len(model.names), model.tree.max_n_classes))
        visits = np.sort(self._walk(row, credits), order="node").tolist()
        shares = {node: share for node, share, _ in visits}
        words = Wording(model, list(shares), 3, 8, "<=")
        steps = []
        for node, share, test in visits:
            if model.is_leaf(node):
                continue
            split = model.split(node)
            feature = split.tests[max(test, 0)].feature
            taken = {b: child for b, child in enumerate(split.children) if child in shares}
            for branch, child in taken.items() or [(None, node)]:
                step = {"node": node, "child": child, "feature": model.names[feature]}
                step["value"] = self._value(row, feature)
                step["test"] = self._test_text(words, row, split, test, branch)
                step["by"] = "missing" if test < 0 else "surrogate" if test else "value"
                steps.append(step | {"share": shares.get(child, share)})
        return sorted(steps, key=operator.itemgetter("child"))

    def text(self, row: int) -> str:
        """Write a row's prediction, the tests that it met, and its contributions.

        Parameters
        ----------
        row : int
            The row's position in X.

        Returns
        -------
        str
            For a classifier, the figures are those of the predicted class.
        """
        row = self._position(row)
        model = self._model
        baseline = np.ravel(self.baseline)
        credits = self.contributions[row]
        column = 0
        if model.classes:
            column = int(model.tree._first_best((baseline + credits.sum(axis=0))[None])[0])
            credits = credits[:, column]
        words = Wording(model, [], 3, None, "<=")
        total = words.number(np.round(baseline[column] + credits.sum(), 15))
        if model.classes:
            kind = "" if isinstance(model.classes[column], str) else "class "
            result = f"{kind}{value_text(model.class_names[column])}, probability {total}"
        else:
            result = words.number(self.prediction[row])
        lines = [f"Row {row}: {result} (leaf {self.leaf[row]})"]
        indents = {0: 1}
        for step in self.path(row):
            is_fork = step["by"] == "missing" and model.tree.spreads_missing
            share = f"  [{100 * step['share']:.3g}% of the row]" if is_fork else ""
            lines.append("  " * indents[step["node"]] + step["test"] + share)
            indents[step["child"]] = indents[step["node"]] + is_fork
        is_real = abs(credits) > _ROUNDING * (abs(baseline[column]) + abs(credits).sum())
        terms = [
            f" {'-' if credits[f] < 0 else '+'} {words.number(abs(credits[f]))} ({words.name(f)})"
            for f in np.argsort(-abs(credits), kind="stable")[: is_real.sum()]
        ]
        return "\n".join([*lines, f"  {words.number(baseline[column])} (baseline){''.join(terms)}"])

    def _position(self, row: int) -> int:
        if not -len(self) <= operator.index(row) < len(self):
            raise IndexError(f"There is no row {row} among the {len(self):,} that were explained.")
        return operator.index(row) % len(self)

    def _walk(self, first_row: int, credits: Array) -> Array:
        """Fill some rows' credits, and return the last one's visits."""
        tree = self._model.tree
        visits = np.empty(tree.node_count, VISIT)
        values = tree.value.reshape(tree.node_count, -1)
        routes = self._routing, self._lone_routes, tree._paths
        columns = Table(self._blocks).columns_for(tree.n_features)
        return visits[: credit_features(*routes, values, columns, first_row, visits, credits)]

    def _value(self, row: int, feature: int) -> Any:
        if feature in self._given_categories:
            given = self._given_categories[feature]
            return None if given.codes[row] < 0 else given.values[given.codes[row]]
        column = feature
        for block in self._blocks:
            if column < block.shape[1]:
                break
            column -= block.shape[1]
        number = block[row, column].item()
        return None if math.isnan(number) else self._model.features[feature].value_of(number)

    def _test_text(
        self, words: Wording, row: int, split: Split, test: int, branch: int | None
    ) -> str:
        if test >= 0:
            assert branch is not None
            text = self._met(words, row, split.condition([branch], test))
            return f"{text}, in place of {words.name(split.feature)}" if test else text
        value = self._value(row, split.feature)
        lack = "is missing" if value is None else f"= {value_text(value)} was not seen here"
        if branch is None:
            return f"{words.name(split.feature)} {lack}: stops"
        taken = words.phrase(split.condition([branch])).removesuffix(" or missing")
        taken = "" if taken == lack else f": goes as if {taken.removeprefix('= ')}"
        return f"{words.name(split.feature)} {lack}{taken}"

    def _met(self, words: Wording, row: int, condition: Condition) -> str:
        name = words.name(condition.feature)
        value = self._value(row, condition.feature)
        bound = condition.up_to if condition.above is None else condition.above
        if self._model.features[condition.feature].kind == Kind.NUMBER and bound is not None:
            own = number_text(float(value), 6, [bound])
            sign = "<=" if condition.above is None else ">"
            phrase = f"{sign} {number_text(bound, 6, [float(value)])}"
            return f"{name} = {own} {'is known' if bound == math.inf else phrase}"
        phrase = words.phrase(condition).removesuffix(" or missing")
        own = value_text(value)
        return f"{name} = {own}" + ("" if phrase.startswith("= ") else f" {phrase}")


def explain_rows(predictor: Predictor, description: Description, X: Any) -> Explanation:
    """Predict for some rows on the host, and keep what is needed to explain them."""
    description.refuse_several_outputs("explain")
    X = X.toarray() if issparse(X) else to_host(X)  # the contributions are no smaller than that
    table = predictor.read(X)
    classes = predictor.model.classes
    if classes is None:
        predictions = predictor.values(table)[:, 0]
    else:
        predictions = classes[predictor.class_positions(table)]
    given = _given_categories(X, predictor.model.schema)
    (leaves,) = predictor.leaves(table)
    return Explanation(description, table, given, leaves, predictions)


def _given_categories(X: Any, schema: Schema) -> dict[int, Coded]:
    """Read the columns that have categories, with those that a Table loses because they are new."""
    positions = [i for i, feature in enumerate(schema.features) if feature.has_categories]
    if not positions:
        return {}
    source = Source(X, schema)
    given = {}
    for position in positions:
        column = source.column(source.keys[position])
        coded = column if isinstance(column, Coded) else as_coded(column, "X")
        given[position] = coded._replace(codes=coded.codes.copy())
    return given
