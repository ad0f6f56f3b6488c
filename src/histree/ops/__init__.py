"""Building blocks for writing your own tree learner: binning, histograms and split scores.

The functions work on plain NumPy or CuPy arrays. Each runs on the device that holds its first
argument, the CPU or a GPU, and returns its arrays on that device.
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
