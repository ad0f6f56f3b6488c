"""Out-of-bag permutation importances (Breiman, 2001)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from histree.data.examples import Examples
from histree.data.weights import make_sample
from histree.growing.bootstrap import ForestTasks
from histree.growing.task import Task
from histree.pruning.held_out import loss_of
from histree.threads.workers import Workers
from histree.tree.structure import Tree
from histree_kernels.cpu.predict.permutation import (
    BlendJudge,
    PermutationWorkspace,
    add_permuted_losses,
    permutation_workspace,
)
from histree_kernels.records import Array, PackedTests, Sample

_CALL_ROWS = 1 << 14  # Ctrl-C is only noticed between calls
_ROW_COST = 500.0  # nanoseconds for one tree


def permutation_importances(
    trees: Sequence[Tree], tasks: ForestTasks, examples: Examples, n_jobs: int | None
) -> dict[str, Array]:
    """Return the fitted attributes that `oob_importances` adds. The rows are on the host."""
    table = examples.table
    columns = table.columns_for(trees[0].n_features)
    has_weight = (
        np.ones(table.n_rows, np.bool_) if examples.weights is None else examples.weights > 0
    )
    sample, _ = make_sample(examples.y, None)
    rises: list[Array | None] = [None] * len(trees)

    def measure(part: slice, workspace: PermutationWorkspace) -> None:
        for i in range(part.start, part.stop):
            rises[i] = _mean_rises(trees[i], tasks[i], sample, has_weight, workspace)

    n_nodes = max(tree.node_count for tree in trees)
    with Workers(n_jobs) as workers:
        workers.run(
            measure,
            np.full(len(trees), _ROW_COST * table.n_rows),
            lambda: permutation_workspace(columns, n_nodes, trees[0].value[0].size),
        )
    by_tree = np.array([own for own in rises if own is not None])
    if len(by_tree) == 0:
        raise ValueError(
            "Every row is in every tree's bootstrap sample, so there are no out-of-bag "
            "importances. Raise n_estimators, or lower max_samples."
        )
    # Rises are squares of targets already, and their own squares could overflow.
    unit = np.ldexp(1.0, np.frexp(np.abs(by_tree).max(axis=0))[1])
    spread = (by_tree / unit).std(axis=0) * unit
    return {"oob_importances_": by_tree.mean(axis=0), "oob_importances_std_": spread}


def _mean_rises(
    tree: Tree, task: Task, sample: Sample, has_weight: Array, workspace: PermutationWorkspace
) -> Array | None:
    """Return what shuffling each feature adds to a tree's mean loss, if it left any rows out."""
    is_out = has_weight.copy()
    is_out[task.sample.rows] = False
    rows = np.flatnonzero(is_out).astype(np.uint32)
    if len(rows) == 0:
        return None
    # Features are shuffled one at a time, so one permutation serves them all.
    donors = np.random.default_rng(task.seed).permutation(rows)
    tree = replace(tree)  # or the forest would keep the routes that the tree caches
    tests = PackedTests(
        firsts=np.zeros((1, 4), np.int64),
        routing=tree._routing,
        paths=tree._paths,
        values=np.ascontiguousarray(tree._flat_values),
        spreads_missing=tree.spreads_missing,
    )
    tie_order = tree._tie_order if len(tree._tie_order) else np.arange(tree.max_n_classes)
    judge = BlendJudge(
        loss_of(task.params.criterion), sample, tie_order.astype(np.int64), tree._tie_margin
    )
    rises = np.zeros(tree.n_features)
    for start in range(0, len(rows), _CALL_ROWS):
        part = slice(start, start + _CALL_ROWS)
        add_permuted_losses(tests, judge, rows[part], donors[part], rises, workspace)
    return rises / len(rows)
