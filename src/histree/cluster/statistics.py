"""Describe nodes whose rows are spread: the twin of cpu/statistics/nodes.py and of keep_or_rescale.

As on CUDA, the work is cut into passes whose results merge by maximum, sum or common divisor.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from histree.cluster.rows import Rows, by
from histree.cluster.shard import Entries, Shard, sample_of
from histree.growing.backend import NewNodes
from histree_kernels.cpu.search.refine_merged import take_xlogx
from histree_kernels.cpu.statistics.nodes import LIMB
from histree_kernels.cpu.statistics.quantise import COLLAPSE, EXACT_BITS, MIN_TARGET_BITS, SUM_BITS
from histree_kernels.records import GINI, Array, SplitParams, n_rows_of


class _Members(NamedTuple):
    """One partition's entries of some nodes."""

    sizes: Array
    weights: Array  # ones, if there are none
    y: Array

    def each(self, by_node: Array) -> Array:
        return np.repeat(by_node, self.sizes)

    def reduced(self, operation: np.ufunc, terms: Array, if_empty: float = 0) -> Array:
        totals, has_rows = np.full(len(self.sizes), if_empty, terms.dtype), self.sizes > 0
        totals[has_rows] = operation.reduceat(terms, (np.cumsum(self.sizes) - self.sizes)[has_rows])
        return totals

    def largest(self, *terms: Array) -> Array:
        return np.array([self.reduced(np.maximum, term, -np.inf) for term in terms])


class _Targets(NamedTuple):
    low: Array
    high: Array
    mean: Array
    variance: Array
    largest_moment: Array


_Ask = Callable[..., Array]  # runs a pass, given its function, how it merges, and its arguments


def compute_statistics(nodes: Array, params: SplitParams, rows: Rows) -> NewNodes:
    """Fill in each node's weight, impurity and scale, and find its value."""

    def ask(ids: Array, visit: Callable[..., Array], merge: np.ufunc, *arguments: Any) -> Array:
        return rows.total(partial(_make_pass, ids.copy(), visit, arguments), by(merge))

    ask_all, heaviest = partial(ask, nodes["id"]), np.ones(len(nodes))
    if params.n_classes:
        if params.is_weighted:
            heaviest = ask_all(_extremes, np.maximum)[0]
        values = _summarise_classes(nodes, params, heaviest, ask_all)
        targets = _Targets(*np.zeros((5, len(nodes))))
    else:
        heaviest, low, high = ask_all(_extremes, np.maximum)
        targets = _summarise_targets(nodes, params, heaviest, -low, high, ask_all)
        values = targets.mean[:, None]

    span = targets.high - targets.low
    largest_moment = targets.largest_moment * _power_of_two(_bit_length(span))
    reach = np.maximum(nodes["largest_moment"], heaviest * abs(targets.mean - nodes["origin"]))
    has_collapsed = (heaviest < COLLAPSE * nodes["heaviest"]) | (span < COLLAPSE * nodes["span"])
    has_collapsed |= ~nodes["is_whole"] & (largest_moment < COLLAPSE * reach)
    nodes["is_rescaled"] = chosen = (nodes["depth"] == 0) | (has_collapsed & ~nodes["is_pure"])
    if chosen.any():
        own = nodes[chosen]
        own["heaviest"], ask_own = heaviest[chosen], partial(ask, own["id"])
        spare_bits = SUM_BITS - _bit_length(_scale_weights(own, params, ask_own))
        if params.n_classes == 0:
            own["span"], own["largest_moment"] = span[chosen], largest_moment[chosen]
            own["is_whole"] = (spare_bits >= MIN_TARGET_BITS) | (not params.is_weighted)
            _scale_targets(own, _Targets(*(t[chosen] for t in targets)), spare_bits, ask_own)
        nodes[chosen] = own
    nodes["is_pure"] |= nodes["impurity"] < params.min_impurity
    return NewNodes(nodes, values)


def _make_pass(
    ids: Array, visit: Callable[..., Array], arguments: Any, shard: Shard, entries: Entries
) -> Array:
    rows, weights, labels, targets = sample_of(ids, shard, entries)
    weights = weights if len(weights) else np.broadcast_to(1.0, len(rows))
    y = (labels if len(labels) else targets)[rows]
    return visit(_Members(entries.sizes[ids], weights, y), *arguments)


def _bit_length(values: Array) -> Array:
    return (values.astype(np.float64).view(np.int64) >> 52) - 1022


def _power_of_two(exponents: Array) -> Array:
    return ((np.clip(exponents, -1022, 1023) + 1023) << 52).view(np.float64)


def _limbs(terms: Array) -> tuple[Array, Array]:
    high = np.rint(terms * LIMB)
    return high.astype(np.int64), np.rint((terms * LIMB - high) * LIMB).astype(np.int64)


def _joined(limbs: Array) -> Array:
    return (limbs[0] + limbs[1] / LIMB) / LIMB


def _extremes(members: _Members) -> Array:
    y = members.y.astype(np.float64, copy=False)
    return members.largest(members.weights, -y, y)


def _class_totals(members: _Members, n_classes: int, factor: Array | None) -> Array:
    n_nodes = len(members.sizes)
    places = members.each(np.arange(n_nodes) * n_classes) + members.y
    if factor is None:
        return np.bincount(places, minlength=n_nodes * n_classes).reshape(n_nodes, -1)
    totals = np.zeros((2, n_nodes * n_classes), np.int64)
    terms = np.maximum(members.weights * members.each(factor), 1 / LIMB / LIMB)
    for total, limb in zip(totals, _limbs(terms), strict=True):
        np.add.at(total, places, limb)
    return totals.reshape(2, n_nodes, -1)


