"""CART: the binary split that most reduces the impurity."""

from dataclasses import dataclass

from histree.growing.algorithms.base import Algorithm, CandidateBatch, Merits


@dataclass(frozen=True)
class Cart(Algorithm):
    """Has no limits of its own, so compiled kernels can finish its subtrees."""

    needs_every_feature = False
    cuts_ordered_categories = True

    def merits(self, batch: CandidateBatch) -> Merits:
        """Rate by the kernels' score. Only equal scores tie."""
        return Merits(batch.splits["score"], 0.0)
