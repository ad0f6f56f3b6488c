"""The record of a cost-complexity pruning."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from histree_kernels.records import Array


@dataclass(frozen=True, eq=False)
class PruningTable:
    """The nested trees that cost-complexity pruning chose among, from the largest to the root.

    Risks and losses are means over the rows. ``vars(table)`` is what a data frame takes.

    Attributes
    ----------
    alpha : ndarray of float
        The least price of a leaf at which each tree is the best.
    n_leaves : ndarray of int
        Its number of leaves.
    risk : ndarray of float
        Its risk on the training rows.
    loss : ndarray of float
        Its loss on held-out rows; NaN if alpha was given.
    standard_error : ndarray of float
        The standard error of that loss.
    is_chosen : ndarray of bool
        True for the tree that was kept.
    """

    alpha: Array
    n_leaves: Array
    risk: Array
    loss: Array
    standard_error: Array
    is_chosen: Array

    def plot(self, ax: Any = None) -> Any:
        """Draw risk and loss against the leaves, with the one-standard-error line.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw; by default the current axes. Matplotlib is histree's extra `plot`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        import matplotlib.pyplot as plt

        ax = plt.gca() if ax is None else ax
        leaves = self.n_leaves
        loss = self.loss
        error = self.standard_error
        ax.plot(leaves, self.risk, color="gray", label="training risk")
        if not np.isnan(loss).all():
            ax.plot(leaves, loss, color="C0", marker="." * (len(loss) < 50), label="held-out loss")
            ax.fill_between(leaves, loss - error, loss + error, color="C0", alpha=0.2, linewidth=0)
            best = np.flatnonzero(loss == loss.min())[-1]
            limit = loss[best] + error[best]
            ax.axhline(limit, color="C0", linestyle=":", label="least loss + 1 standard error")
        chosen = leaves[self.is_chosen][0]
        ax.axvline(chosen, color="C1", linestyle="--", label=f"chosen: {chosen:,} leaves")
        ax.set(xscale="log", xlabel="leaves", ylabel="mean risk or loss")
        ax.legend()
        return ax
