"""The k-means objective, smoothed by a power mean in place of the minimum."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_number
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import EPS, SLACK
from mmviz.numerics.means import column_means
from mmviz.numerics.points import Points
from mmviz.problems.families.centres import WeightedCentres
from mmviz.problems.means import tangent

TINY = 1e-150  # a total weight below this may have lost terms to underflow


class PowerClustering(Problem):
    """The problem of minimizing f_s(mu) = sum_i M_s(x_i), where x_ik = ||y_i - mu_k||^2.

    The unknown is the k by d array of centres. ``s=-1`` is K-harmonic means (Zhang, Hsu and
    Dayal, 1999), and ``s=-inf`` is k-means, where a centre with no row stays where it is.
    Equal centres stay equal. For 0 <= s < 1, a centre that lies on a row never leaves it.

    Parameters
    ----------
    data : array_like
        One row a point. A sequence is one column.
    k : int
        The number of centres, at most the number of distinct rows.
    s : float
        The order of the mean. The objective takes any, infinite ones too; the surrogate
        needs s <= 1.
    """

    def __init__(self, data: ArrayLike | Points, k: int, s: float) -> None:
        if isinstance(data, Points):  # already checked, and k with it
            self.points, self.k = data, k
        else:
            self.points = Points(data)
            self.k = self.points.check_k(k)
        self.data, self.s = self.points.y, as_number(s, "s")

    def objective(self, x: ArrayLike) -> float:
        """Add up the power mean of each row's squared distances to the centres x."""
        squares = self.points.distances(self.as_start(x)).T
        return float(column_means(squares, self.s).sum())

    @np.errstate(all="ignore")
    def surrogate(self, anchor: Array) -> WeightedCentres:
        """Replace each row's power mean by its tangent plane."""
        if self.s > 1:
            raise ValueError(f"the tangent is a bound only for s <= 1, not {self.s:g}")
        y, origin = self.data, self.points.origin
        x = self.points.distances(anchor).T  # column i holds x_i1, ..., x_iK
        M, w = tangent(x, self.s)
        totals = w.sum(axis=1)
        means = origin + w @ (y - origin) / totals[:, None]
        means = self._safeguard(means, anchor, M, totals)  # against rounding error only
        return WeightedCentres(anchor, float(M.sum()), totals, means)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept k centres."""
        return self.points.as_centres(start, self.k)

    def _safeguard(self, means: Array, anchor: Array, M: Array, totals: Array) -> Array:
        """Correct the weighted means that underflow, overflow or rounding has spoiled."""
        origin = self.points.origin
        for k in np.flatnonzero((totals < TINY) | ~np.isfinite(means.sum(axis=1))):
            x = self.points.distances(anchor[[k]])[:, 0]
            log_w = (self.s - 1) * (np.log(x) - np.log(M))
            if np.isfinite(log_w.max()):
                w = np.exp(log_w - log_w.max())  # a common factor cancels in the mean
                means[k] = origin + w @ (self.data - origin) / w.sum()
            else:  # every weight is zero, or a row at the centre has infinite weight
                means[k] = anchor[k]
        # At a very remote row, a move of one last digit could outweigh the rest of the loss.
        rounding = 32 * EPS * abs(anchor - origin)
        matters = totals[:, None] * rounding**2 > SLACK * M.sum()
        return np.where(matters & (abs(means - anchor) <= rounding), anchor, means)
