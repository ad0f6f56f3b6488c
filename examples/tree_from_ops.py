"""Grow a small tree, a depth at a time, from `histree.ops` alone."""

import numpy as np
from sklearn.datasets import load_wine

from histree import ops

wine = load_wine()
X, y, n_classes = wine.data, wine.target, len(wine.target_names)
codes, edges = ops.bin_features(X)

nodes = np.zeros(len(X), dtype=int)  # node i's children are 2 i and 2 i + 1 at the next depth
for depth in range(3):
    histograms = ops.class_histograms(codes, y, n_classes, nodes=nodes)
    gains = np.nan_to_num(ops.score_histograms(histograms, "gini"))
    goes_right = np.zeros(len(X), dtype=bool)
    for node in np.flatnonzero(gains.max(axis=(1, 2)) > 0):
        feature, last_bin = np.unravel_index(gains[node].argmax(), gains[node].shape)
        test = f"{wine.feature_names[feature]} < {edges[feature, last_bin]:g}"
        print(f"depth {depth}, node {node}: {test} gains {gains[node].max():.3f}")
        goes_right |= (nodes == node) & (codes[:, feature] > last_bin)
    nodes = 2 * nodes + goes_right

class_weights = ops.class_histograms(codes, y, n_classes, nodes=nodes)[:, 0].sum(axis=1)
print(f"training accuracy {np.mean(class_weights.argmax(axis=1)[nodes] == y):.3f}")
print("the best of all thresholds at the root:", ops.best_split(X, y, "gini"))
