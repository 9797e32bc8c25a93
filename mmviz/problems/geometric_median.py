"""The point with the least total distance to given points, by Weiszfeld's algorithm."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.inputs import (
    as_frequencies,
    as_matrix,
    as_vector,
    require_moderate,
)
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.core.rounding import SLACK, norm
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace
from mmviz.numerics.medians import sampled_median


@dataclass(eq=False)
class BowlAndCone(Surrogate):
    """The surrogate W |x - centre|^2 / 2 + m |x - tip|, plus a constant.

    Parameters
    ----------
    anchor, value
        The point of contact, and the objective there.
    centre, curvature
        The bottom of the bowl, and W.
    tip, mass
        The tip of the cone, and its slope m.
    """

    anchor: Array
    value: float
    centre: Array
    curvature: float
    tip: Array
    mass: float

    def __call__(self, x: Array) -> float:
        """Evaluate the bowl and the cone, relative to their heights at the anchor."""
        a = self.anchor
        bowl = self.curvature / 2 * float(np.vdot(x - a, x + a - 2 * self.centre))
        return self.value + bowl + self.mass * (norm(x - self.tip) - norm(a - self.tip))

    def optimize(self) -> Array:
        """Leave the tip for the centre, but only if the bowl pulls harder than the cone."""
        pull = self.curvature * norm(self.centre - self.tip)
        if pull <= self.mass:
            return self.tip.copy()
        return self.centre + self.mass / pull * (self.tip - self.centre)


class GeometricMedian(Problem):
    """The problem of minimizing the sum of the distances to some points.

    Weiszfeld's bound on a distance divides by that distance. So the nearest point keeps
    its own exact term, and the surrogate exists everywhere, even at a data point.

    Parameters
    ----------
    points : array_like
        One row a point. A sequence of numbers is points on a line.
    weights : array_like, optional
        How much each distance counts. By default, 1.
    """

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points = as_matrix(points, "points")
        require_moderate(self.points, "points")
        self.masses = np.ones(len(self.points))
        if weights is not None:
            masses = as_frequencies(weights, "weights", len(self.points))
            self.points, self.masses = self.points[masses > 0], masses[masses > 0]
        self.middle = sampled_median(self.points)
        self.scale = self._spread = _typical_distance(self.points, self.middle)
        # Measure from the middle, to keep digits, but spare the copy if zero will do.
        self.origin, self._centred = 0 * self.middle, self.points
        if norm(self.middle) > self._spread:
            self.origin, self._centred = self.middle, self.points - self.middle
        self._squares = np.einsum("ij,ij->i", self._centred, self._centred)

    def distances(self, x: Array) -> Array:
        """Return the distance from x to each point."""
        u = x - self.origin
        size = float(u.dot(u))
        squares: Array = self._squares + size - self._centred.dot(u + u)
        (close,) = (squares < 0.01 * size).nonzero()
        if len(close):  # there the expansion has cancelled
            offsets = self.points.take(close, 0) - x
            squares[close] = np.vecdot(offsets, offsets)
        return np.sqrt(squares)

    def objective(self, x: Array) -> float:
        """Add up the distances."""
        return float(self.masses @ self.distances(x))

    def surrogate(self, anchor: Array) -> BowlAndCone:
        """Bound each distance by a parabola, except the distance to the nearest point."""
        d = self.distances(anchor)
        value, nearest = float(self.masses @ d), self._nearest(d)
        tip, mass = self.points[nearest[0]], self.masses[nearest].sum()
        d[nearest] = np.inf  # so that it gets no weight in the bowl
        w = self.masses / d
        total = float(w.sum())
        centre = self.origin + w @ self._centred / (total or 1)
        return BowlAndCone(anchor, value, centre, total, tip, mass)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one number for each coordinate."""
        return super().as_start(as_vector(start, "start", self.points.shape[1]))

    def _nearest(self, d: Array) -> NDArray[np.intp]:
        """Return the rows of the nearest point and its copies, which may differ by rounding."""
        k, blur = d.argmin(), SLACK * self._spread
        rows: NDArray[np.intp] = (d <= d[k] * (1 + SLACK) + blur).nonzero()[0]
        if len(rows) == 1:
            return rows
        rows = rows[d[rows].argsort()]
        apart = np.abs(self.points[rows] - self.points[rows[0]]).max(axis=1)
        return np.asarray(rows[apart <= blur])


def _typical_distance(points: Array, centre: Array) -> float:
    """Return the median of the nonzero distances, over a few hundred rows if they show any."""
    for rows in (points[:: len(points) // 256 + 1], points):
        d = np.linalg.norm(rows - centre, axis=1)
        if d.any():
            return float(np.sort(d[d > 0])[(np.count_nonzero(d) - 1) // 2])
    return 0.0


def geometric_median(
    points: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Trace:
    """Find the point whose distances to the given points have the least sum.

    Parameters
    ----------
    points : array_like
        One row a point. A sequence of numbers is points on a line.
    weights : array_like, optional
        How much each distance counts, such as a town's population. By default, 1.
    start : array_like, optional
        Where to begin; a data point will do. By default, the median of each coordinate.
    **options
        Passed to `solve`. Quasi-Newton acceleration is on unless ``accelerate=None``.

    Returns
    -------
    Trace
        `x` is the median, and `value` the sum. If the points lie on a line the median
        may be a whole segment, and `x` is then one point of it.

    Examples
    --------
    >>> print(geometric_median([(0, 0), (2, 0), (0, 2), (500, 500)]).x.round(4))
    [1. 1.]
    """
    problem = GeometricMedian(points, weights)
    options.setdefault("accelerate", "quasi-newton")  # the best along a flat valley
    return solve(problem, problem.middle if start is None else start, **options)
