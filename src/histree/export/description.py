"""A model's splits in the user's columns and categories. Every export reads them from here."""

import copy
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from histree.data.outputs import Classes
from histree.model.fitted import Model
from histree.tree.splits import NodeTest, with_tolerance
from histree.tree.structure import Tree
from histree.tree.trimming import subtree_sums
from histree_kernels.records import Array

_WRAPPERS = {
    "estimators_": "Pass one of its estimators_.",
    "best_estimator_": "Pass its best_estimator_.",
    "steps": "Pass its last step, pipeline[-1].",
}


@dataclass(frozen=True)
class Condition:
    """Some values of one feature, as a Table holds them: an interval, or categories.

    It may also be an interval of the weighted sum that a node tests.
    """

    feature: int  # its position among the columns
    above: float | None = None  # the lower end of the interval, if it has one
    up_to: float | None = None  # the upper end, if it has one
    categories: frozenset[int] | None = None  # their positions; None for an interval
    is_rest: bool = False  # it holds for the known categories that are not in `categories`
    takes_missing: bool = False  # it also holds for rows that lack the value
    met_gaps: bool = True  # some training rows did lack it, or that is not known
    sum_node: int | None = None  # the node whose sum it bounds, in place of the feature

    def __and__(self, other: "Condition") -> "Condition":
        both = replace(
            self,
            takes_missing=self.takes_missing and other.takes_missing,
            met_gaps=self.met_gaps and other.met_gaps,
        )
        if self.categories is None or other.categories is None:
            lows = [bound for bound in (self.above, other.above) if bound is not None]
            highs = [bound for bound in (self.up_to, other.up_to) if bound is not None]
            return replace(both, above=max(lows, default=None), up_to=min(highs, default=None))
        if self.is_rest and other.is_rest:
            return replace(both, categories=self.categories | other.categories)
        if self.is_rest:
            return replace(both, categories=other.categories - self.categories, is_rest=False)
        kept = (
            self.categories - other.categories
            if other.is_rest
            else self.categories & other.categories
        )
        return replace(both, categories=kept)

    def positions(self, n_categories: int) -> list[int]:
        """List the categories that meet it, even if it is an interval of ordered ones."""
        if self.categories is None:
            first = 0 if self.above is None else math.floor(min(self.above, n_categories)) + 1
            last = min(n_categories - 1, math.inf if self.up_to is None else self.up_to)
            return list(range(first, math.floor(last) + 1))
        return sorted(
            set(range(n_categories)) - self.categories if self.is_rest else self.categories
        )


@dataclass(frozen=True)
class Split:
    """Where a node sends rows. The first of its tests that can decide a row does so.

    A row that none decides takes `fallback`. Without one it goes down every branch if
    `is_spread`, and otherwise stays at the node.
    """

    node: int  # its position in the tree
    children: list[int]  # by branch
    tests: list[NodeTest]  # the split, and then its surrogates
    fallback: int | None  # a branch
    is_spread: bool  # whether an undecided row is divided among the branches
    n_categories: int  # of the first test's feature
    met_gaps: bool  # some training rows came here without that feature, or that is not known

    @property
    def feature(self) -> int:
        """The feature that is asked first."""
        return self.tests[0].feature

    @property
    def missing_branch(self) -> int | None:
        """The branch that every row which lacks the feature takes, if there is one."""
        return self.fallback if len(self.tests) == 1 else None

    def condition(self, branches: Iterable[int], test: int = 0) -> Condition:
        """Return the values for which a test picks one of some branches, but not all.

        Of a split into intervals, the branches must be one of their `runs`.
        """
        chosen = set(branches)
        asked = self.tests[test]
        takes_missing = self.missing_branch in chosen
        empty = Condition(asked.feature, takes_missing=takes_missing, met_gaps=self.met_gaps)
        if asked.edges:
            return _of_intervals(empty, asked.edges, chosen)
        if asked.weights:  # a missing value only adds nothing to the sum
            empty = Condition(asked.feature, sum_node=self.node)
        if asked.threshold is not None and asked.low_branch in chosen:
            return replace(empty, up_to=asked.threshold)
        if asked.threshold is not None:
            return replace(empty, above=asked.threshold)
        rest = self.missing_branch if asked.other_branch is None else asked.other_branch
        listed = self._categories_by_branch[test]
        is_rest = rest in chosen and (test > 0 or len(asked.branches) < self.n_categories)
        named = listed.keys() - chosen if is_rest else chosen
        categories = frozenset(category for branch in named for category in listed.get(branch, ()))
        return replace(empty, categories=categories, is_rest=is_rest)

    def runs(self, branches: Iterable[int]) -> list[list[int]]:
        """Part some branches into groups that one Condition each can describe."""
        n_edges = len(self.tests[0].edges)
        runs: list[list[int]] = []
        for branch in sorted(branches):
            # A branch after the intervals has only missing values, which any Condition can add.
            if not runs or (0 < branch <= n_edges and branch > runs[-1][-1] + 1):
                runs.append([])
            runs[-1].append(branch)
        return runs

    @cached_property
    def _categories_by_branch(self) -> list[dict[int, list[int]]]:
        found: list[dict[int, list[int]]] = [{} for _ in self.tests]
        for test, by_branch in zip(self.tests, found, strict=True):
            for category, branch in test.branches.items():
                by_branch.setdefault(branch, []).append(category)
        return found


