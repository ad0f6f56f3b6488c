"""A rule set in SQL: the mean votes of the rules that a row meets, or else the default's."""

import numpy as np

from histree.export.ensemble import Ensemble
from histree.export.rule_sets.described import DescribedRules
from histree.export.sql.dialects import Dialect
from histree.export.sql.limits import check_branches
from histree.export.sql.scores import first_best
from histree.export.sql.sums import Sums
from histree.export.sql.trees import tie_order


def write_rules(ensemble: Ensemble, dialect: Dialect, wanted: int | None) -> str:
    """Write the probability of the class at position `wanted`, or for None the prediction."""
    dialect = dialect.for_ensembles()
    described = DescribedRules(ensemble.model, ensemble.names)
    root = described.root.tree
    *rules, default = described.rules
    labels = dialect.labels(ensemble.classes) if wanted is None else []
    votes = np.array([rule.stored.votes for rule in described.rules])
    *amounts, by_default = (root._merits(votes) if wanted is None else votes[:, [wanted]]).tolist()
    if not rules:
        return labels[default.label] if wanted is None else dialect.number(by_default[0])

    n_scores = len(by_default) + 1  # the last counts the rules that apply
    sums = Sums(ensemble, dialect, n_scores, n_terms=len(rules))
    n_clauses = sum(len(rule.stored.clauses) for rule in rules)
    check_branches(dialect, ensemble.model, n_values=1, n_votes=n_clauses + n_scores * len(rules))
    predicates = sums.predicates(described.root)
    for rule, own in zip(rules, amounts, strict=True):
        applies = " AND ".join(map(predicates.holds, rule.conditions))
        sums.add_outcome(f"CASE WHEN {applies} THEN 1 ELSE 0 END", [[0.0] * n_scores, [*own, 1.0]])
    *scores, count = sums.finish([0.0] * n_scores)

    stages = sums.stages
    means = {
        score: f"CASE WHEN {count} > 0 THEN {score} / {count} ELSE {dialect.number(otherwise)} END"
        for score, otherwise in zip(scores, by_default, strict=True)
    }
    if wanted is not None:
        return stages.select(means[scores[0]])
    stages.add(means)
    in_order = {scores[k]: labels[k] for k in tie_order(root)}
    return stages.select(first_best(stages, in_order, root._tie_margin))
