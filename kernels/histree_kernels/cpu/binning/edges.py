"""Choose bin edges from a sorted sample. They affect the exact search's speed, not its result."""

import numpy as np

from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.records import Array, BoolMatrix, Float64Matrix, Float64s


@helper
def _choose_for_feature(values: Array, spacing: Array, edges: Array, is_mixed: Array) -> None:
    n_values = len(values)
    while n_values > 0 and np.isnan(values[n_values - 1]):
        n_values -= 1
    if n_values == 0:
        edges[0] = 0.0
        is_mixed[0] = False
        return
    distinct_left = 1
    for i in range(1, n_values):
        distinct_left += values[i] != values[i - 1]

    stretch = (len(spacing) - 1) / n_values
    n_bins = 0
    start = 0
    bin_end = 0.0
    width = 0.0
    while start < n_values:
        stop = start + 1
        while stop < n_values and values[stop] == values[start]:
            stop += 1
        begins, ends = spacing[int(start * stretch)], spacing[int(stop * stretch)]
        bins_left = len(edges) - n_bins
        is_heavy = ends - begins >= width and stop - start > 1
        if bins_left > 0 and (begins >= bin_end or is_heavy or distinct_left <= bins_left):
            edges[n_bins] = values[start]
            # A value seen once hints at unseen neighbours, so binning need not check its bin.
            is_mixed[n_bins] = stop - start == 1 and n_values > 4 * len(edges)
            if is_mixed[n_bins] and n_bins > 0 and not is_mixed[n_bins - 1]:
                # Those neighbours must not land in the bin of a value that has one to itself.
                edges[n_bins] = np.nextafter(edges[n_bins - 1], np.inf)
            width = (1.0 - begins) / bins_left
            bin_end = begins + width
            n_bins += 1
        else:
            is_mixed[n_bins - 1] = True
        distinct_left -= 1
        start = stop


@kernel
def choose_edges(
    samples: Float64Matrix, spacing: Float64s, edges: Float64Matrix, is_mixed: BoolMatrix
) -> None:
    """Fill each feature's row of `edges` from its row of `samples`, sorted with NaN last.

    Bins are equally wide in `spacing`, which maps a position in the sample to [0, 1]. A heavy
    value gets a bin of its own, and so does every value if there are few. A row has room for
    the most bins allowed and for the NaN bin, which is left as it is.
    """
    for feature in range(len(samples)):
        _choose_for_feature(samples[feature], spacing, edges[feature][:-1], is_mixed[feature])
