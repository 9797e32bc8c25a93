"""The steps of power k-means for large data: those of `PowerClustering`, in less time."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.numerics.means import column_means
from mmviz.numerics.threads import block_sum
from mmviz.problems.families.centres import WeightedCentres
from mmviz.problems.means import tangent
from mmviz.problems.power_clustering import PowerClustering

NEAR_ZERO = -0.1  # above this order, the root 1 / s magnifies rounding error
LOG_FLOOR = -720.0  # powers of 2 below this change no sum, and underflow is very slow


class FastPowerClustering(PowerClustering):
    """`PowerClustering` for s <= 1, computed a block of rows at a time."""

    def objective(self, x: ArrayLike) -> float:
        """Add up the power mean of each row's squared distances to the centres x."""
        centres, points = self.as_start(x), self.points
        return math.fsum(
            column_means(points.distances(centres, rows).T, self.s).sum()
            for rows in points.blocks(self.k)
        )

    @np.errstate(all="ignore")
    def surrogate(self, anchor: Array) -> WeightedCentres:
        """Replace each row's power mean by its tangent plane."""
        points, M = self.points, np.empty(len(self.points))

        def weighted_sums(rows: slice) -> Array:
            M[rows], w = _fast_tangent(points.distances(anchor, rows).T, self.s)
            return w @ points.terms[rows]  # a row of terms is (y - origin, 1, ...)

        sums = block_sum(weighted_sums, points.shares(self.k))
        totals = sums[:, -2]
        means = points.origin + sums[:, :-2] / totals[:, None]
        means = self._safeguard(means, anchor, M, totals)
        return WeightedCentres(anchor, float(M.sum()), totals, means)


def _fast_tangent(x: Array, s: float) -> tuple[Array, Array]:
    """Compute `tangent` with one power for each entry instead of two."""
    if s > NEAR_ZERO:
        return tangent(x, s)
    least = x.min(axis=0)
    ratios = least / x
    if not least.all():
        ratios[x == 0] = 1  # the limit of 0 / 0
    w = _power(ratios, -s)  # (x / least)^s
    total = w.sum(axis=0)
    gain = (total / len(x)) ** (1 / s)  # M_s / least
    w *= ratios
    w *= gain / total  # now (x / M_s)^(s - 1) / K
    return least * gain, w


def _power(ratios: Array, exponent: float) -> Array:
    """Raise numbers between 0 and 1 to a positive power, faster than ``**`` does."""
    if exponent > 1e300:  # the result is that of an infinite power
        return np.where(ratios == 1, 1.0, 0.0)
    logs: Array = np.log(ratios)
    logs *= exponent / math.log(2)
    if exponent > 20:  # a smaller power seldom gets as low as the floor
        logs.clip(LOG_FLOOR, 0, out=logs)
    return np.exp2(logs, out=logs)
