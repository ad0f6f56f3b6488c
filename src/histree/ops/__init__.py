"""The kernels on plain arrays, for those who build their own learners.

Each function runs where its first argument is, on the CPU or on a CUDA device, and leaves the
arrays that it returns there.
"""

from histree.ops.binning import MISSING_CODE, bin_features
from histree.ops.boosting import gradient_histograms, partition_rows, score_gradients
from histree.ops.cuts import Candidates, Split, best_split, score_histograms, score_thresholds
from histree.ops.features import FeatureScores, score_features
from histree.ops.histograms import class_histograms, target_histograms

__all__ = [
    "MISSING_CODE",
    "Candidates",
    "FeatureScores",
    "Split",
    "best_split",
    "bin_features",
    "class_histograms",
    "gradient_histograms",
    "partition_rows",
    "score_features",
    "score_gradients",
    "score_histograms",
    "score_thresholds",
    "target_histograms",
]


def __dir__() -> list[str]:
    return __all__