def _of_intervals(empty: Condition, edges: tuple[float, ...], branches: set[int]) -> Condition:
    known = [branch for branch in branches if branch <= len(edges)]
    if not known:
        return replace(empty, above=math.inf)
    above = edges[min(known) - 1] if min(known) else None
    if max(known) < len(edges):
        return replace(empty, above=above, up_to=edges[max(known)])
    return replace(empty, above=above, up_to=math.inf if above is None else None)


class Description:
    """A Model of one tree, with the names that its features and classes are to go by."""

    def __init__(self, model: Model, names: list[str], class_names: Any = None) -> None:
        self.tree = model.tree
        self.features = model.schema.features
        self.names = names
        self._has_weights = model.has_weights
        self.impurity_name = model.criterion.label or model.criterion.name
        # Several outputs are shown as a list of predictions, with no class's share or colour.
        has_outputs = isinstance(model.classes, list)
        self._output_classes = model.classes if has_outputs else None
        self.classes = plain_labels(model.classes)
        if has_outputs and not isinstance(class_names, bool | None):
            raise ValueError("class_names is supported only for a tree with one output.")
        self.class_names = [str(label) for label in self.classes]
        # scikit-learn takes True for "show the classes", which are always shown here.
        if self.classes and class_names is not None and not isinstance(class_names, bool):
            self.class_names = _names("class_names", class_names, len(self.classes))

    @classmethod
    def of(cls, estimator: Any, feature_names: Any = None, class_names: Any = None) -> Self:
        """Describe the Model of what a user passed, which must be an estimator of one tree."""
        check_estimator(estimator, takes_ensembles=False)
        snapshot = copy.copy(estimator)  # which a fit in another thread cannot change
        return cls(snapshot._fitted_model(), name_features(snapshot, feature_names), class_names)

    @property
    def has_labels(self) -> bool:
        """Whether it predicts classes, in one output or in several."""
        return bool(self.classes) or self._output_classes is not None

    @cached_property
    def is_weighted(self) -> bool:
        """Whether its shares and means go by weight, and so may differ from those of its rows.

        Besides the user's weights, a bootstrap's draws do that, and the parts of spread rows.
        """
        counts = self.tree.n_node_samples
        weights = self.tree.weighted_n_node_samples
        expected = counts / counts[0] * weights[0]
        return self._has_weights or not np.allclose(weights, expected, rtol=1e-9, atol=0)

    def refuse_several_outputs(self, what: str) -> None:
        """Raise for an export that can give only one."""
        if self.tree.n_outputs > 1:
            raise ValueError(
                f"{what} supports only a tree with one output, but this one has "
                f"{self.tree.n_outputs:,}."
            )

    def is_leaf(self, node: int) -> bool:
        """Tell whether a node has no split."""
        return bool(self.tree.feature[node] < 0)

    def split(self, node: int, may_spread: bool = True) -> Split:
        """Describe an inner node, as `predict` treats it or else as `apply` does."""
        tree = self.tree
        tests = self.tree.tests(node)
        is_spread = tree.spreads_missing and may_spread
        branch = int(tree.missing_branch[node])
        fallback = None if is_spread or branch < 0 else branch
        n_categories = len(self.features[tests[0].feature].categories)
        met_gaps = tree._met_gaps is None or bool(tree._met_gaps[node])
        children = tree.children(node).tolist()
        return Split(node, children, tests, fallback, is_spread, n_categories, met_gaps)

    def terms(self, node: int) -> Array:
        """Return the TERMs of a node's weighted sum."""
        terms, starts = self.tree._sums
        return terms[starts[node] : starts[node + 1]]

    def limit(self, threshold: float) -> float:
        """Return the highest value that counts as up to a threshold."""
        if not self.tree.tolerance:
            return threshold
        return float(with_tolerance(np.array(threshold), self.tree.tolerance))

    def prediction(self, node: int) -> Any:
        """Return a node's class or its mean, or a list of those for several outputs."""
        if self._output_classes is not None:
            winners = zip(self._output_classes, self.tree._majority[node], strict=True)
            return [_plain(own[winner]) for own, winner in winners]
        if self.tree.n_outputs > 1:
            return self.tree.value[node, :, 0].tolist()
        if self.classes:
            return self.classes[self.tree._majority[node]]
        return float(self.tree.value[node, 0, 0])

    @cached_property
    def leaf_counts(self) -> Array:
        """The number of leaves at or below each node."""
        return subtree_sums(self.tree, self.tree.feature < 0).astype(np.int64)


