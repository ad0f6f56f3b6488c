"""The lookup tables of large numeric features give the codes that a search of the edges does."""

import numpy as np
import pytest

from histree.backends.cpu.binning import bin_table
from histree.data.table import Table
from histree.threads.workers import Workers

N_ROWS = 70_000  # enough for edges to be snapped to the finest grid


def awkward_floats(rng):
    normal = rng.normal(size=(8, N_ROWS))
    columns = [
        normal[0],
        normal[1] + 1e4,  # so dense that values lie on the edges
        rng.uniform(-3.4e38, 3.4e38, N_ROWS),  # differences overflow
        np.where(normal[2] > 2.5, 3.4e38, normal[3] * 1e29 - 1e31),
        normal[4] * 1e-41,  # subnormal
        normal[5] * 1e-25,
        np.exp(5 * normal[6]),
        normal[7] * 1e20,
        *rng.random((3, N_ROWS)),
    ]
    X = np.stack(columns, axis=1).astype(np.float32)
    is_odd = rng.random(X.shape) < 0.001
    X[is_odd] = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -3.4e38], is_odd.sum())
    return X


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(3))
def test_codes_follow_the_snapped_edges(seed, dtype):
    X = awkward_floats(np.random.default_rng(seed)).astype(dtype)
    with Workers(1) as workers:
        bins = bin_table(Table([X]), np.arange(N_ROWS, dtype=np.uint32), 255, workers, True)

    for feature, values in enumerate(X.T.astype(np.float64)):
        edges = bins.edges[bins.offsets[feature] : bins.offsets[feature + 1] - 1]
        expected = np.searchsorted(edges[1:], values, side="right")
        expected[np.isnan(values)] = len(edges)
        np.testing.assert_array_equal(bins.by_column[feature], expected)
    np.testing.assert_array_equal(bins.by_row, bins.by_column.T)
