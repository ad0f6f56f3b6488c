"""Tell which new nodes are worth a search."""

import numpy as np

from histree.growing.backend import NewNodes
from histree.growing.task import Task
from histree_kernels.records import C45, C45_TOLERANCE, Array, Rules, may_split, n_rows_of


def is_open(new: NewNodes, task: Task, rules: Rules, least_weight: float) -> Array:
    """Return a mask of the nodes that may split."""
    nodes = new.nodes
    mask: Array = may_split(nodes["depth"], n_rows_of(nodes), nodes["is_pure"], rules)
    if least_weight:
        mask &= nodes["weight"] >= least_weight
    if task.min_variation:
        mask &= np.sqrt(nodes["impurity"]) >= task.min_variation * np.abs(new.values[:, 0])
    if rules.algorithm == C45:
        weight = nodes["weight"] * rules.weight_unit
        mask &= weight >= 2 * rules.min_branch_weight - C45_TOLERANCE
        mask &= weight * (1 - new.values.max(axis=1)) >= C45_TOLERANCE
    return mask
