"""Forests and boosted models in SQL, by the arithmetic of their predictors in `histree.model`."""

from histree.export.ensemble import Ensemble
from histree.export.sql.cases import one_way
from histree.export.sql.dialects import Dialect
from histree.export.sql.limits import check_branches
from histree.export.sql.predicates import Predicates
from histree.export.sql.scores import exponential, first_best, logistic, softmax
from histree.export.sql.stages import Stages
from histree.export.sql.sums import Sums
from histree.export.sql.trees import tie_order, tree_label, tree_value
from histree.model.voting import vote_against
from histree_kernels.boosting import BINOMIAL_LOSS, MULTINOMIAL_LOSS, has_own_means


def write_ensemble(ensemble: Ensemble, dialect: Dialect, wanted: int | None) -> str:
    """Write the probability of the class at position `wanted`, or for None the prediction."""
    dialect = dialect.for_ensembles()
    if ensemble.model.boosting is not None:
        return _gradient_boosting(ensemble, dialect, wanted)
    if ensemble.model.weights is not None:
        return _adaboost(ensemble, dialect, wanted)
    if ensemble.classes and wanted is None:
        return _forest_label(ensemble, dialect)
    return _forest_mean(ensemble, dialect, wanted or 0)


def _forest_mean(ensemble: Ensemble, dialect: Dialect, position: int) -> str:
    """Write the mean of one value of the trees: a regression's, or one class's share."""
    n_trees = len(ensemble.model.trees)
    sums = Sums(ensemble, dialect, n_scores=1, n_terms=n_trees)
    check_branches(dialect, ensemble.model, n_values=1)
    for member in ensemble.members:
        sums.add_value(tree_value(sums.predicates(member), member.tree.value[:, 0, position]), 0)
    (total,) = sums.finish([0.0])
    return sums.stages.select(f"{total} / {dialect.number(float(n_trees))}")


def _forest_label(ensemble: Ensemble, dialect: Dialect) -> str:
    first = ensemble.model.trees[0]
    n_trees = len(ensemble.model.trees)
    n_classes = len(ensemble.classes)
    n_terms = n_trees * n_classes if first.spreads_missing else n_trees
    sums = Sums(ensemble, dialect, n_scores=n_classes, n_terms=n_terms)
    check_branches(dialect, ensemble.model, n_values=n_classes)
    for member in ensemble.members:
        _add_shares(sums, sums.predicates(member))
    # The division can round sums that differ to means that tie.
    means = _divide(sums.stages, sums.finish([0.0] * n_classes), float(n_trees))
    labels = dialect.labels(ensemble.classes)
    in_order = {means[k]: labels[k] for k in tie_order(first)}
    return sums.stages.select(first_best(sums.stages, in_order, first._tie_margin))


def _add_shares(sums: Sums, predicates: Predicates) -> None:
    """Add a tree's share of each class. Unless it blends leaves, it is written only once."""
    tree = predicates.model.tree
    shares = tree.value[:, 0]
    if tree.spreads_missing:
        for k in range(tree.max_n_classes):
            sums.add_value(tree_value(predicates, shares[:, k]), k)
        return
    outcomes: dict[tuple[float, ...], int] = {}  # a number for each distinct row of shares

    def outcome(node: int) -> str:
        return str(outcomes.setdefault(tuple(shares[node].tolist()), len(outcomes)))

    numbered = one_way(predicates, outcome)
    sums.add_outcome(numbered, list(outcomes))


def _adaboost(ensemble: Ensemble, dialect: Dialect, wanted: int | None) -> str:
    model = ensemble.model
    assert model.weights is not None
    n_classes = len(ensemble.classes)
    n_others = max(n_classes - 1, 1)
    sums = Sums(ensemble, dialect, n_scores=n_classes, n_terms=len(model.trees))
    n_values = n_classes if model.trees[0].spreads_missing else 1
    check_branches(dialect, model, n_values, n_votes=n_classes * len(model.trees))
    positions = [str(k) for k in range(n_classes)]
    total_weight = 0.0
    for member, weight in zip(ensemble.members, model.weights, strict=True):
        tree = tree_label(sums.predicates(member), positions)
        sums.add_vote(tree, in_favour=weight, against=weight * vote_against(n_classes))
        total_weight += weight
    stages = sums.stages
    scores = _divide(stages, sums.finish([0.0] * n_classes), total_weight)
    if wanted is None:
        return stages.select(_highest_label(stages, scores, ensemble))
    return stages.select(softmax(stages, _divide(stages, scores, float(n_others)), wanted))


def _gradient_boosting(ensemble: Ensemble, dialect: Dialect, wanted: int | None) -> str:
    model = ensemble.model
    assert model.boosting is not None
    loss, baseline = model.boosting
    sums = Sums(ensemble, dialect, n_scores=len(baseline), n_terms=len(model.trees))
    check_branches(dialect, model, n_values=1)
    for i, member in enumerate(ensemble.members):
        tree = tree_value(sums.predicates(member), member.tree.value[:, 0, 0])
        sums.add_value(tree, i % len(baseline))
    scores = sums.finish(baseline)
    stages = sums.stages
    if loss == MULTINOMIAL_LOSS and wanted is None:
        return stages.select(_highest_label(stages, scores, ensemble))
    if loss == MULTINOMIAL_LOSS and wanted is not None:
        return stages.select(softmax(stages, scores, wanted))
    (score,) = scores
    if loss != BINOMIAL_LOSS:
        return stages.select(exponential(dialect, score) if has_own_means(loss) else score)
    if wanted is None:
        labels = dialect.labels(ensemble.classes)
        return stages.select(f"CASE WHEN {score} > 0 THEN {labels[-1]} ELSE {labels[0]} END")
    chance = logistic(dialect, score)
    return stages.select(chance if wanted else f"{dialect.number(1.0)} - {chance}")


def _highest_label(stages: Stages, scores: list[str], ensemble: Ensemble) -> str:
    """Write the class of the highest score; of those that tie, the first."""
    labels = stages.dialect.labels(ensemble.classes)
    return first_best(stages, dict(zip(scores, labels, strict=True)), margin=0.0)


def _divide(stages: Stages, scores: list[str], divisor: float) -> list[str]:
    """Add a stage in which the scores are divided, and return their names."""
    stages.add({score: f"{score} / {stages.dialect.number(divisor)}" for score in scores})
    return scores
