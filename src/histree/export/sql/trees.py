"""What one tree gives a row, in SQL."""

from histree.export.sql.blends import Blend
from histree.export.sql.cases import one_way
from histree.export.sql.limits import check_classes
from histree.export.sql.predicates import Predicates
from histree.export.sql.scores import first_best
from histree.export.sql.stages import new_stages
from histree.tree.structure import Tree
from histree_kernels.records import Array


def tree_value(predicates: Predicates, values: Array) -> str:
    """Write a row's value, given one for each node."""
    if predicates.model.tree.spreads_missing:
        return Blend(predicates).of(values)
    return one_way(predicates, lambda node: predicates.dialect.number(float(values[node])))


def tree_label(predicates: Predicates, labels: list[str]) -> str:
    """Write a row's class, given SQL for each class."""
    tree = predicates.model.tree
    decided = one_way(predicates, lambda node: labels[tree._majority[node]], may_spread=True)
    if not tree.spreads_missing or tree.node_count == 1:
        return decided
    return f"COALESCE({decided},\n{_blended_label(predicates, labels)})"


def tie_order(tree: Tree) -> list[int]:
    """Return the positions of the classes, with those that win ties first."""
    return tree._tie_order.tolist() or list(range(tree.max_n_classes))


def _blended_label(predicates: Predicates, labels: list[str]) -> str:
    """Write the first class, in the order of ties, whose merit is as good as the highest."""
    tree = predicates.model.tree
    dialect = predicates.dialect
    blend = Blend(predicates)
    order = tie_order(tree)
    merits = tree._merits(tree.value[:, 0])
    if len(order) == 2:
        first, second = order
        lead = blend.of(merits[:, second] - merits[:, first])
        is_first = f"< {dialect.number(tree._tie_margin)}" if tree._tie_margin else "<= 0"
        return f"CASE WHEN {lead} {is_first} THEN {labels[first]} ELSE {labels[second]} END"
    check_classes(dialect, len(order), n_other_columns=1)
    stages = new_stages(dialect, predicates.model.names)
    names = {k: stages.name(f"p{k}") for k in order}
    stages.add({names[k]: blend.of(merits[:, k]) for k in order})
    return stages.select(first_best(stages, {names[k]: labels[k] for k in order}, tree._tie_margin))
