"""A surrogate in which each centre has its own weighted sum of squared distances."""

from dataclasses import dataclass

import numpy as np

from mmviz.core.problem import Array, Surrogate


@dataclass(eq=False)
class WeightedCentres(Surrogate):
    """The surrogate sum over i and k of w_ik ||y_i - mu_k||^2, plus a constant.

    Up to a constant, centre k's part is its total weight times its squared distance from
    its weighted mean of the data. So the n by K weights need not be kept.

    Parameters
    ----------
    anchor, value
        The centres, one to a row, and the objective there.
    totals : ndarray
        Each centre's total weight. If it is infinite, the centre cannot leave its anchor.
    means : ndarray
        Each centre's weighted mean of the data.
    """

    anchor: Array
    value: float
    totals: Array
    means: Array

    def __call__(self, x: Array) -> float:
        """Evaluate the weighted sum of squares at the centres x."""
        # This is ||x - mean||^2 - ||anchor - mean||^2, factored to avoid cancellation.
        rise = (x - self.anchor) * ((x - self.means) + (self.anchor - self.means))
        rise = rise.sum(axis=1)
        moved = rise != 0
        return self.value + float(np.dot(self.totals[moved], rise[moved]))

    def optimize(self) -> Array:
        """Move each centre to its weighted mean."""
        return self.means.copy()