def check_estimator(estimator: Any, takes_ensembles: bool) -> None:
    """Refuse what is not a fitted model of histree's, and say how to get at one that it holds."""
    if hasattr(estimator, "fit"):
        check_is_fitted(estimator)
    is_ours = isinstance(getattr(estimator, "_model", None), Model)
    if is_ours and (takes_ensembles or isinstance(getattr(estimator, "tree_", None), Tree)):
        return
    wanted = "a histree model" if takes_ensembles else "a single-tree histree model"
    name = f"{type(estimator).__module__}.{type(estimator).__name__}"
    hints = [hint for member, hint in _WRAPPERS.items() if hasattr(estimator, member)]
    if takes_ensembles and _WRAPPERS["estimators_"] in hints:  # of another library's forest
        hints.remove(_WRAPPERS["estimators_"])
    raise TypeError(" ".join([f"Expected {wanted}, not {name}.", *hints]))


def plain_labels(classes: Classes) -> list[Any]:
    """Return the classes of one output as Python's own objects, or else none."""
    return [] if classes is None or isinstance(classes, list) else list(map(_plain, classes))


def name_features(estimator: Any, given: Any) -> list[str]:
    """Return the names that were given, or those of the fit, or else numbered ones."""
    if given is not None:
        return _names("feature_names", given, estimator.n_features_in_)
    numbered = (f"feature_{i}" for i in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def _names(parameter: str, given: Any, count: int) -> list[str]:
    # A dict would give its keys, and a set any order.
    if isinstance(given, str | Mapping | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"{parameter} must be a list of all {count} names in order, not {given!r}.")
    names = [str(name) for name in given]
    if len(names) != count:
        raise ValueError(f"{parameter} must have {count} names, but it has {len(names)}.")
    return names


def _plain(label: Any) -> Any:
    if isinstance(label, np.datetime64 | np.timedelta64):  # in nanoseconds, item gives an integer
        label = label.astype(f"{label.dtype.kind}8[us]")
    return label.item() if isinstance(label, np.generic) else label
