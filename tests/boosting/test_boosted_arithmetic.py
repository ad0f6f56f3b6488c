"""The sums, samples and exponential that keep a boosted model the same everywhere."""

import math

import numpy as np

from drawing import SEEDS, for_random
from histree.boosting import exact_sums, partitions
from histree.model.scoring import means_of
from histree_kernels.boosting import POISSON_LOSS


@for_random(50, seed=SEEDS, spread=[1, 30, 300])
def test_sums_are_exact(seed, spread):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=99) * 10.0 ** rng.integers(-spread - 20, spread, 99)
    (limbs,) = exact_sums.limbs_by_group(numbers, np.zeros(99, np.uint16), 1)
    assert exact_sums.total_of(limbs) == math.fsum(numbers)


@for_random(50, n_all=range(1, 300), n_picks=range(1, 300), cut=range(300))
def test_picks_do_not_depend_on_the_partitions(n_all, n_picks, cut):
    cut = min(cut, n_all)
    whole = partitions.pick_evenly(n_all, n_picks, 7, 0, n_all)
    assert len(set(whole)) == min(n_all, n_picks)
    parts = [
        first + partitions.pick_evenly(n_all, n_picks, 7, first, size)
        for first, size in [(0, cut), (cut, n_all - cut)]
    ]
    np.testing.assert_array_equal(np.concatenate(parts), whole)


def test_the_exponential_is_accurate():
    x = np.linspace(-708, 709, 100_001)
    np.testing.assert_allclose(means_of(POISSON_LOSS, x[None])[0], np.exp(x), rtol=5e-16)
    assert means_of(POISSON_LOSS, np.array([[710.0, 1e300]])).tolist() == [[np.inf, np.inf]]
