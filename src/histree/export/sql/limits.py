"""Refuse a model that an engine could not take, before its SQL is written."""

import numpy as np

from histree.export.sql.dialects import Dialect
from histree.model.fitted import Model
from histree.tree.structure import Tree
from histree_kernels.records import BY_THRESHOLD, Array

# To prepare a query, DuckDB takes 20 kB for each branch and SQLite 7 kB, and neither stops before
# memory runs out. PostgreSQL fails at about a million, when one array outgrows 1 GB.
MAX_BRANCHES = 500_000
MAX_BYTES = 10**9  # SQLite's SQLITE_MAX_SQL_LENGTH; PostgreSQL's longest message is 7% more
_CATEGORIES_IN_A_BRANCH = 8  # that take about as much of DuckDB's memory
_BRANCHES_IN_A_BLEND = 3  # for each leaf, since a blend tests each side and then takes the shares
_ADVICE = (
    "Fit fewer or smaller trees, for example by lowering max_depth or raising min_samples_leaf."
)


def check_classes(dialect: Dialect, n_classes: int, n_other_columns: int) -> None:
    """Refuse more classes than a stage has columns for."""
    if n_classes + n_other_columns > dialect.max_columns:
        raise ValueError(
            f"{n_classes:,} classes exceed {dialect.title}'s limit of {dialect.max_columns:,} "
            f"columns in a SELECT, which leaves room for {dialect.max_columns - n_other_columns:,} "
            "classes. Use another dialect."
        )


def check_terms(dialect: Dialect, n_terms: int, n_in_a_stage: int) -> None:
    """Refuse a sum that takes too many stages."""
    if n_terms > dialect.max_stages * n_in_a_stage:
        raise ValueError(
            f"A sum of {n_terms:,} trees exceeds {dialect.title}'s limit on the depth of an "
            f"expression, which leaves room for {dialect.max_stages * n_in_a_stage:,} trees. Fit "
            "fewer trees, or use another dialect."
        )


def check_length(dialect: Dialect, n_bytes: int) -> None:
    """Refuse text that has grown too long, as it can from long categories."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"The SQL exceeds the limit of {MAX_BYTES:,} bytes on the length of a statement for "
            f"{dialect.title}. {_ADVICE}"
        )


def check_branches(dialect: Dialect, model: Model, n_values: int, n_votes: int = 0) -> None:
    """Refuse an ensemble that is too large, if `n_values` of each leaf are to be written.

    `n_votes` counts AdaBoost's branches outside its trees.
    """
    n_categories = np.array([len(feature.categories) for feature in model.schema.features])
    count = n_votes + sum(_count_branches(tree, n_categories, n_values) for tree in model.trees)
    if count > MAX_BRANCHES:
        raise ValueError(
            f"The SQL would have about {count:,} branches, over the limit of {MAX_BRANCHES:,} "
            f"beyond which {dialect.title} needs too much memory. {_ADVICE}"
        )


def _count_branches(tree: Tree, n_categories: Array, n_values: int) -> int:
    """Estimate a tree's cost to an engine, in units of one plain WHEN."""
    count = tree.n_leaves + _count_categories(tree, n_categories) // _CATEGORIES_IN_A_BRANCH
    if tree.spreads_missing:
        return count * _BRANCHES_IN_A_BLEND * n_values
    n_surrogates = len(tree._all_tests) - (tree.node_count - tree.n_leaves)
    count += 2 * n_surrogates  # each may be written twice
    count += len(tree._terms)
    if n_values > 1:  # the shares of mixed leaves are looked up
        shares = tree.value[tree.feature < 0]
        count += int(np.count_nonzero((shares > 0) & (shares < 1)))
    return count


def _count_categories(tree: Tree, n_categories: Array) -> int:
    """Return at most how many categories a tree's tests list."""
    tests = tree._all_tests
    nodes = tests["node"]
    # Where the unlisted ones just go with missing values, they need not be told from new ones.
    is_short = (
        (tests["other_branch"] == tree.missing_branch[nodes])
        & (np.bincount(nodes)[nodes] == 1)
        & (not tree.spreads_missing)
    )
    is_short |= (tests["other_branch"] < 0) & (tests["kind"] != BY_THRESHOLD)
    listed = tests["stop_category"] - tests["first_category"]
    return int(np.where(is_short, listed, n_categories[tests["feature"]]).sum())
