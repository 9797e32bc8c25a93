"""The k-means objective, smoothed by a power mean in place of the minimum."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_number
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import EPS, norm
from mmviz.numerics.points import Points
from mmviz.numerics.threads import block_sum
from mmviz.problems.families.centres import WeightedCentres
from mmviz.problems.means import column_means, tangent

FAINT = 1e-150  # a total weight below this may have lost terms to underflow
DENSE = 400  # up to this size, the largest eigenvalue is quickest found with the rest


class PowerClustering(Problem):
    """The problem of minimizing the sum, over rows, of M_s(squared distances to the centres).

    The unknown is the k by d array of centres. ``s=-1`` is K-harmonic means (Zhang, Hsu and
    Dayal, 1999), and ``s=-inf`` is k-means, where a centre with no row stays where it is.
    Equal centres never part. For 0 <= s < 1, a centre that lies on a row never leaves it.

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
        self.s = as_number(s, "s")

    def objective(self, x: ArrayLike) -> float:
        """Add up the power mean of each row's squared distances to the centres x."""
        centres = self.as_start(x)
        return math.fsum(
            column_means(self.points.distances(centres, rows).T, self.s).sum()
            for rows in self.points.blocks(self.k)
        )

    @np.errstate(all="ignore")  # extreme weights are mended at the end
    def surrogate(self, anchor: Array) -> WeightedCentres:
        """Replace each row's power mean by its tangent plane."""
        if self.s > 1:
            raise ValueError(f"the tangent is a bound only for s <= 1, not {self.s:g}")
        points = self.points
        m = np.empty(len(points))

        def weigh(rows: slice) -> Array:
            x = points.distances(anchor, rows).T
            m[rows], w = tangent(x, self.s)  # the power means, and their slopes
            return w @ points.terms[rows]  # a row of terms is (y - origin, 1, ...)

        sums = block_sum(weigh, points.shares(self.k))  # a block of rows at a time
        totals = sums[:, -2]
        means = points.origin + sums[:, :-2] / totals[:, None]
        for k in np.flatnonzero((totals < FAINT) | ~np.isfinite(means.sum(axis=1))):
            means[k] = self._extreme_mean(anchor[k], m)
        return WeightedCentres(anchor, float(m.sum()), totals, means)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept k centres."""
        return self.points.as_centres(start, self.k)

    def _extreme_mean(self, centre: Array, m: Array) -> Array:
        """Find, through logarithms, the weighted mean of a centre with extreme weights."""
        x = self.points.distances(centre[None])[:, 0]
        log_w = (self.s - 1) * (np.log(x) - np.log(m))
        if not math.isfinite(log_w.max()):
            return centre  # it has no row at all, or one has captured it
        w = np.exp(log_w - log_w.max())  # a common factor cancels in the mean
        mean: Array = self.points.origin + w @ self.points.terms[:, :-2] / w.sum()
        return mean


def collapse_threshold(data: ArrayLike | Points) -> float:
    """Find the order s above which centres that come near the grand mean collapse onto it.

    It is 1 - 1 / (2 lambda), where lambda is the top eigenvalue of the mean of u u', and u is
    the direction from the grand mean to a row. Rows at the grand mean are skipped.

    Parameters
    ----------
    data : array_like
        One row a point, with at least two distinct rows.

    Returns
    -------
    float
        At most 1/2, and about 1 - d / 2 for data spread evenly over d dimensions.
    """
    points = data if isinstance(data, Points) else Points(data)
    u = points.terms[:, :-2] - points.terms[:, :-2].mean(axis=0)
    lengths = np.sqrt(points.lengths(u))
    if not lengths.any():
        raise ValueError(
            "data has only 1 distinct point, so it has no collapse threshold"
        )
    rounding = 4 * EPS * (norm(points.origin) + lengths.max())
    away = lengths > min(rounding, lengths.max() / 2)
    u /= np.where(away, lengths, np.inf)[:, None]
    return 1 - int(away.sum()) / (2 * _top_eigenvalue(u))


def _top_eigenvalue(u: Array) -> float:
    """Return the largest eigenvalue of u'u, which is also that of u u'."""
    u = u if len(u) >= u.shape[1] else u.T
    if u.shape[1] <= DENSE:
        return float(np.linalg.eigvalsh(u.T @ u)[-1])
    from scipy.sparse.linalg import svds

    start = np.random.default_rng(0).normal(size=len(u.T))
    return float(svds(u, 1, tol=1e-5, v0=start, return_singular_vectors=False)[0] ** 2)
