"""The statistical tests by which CHAID chose its splits."""

import math
from dataclasses import dataclass

from histree_kernels.records import Record, record

TEST_NAMES = ("pearson", "likelihood_ratio", "f")  # stored models hold positions in this

# Logarithms are kept, since a large table's p is far below the least float.
SIGNIFICANCE = record(
    node="i8",  # that was split
    test="i8",  # a position in TEST_NAMES
    statistic="f8",  # chi-square or F
    df="f8",  # its degrees of freedom; for F, those between the groups
    df_within="f8",  # for F, those within the groups; else 0
    log_p="f8",
    log_multiplier="f8",  # Bonferroni's
)
_LOG_WHOLE = math.log(2**40)  # a multiplier up to this is rounded back to the count that it is
_LOG_LARGEST = 709.0  # exp overflows beyond it


@dataclass(frozen=True)
class Significance:
    """The statistical test behind a CHAID split: how clearly its branches differ.

    Get it from ``model.tree_.tests(node)[0].significance``.

    Attributes
    ----------
    test : {"pearson", "likelihood_ratio", "f"}
        Which test was used: a chi-square test for classification, or the F test for regression.
    statistic : float
        The chi-square or F statistic on the training rows.
    df : tuple of float
        The degrees of freedom: one number for chi-square, and two for F.
    p : float
        The p-value before any correction, as if the branches had been chosen in advance.
    multiplier : float
        The Bonferroni factor, which corrects for the many groupings that were possible. It is 1
        with ``bonferroni=False``.
    p_adjusted : float
        The corrected p-value: `p` times `multiplier`, capped at 1.
    log_p_adjusted : float
        The natural logarithm of `p_adjusted`. Use it to compare splits whose p-values are so small
        that they round to 0.
    """

    test: str
    statistic: float
    df: tuple[float, ...]
    p: float
    multiplier: float
    p_adjusted: float
    log_p_adjusted: float


def describe_significance(found: Record) -> Significance:
    """Return what a SIGNIFICANCE says."""
    _, test, statistic, df, df_within, log_p, log_multiplier = found.item()
    multiplier = math.exp(log_multiplier) if log_multiplier < _LOG_LARGEST else math.inf
    log_p_adjusted = min(log_p + log_multiplier, 0.0)
    return Significance(
        test=TEST_NAMES[test],
        statistic=statistic,
        df=(df, df_within) if TEST_NAMES[test] == "f" else (df,),
        p=math.exp(log_p),
        multiplier=float(round(multiplier)) if log_multiplier <= _LOG_WHOLE else multiplier,
        p_adjusted=math.exp(log_p_adjusted),
        log_p_adjusted=log_p_adjusted,
    )
