"""The point with the least total distance to given points, by Weiszfeld's algorithm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_frequencies, as_matrix, as_vector, require_moderate
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.core.rounding import SLACK, norm
from mmviz.numerics.medians import nonzero_sizes, sampled_median


@dataclass(eq=False)
class BowlAndCone(Surrogate):
    """A quadratic plus one exact distance: ``W |x - u|^2 / 2 + m |x - y_k|`` + a constant.

    Parameters
    ----------
    anchor, value
        The point of contact, and the objective there.
    u, W
        The minimizer of the quadratic, and its curvature.
    y_k, m
        The data point whose distance is kept exact, and the weight of that distance.
    """

    anchor: Array
    value: float
    u: Array
    W: float
    y_k: Array
    m: float

    def __call__(self, x: Array) -> float:
        """Evaluate both terms, relative to their values at the anchor."""
        a = self.anchor
        quadratic = self.W / 2 * float(np.vdot(x - a, x + a - 2 * self.u))
        return (
            self.value + quadratic + self.m * (norm(x - self.y_k) - norm(a - self.y_k))
        )

    def optimize(self) -> Array:
        """Move from y_k towards u, but only if the quadratic's slope P there exceeds m."""
        u, W, y_k, m = self.u, self.W, self.y_k, self.m
        P = W * norm(y_k - u)
        return u + m * (y_k - u) / P if m < P else y_k.copy()


class GeometricMedian(Problem):
    """The problem of minimizing ``f(x) = sum of m_i |x - y_i|``, for points y_i.

    Weiszfeld's bound on a distance divides by that distance. So the nearest point keeps
    its own exact term, and the surrogate exists everywhere, even at a data point.

    Parameters
    ----------
    points : array_like
        One row a point. A sequence of numbers is points on a line.
    weights : array_like, optional
        m_i, how much each distance counts. By default, 1.
    """

    scale: float

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points = as_matrix(points, "points", cases=True)
        require_moderate(self.points, "points")
        self.weights = np.ones(len(self.points))
        if weights is not None:
            m = as_frequencies(weights, "weights", len(self.points), cases=True)
            require_aligned(points=points, weights=weights)
            self.points, self.weights = self.points[m > 0], m[m > 0]
        self.middle = middle = sampled_median(self.points)
        typical = sampled_median(
            self.points, lambda y: nonzero_sizes(np.linalg.norm(y - middle, axis=1))
        )
        self.scale = 0.0 if np.isnan(typical) else float(typical)

    def objective(self, x: Array) -> float:
        """Add up the weighted distances."""
        return float(self.weights @ np.linalg.norm(x - self.points, axis=1))

    def surrogate(self, anchor: Array) -> BowlAndCone:
        """Bound each distance by a parabola, except the distance to the nearest point."""
        y, m = self.points, self.weights
        d = np.linalg.norm(anchor - y, axis=1)
        k = self.nearest(d)  # the row of the nearest point, and those of its copies
        d[k] = np.inf  # so that their w is 0
        w = m / d
        W = w.sum()
        u = anchor + w @ (y - anchor) / W if W > 0 else anchor  # the weighted mean
        return BowlAndCone(anchor, self.objective(anchor), u, W, y[k[0]], m[k].sum())

    def nearest(self, d: Array, rounding: float | None = None) -> NDArray[np.intp]:
        """Return the rows of the nearest point and its copies, which may differ by rounding."""
        k, rounding = d.argmin(), SLACK * self.scale if rounding is None else rounding
        rows: NDArray[np.intp] = (d <= d[k] * (1 + SLACK) + rounding).nonzero()[0]
        if len(rows) == 1:
            return rows
        rows = rows[d[rows].argsort()]
        apart = np.abs(self.points[rows] - self.points[rows[0]]).max(axis=1)
        return np.asarray(rows[apart <= rounding])

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one number for each coordinate."""
        return super().as_start(as_vector(start, "start", self.points.shape[1]))
