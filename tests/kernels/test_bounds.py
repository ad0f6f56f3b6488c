"""No bin's bound is below the score of a cut in it, and the bounds are tight enough to help."""

import numpy as np
import pytest

import naive
from cases import CRITERIA, FOR_TARGETS, Case, random_case, with_outputs
from drawing import SEEDS, for_random
from histree import ops
from histree.backends.cpu import backend, search
from histree_kernels.cpu.histograms.counters import counters_of
from histree_kernels.cpu.search.bins import bound_workspace
from histree_kernels.cpu.search.scan_histograms import scan_histograms
from histree_kernels.records import SCAN_JOB


def root_bounds(case, max_bins, **parameters):
    """Return each feature's edges, the upper bound of each bin, and its lower bound, as gains."""
    found = []

    def spy(batch, data, params, *rest):
        n_features, root = len(data.columns), batch.nodes[0]
        jobs = np.array([(0, batch.slots[0], f, f + 1) for f in range(n_features)], SCAN_JOB)
        feature_bounds, reports = np.empty((1, n_features, 2)), np.zeros((n_features, 2, 256))
        shared = batch.nodes, counters_of(batch.histograms), data.bins, data.directions, params
        scan_histograms(
            jobs, *shared, batch.is_drawn, feature_bounds, reports, bound_workspace(params)
        )
        unit = root["weight_divisor"] / root["weight_factor"] / root["weight"]
        unit /= params.n_outputs
        if params.criterion.is_regression:
            step = root["target_divisor"] / root["target_factor"] / root["moment_factor"]
            unit *= step * (np.log(2) if case.criterion == "poisson" else step)
        elif case.criterion == "gini" and params.n_classes == 2:
            unit *= 2
        for f, edges in enumerate(np.split(data.bins.edges, data.bins.offsets[1:-1])):
            found.append((edges[:-1], reports[f, 0] * unit, feature_bounds[0, f, 0] * unit))
        return search.search(batch, data, params, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "SMALL_NODE_ROWS", 1)
        patch.setattr(backend, "CACHED_NODE_ROWS", 1)
        patch.setattr(backend, "search", spy)
        case.fit(max_depth=1, max_bins=max_bins, **parameters)
    return found


def bin_of(edges, value):
    return max(np.searchsorted(edges, value, side="right") - 1, 0)


@pytest.mark.parametrize("criterion", CRITERIA)
@for_random(300, seed=SEEDS, n_rows=range(2, 81), max_bins=range(2, 13))
def test_no_cut_beats_its_bound(criterion, seed, n_rows, max_bins):
    case = random_case(seed, criterion, n_rows)
    problem = naive.Problem(*case)
    rows, weight = problem.all_rows, float(problem.weights.sum())
    true_cuts = problem.cuts(rows)
    scored = ops.score_thresholds(case.X, case.y, criterion, sample_weight=case.weights)
    for feature, (edges, upper_bounds, lower_bound) in enumerate(root_bounds(case, max_bins)):
        values = np.unique(case.X[rows, feature])
        best = -np.inf
        for cut, rounded_gain in zip(true_cuts, scored.gain, strict=True):
            if cut.feature == feature:
                best, true_gain = max(best, rounded_gain), cut.gain - problem.rounding(rows, cut)
                # A cut at an edge is found from the bins on both sides of it.
                for value in [
                    *values[values <= cut.threshold][-1:],
                    *values[values > cut.threshold][:1],
                ]:
                    assert upper_bounds[bin_of(edges, value)] >= true_gain / weight
                    assert upper_bounds[bin_of(edges, value)] >= rounded_gain
        assert lower_bound <= best or lower_bound < 0


@pytest.mark.parametrize("criterion", [*CRITERIA, "poisson"])
@for_random(300, seed=SEEDS, n_rows=range(2, 61), max_bins=range(2, 13), n_outputs=[1, 1, 3])
def test_only_allowed_cuts_set_the_bounds(criterion, seed, n_rows, max_bins, n_outputs):
    case = with_outputs(random_case(seed, criterion, n_rows), seed, n_outputs)
    directions = None
    if n_outputs == 1:
        directions = np.random.default_rng(seed).integers(-1, 2, case.X.shape[1])
        case = case if criterion in FOR_TARGETS else case._replace(y=case.y % 2)
    problem = naive.Problem(*case, directions=directions)
    rows, weight = problem.all_rows, float(problem.weights.sum())
    cuts = problem.cuts(rows)
    bounds = root_bounds(case, max_bins, monotonic_cst=directions)
    for feature, (edges, upper_bounds, lower_bound) in enumerate(bounds):
        values, best = np.unique(case.X[rows, feature]), -np.inf
        for cut in cuts:
            rounding = problem.rounding(rows, cut)
            if cut.feature == feature:
                best = max(best, cut.gain + rounding)
            if cut.feature == feature and cut.gain > rounding:
                for value in [
                    *values[values <= cut.threshold][-1:],
                    *values[values > cut.threshold][:1],
                ]:
                    assert upper_bounds[bin_of(edges, value)] * weight >= cut.gain - rounding
        assert lower_bound * weight <= best or lower_bound < 0


@pytest.mark.parametrize("direction", [0, -1], ids=["free", "against the signal"])
@pytest.mark.parametrize("criterion", [*CRITERIA, "poisson"])
def test_few_bins_stay_open(criterion, direction):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 10))
    y = X[:, 0] + 0.5 * X[:, 1] + rng.normal(size=len(X))
    y = {"squared_error": y, "poisson": rng.poisson(np.exp(y / 2))}.get(criterion, y > 0)
    bounds = root_bounds(Case(X, y, None, criterion), 255, monotonic_cst={0: direction})
    incumbent = max(lower_bound for _, _, lower_bound in bounds)
    assert (
        0
        < np.mean(
            [np.mean(upper_bounds[: len(edges)] >= incumbent) for edges, upper_bounds, _ in bounds]
        )
        < 0.02
    )
