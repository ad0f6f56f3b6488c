"""The record of a cost-complexity pruning."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from histree.data.tabular import Tabular
from histree_kernels.records import Array


@dataclass(frozen=True, eq=False, repr=False)
class PruningTable(Tabular):
    """The subtrees that cost-complexity pruning compared, from the largest to the root alone.

    Get it from a fitted model's ``pruning_table_``. Print it, call `plot`, or convert it with
    ``pandas.DataFrame(table)``. Each array has one element for each subtree, and risks and losses
    are averages over the rows. If the pruner had a ``scoring``, there is also a column ``score``,
    and `loss` is its negative.

    Attributes
    ----------
    alpha : ndarray of float
        The smallest alpha for which the subtree is chosen.
    n_leaves : ndarray of int
        The number of leaves in the subtree.
    risk : ndarray of float
        Its impurity or error on the training rows.
    loss : ndarray of float
        Its loss on the held-out rows, or NaN if it was not evaluated on any.
    standard_error : ndarray of float
        The standard error of that loss.
    is_chosen : ndarray of bool
        True for the subtree that was kept.
    """

    alpha: Array
    n_leaves: Array
    risk: Array
    loss: Array
    standard_error: Array
    is_chosen: Array

    @property
    def middle_alpha(self) -> Array:
        """The geometric mean of each subtree's range of alphas, which cross-validation uses."""
        return middle_alphas(self.alpha)

    def plot(self, ax: Any = None) -> Any:
        """Plot the training risk and held-out loss, or the score, against the number of leaves.

        Lines mark the chosen subtree and the one-standard-error limit. This needs Matplotlib, which
        ``histree[plot]`` installs.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None uses the current axes.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        import matplotlib.pyplot as plt

        ax = plt.gca() if ax is None else ax
        self._draw_curves(ax)
        chosen = self.n_leaves[self.is_chosen][0]
        ax.axvline(chosen, color="C1", linestyle="--", label=f"chosen: {chosen:,} leaves")
        ax.set(xscale="log", xlabel="leaves")
        ax.legend()
        return ax

    def _draw_curves(self, ax: Any) -> None:
        ax.plot(self.n_leaves, self.risk, color="gray", label="training risk")
        if not np.isnan(self.loss).all():
            self._draw_held_out(ax, 1, "held-out loss", "least loss + 1 standard error")
        ax.set(ylabel="mean risk or loss")

    def _draw_held_out(self, ax: Any, sign: int, label: str, limit_label: str) -> None:
        """Draw the loss times a sign."""
        leaves = self.n_leaves
        curve = sign * self.loss
        error = self.standard_error
        ax.plot(leaves, curve, color="C0", marker="." * (len(curve) < 50), label=label)
        ax.fill_between(leaves, curve - error, curve + error, color="C0", alpha=0.2, linewidth=0)
        best = np.flatnonzero(self.loss == np.nanmin(self.loss))[-1]
        if np.isfinite(error[best]):
            limit = curve[best] + sign * error[best]
            ax.axhline(limit, color="C0", linestyle=":", label=limit_label)

    def _columns(self) -> dict[str, list[Any]]:
        return {field.name: getattr(self, field.name).tolist() for field in fields(self)}

    def _caption(self) -> str:
        chosen = self._row_of_interest()
        return f"Trees: {len(self.alpha):,}. Leaves in the chosen one: {self.n_leaves[chosen]:,}."

    def _row_of_interest(self) -> int:
        return int(self.is_chosen.argmax())


@dataclass(frozen=True, eq=False, repr=False)
class ScoredTable(PruningTable):
    """The PruningTable of a pruning by a scorer. Its `loss` is minus its `score`."""

    score: Array  # the mean of the folds' scores, or that of the validation rows

    _unprinted = ("loss",)

    def _draw_curves(self, ax: Any) -> None:
        self._draw_held_out(ax, -1, "held-out score", "best score - 1 standard error")
        ax.set(ylabel="score")

    def _columns(self) -> dict[str, list[Any]]:
        columns = super()._columns()
        order = "alpha", "n_leaves", "risk", "loss", "score", "standard_error", "is_chosen"
        return {name: columns[name] for name in order}


def middle_alphas(alphas: Array) -> Array:
    """Return the geometric middle of the range from each alpha to the next."""
    return np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