def _summarise_classes(nodes: Array, params: SplitParams, heaviest: Array, ask: _Ask) -> Array:
    factor = _power_of_two(-_bit_length(heaviest)) if params.is_weighted else None
    totals = ask(_class_totals, np.add, params.n_classes, factor)
    totals = totals.astype(np.float64) if factor is None else _joined(totals) / factor[:, None]
    weight = np.cumsum(totals, axis=1)[:, -1:]  # np.sum would add in another order
    shares = totals / weight
    if params.criterion == GINI:
        terms = shares * ((weight - totals) / weight)
    else:
        take_xlogx(terms := shares.flatten())
        terms = -terms.reshape(shares.shape)
    nodes["weight"], nodes["impurity"] = weight[:, 0], np.cumsum(terms, axis=1)[:, -1] + 0.0
    nodes["is_pure"] = np.count_nonzero(totals, axis=1) == 1
    return shares


def _centres(members: _Members, heaviest: Array) -> Array:
    is_heaviest = members.weights == members.each(heaviest)
    return members.reduced(np.minimum, np.where(is_heaviest, members.y, np.inf), np.inf)


def _largest_terms(members: _Members, centre: Array, factor: Array) -> Array:
    offsets = abs(members.y - members.each(centre)) * members.each(factor)
    return members.largest(members.weights * offsets, members.weights * offsets * offsets)


def _moments(
    members: _Members, centre: Array, factor: Array, zoom: Array, weight_factor: Array
) -> Array:
    weights = members.weights * members.each(weight_factor)
    offsets = (members.y - members.each(centre)) * members.each(factor) * members.each(zoom)
    terms = weights, weights * offsets, weights * offsets * offsets
    return np.array([[members.reduced(np.add, limb) for limb in _limbs(term)] for term in terms])


def _summarise_targets(
    nodes: Array, params: SplitParams, heaviest: Array, low: Array, high: Array, ask: _Ask
) -> _Targets:
    factor, centre = _power_of_two(-_bit_length(high - low)), low + (high - low) / 2
    largest_moment, zoom, weight_factor = (
        np.zeros(len(nodes)),
        np.ones(len(nodes)),
        np.ones(len(nodes)),
    )
    if params.is_weighted:
        weight_factor = _power_of_two(-_bit_length(heaviest))
        centre = ask(_centres, np.minimum, heaviest)
        largest_moment, square = ask(_largest_terms, np.maximum, centre, factor)
        zoom = _power_of_two(-_bit_length(square * weight_factor) >> 1)
    weight, total, square = map(_joined, ask(_moments, np.add, centre, factor, zoom, weight_factor))
    mean, unit = total / weight, 1.0 / zoom / factor
    variance = np.maximum(square / weight - mean * mean, 0.0)
    nodes["weight"], nodes["impurity"] = weight / weight_factor, variance * unit * unit
    nodes["is_pure"] = low == high
    mean = np.minimum(np.maximum(centre + mean * unit, low), high) + 0.0
    return _Targets(low, high, mean, variance / zoom / zoom, largest_moment)


def _whole_weights(members: _Members, operation: np.ufunc, factor: Array) -> Array:
    whole = np.maximum(np.rint(members.weights * members.each(factor)), 1.0)
    return members.reduced(operation, whole.astype(np.int64))


def _scale_weights(nodes: Array, params: SplitParams, ask: _Ask) -> Array:
    """Set the scale of the weights, and return their integer totals."""
    nodes["weight_factor"] = nodes["weight_divisor"] = 1.0
    if not params.is_weighted:
        return n_rows_of(nodes)
    bits = np.minimum(EXACT_BITS, SUM_BITS - _bit_length(n_rows_of(nodes)))
    nodes["weight_factor"] = factor = _power_of_two(bits - _bit_length(nodes["heaviest"]))
    nodes["weight_divisor"] = divisor = ask(_whole_weights, np.gcd, np.gcd, factor)
    return ask(_whole_weights, np.add, np.add, factor) // divisor


def _target_divisors(members: _Members, origin: Array, factor: Array) -> Array:
    whole = np.rint((members.y - members.each(origin)) * members.each(factor))
    return members.reduced(np.gcd, whole.astype(np.int64))


def _scale_targets(nodes: Array, targets: _Targets, spare_bits: Array, ask: _Ask) -> None:
    """Give every node the scale of rounded moments, and then the whole ones their own."""
    span_bits, is_whole = _bit_length(nodes["span"]), nodes["is_whole"]
    largest_moment = targets.largest_moment * nodes["weight_factor"] / nodes["weight_divisor"]
    bits = SUM_BITS - 3 - _bit_length(n_rows_of(nodes)) - _bit_length(largest_moment)
    loss_bits = SUM_BITS - spare_bits + _bit_length(targets.variance) + 2 * bits + 3
    nodes["origin"], nodes["target_factor"] = targets.mean, _power_of_two(-span_bits)
    nodes["target_divisor"], nodes["moment_factor"] = 1.0, _power_of_two(bits)
    nodes["square_factor"] = _power_of_two(SUM_BITS - 1 - loss_bits.clip(SUM_BITS, 2 * SUM_BITS))
    if not is_whole.any():
        return
    factor = _power_of_two(np.minimum(EXACT_BITS, spare_bits) - span_bits)
    divisor = np.maximum(ask(_target_divisors, np.gcd, targets.low, factor), 1)
    largest = np.maximum(np.rint(nodes["span"] * factor) / divisor, 1.0)
    for name, values in {
        "origin": targets.low,
        "target_factor": factor,
        "target_divisor": divisor,
        "moment_factor": np.ones(len(nodes)),
        "square_factor": _power_of_two(spare_bits - 3 - 2 * _bit_length(largest)),
    }.items():
        nodes[name] = np.where(is_whole, values, nodes[name])
