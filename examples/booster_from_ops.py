"""Boost trees for two classes, a depth at a time, from `histree.ops` alone."""

import numpy as np
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

from histree import ops


def boost(X, y, n_rounds=100, depth=6, learning_rate=0.1, l2=1.0):
    """Return the log-odds of the training rows."""
    codes, _ = ops.bin_features(X)
    scores = np.zeros(len(y))
    for _ in range(n_rounds):
        p = expit(scores)
        gradients, hessians = p - y, p * (1 - p)
        nodes = np.zeros(len(y), dtype=int)
        for _ in range(depth):
            histograms = ops.gradient_histograms(codes, gradients, hessians, nodes=nodes)
            gains = ops.score_gradients(histograms, l2_regularization=l2, min_samples_leaf=20)
            gains = np.nan_to_num(gains).reshape(len(gains), -1)
            features, last_bins = np.divmod(gains.argmax(axis=1), ops.MISSING_CODE)
            features[gains.max(axis=1) <= 0] = -1  # these nodes are not split
            nodes = ops.partition_rows(codes, nodes, features, last_bins)
        values = -np.bincount(nodes, gradients) / (np.bincount(nodes, hessians) + l2)
        scores += learning_rate * values[nodes]
    return scores


if __name__ == "__main__":
    X, y = load_breast_cancer(return_X_y=True)
    print(f"training accuracy {np.mean((boost(X, y, n_rounds=20, depth=3) > 0) == y):.3f}")
