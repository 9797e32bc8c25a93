"""Find the geometric median, with full precision however far away some points lie."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import Trace
from mmviz.fit.solver import Solver
from mmviz.problems.geometric_median import BowlAndCone, GeometricMedian


def geometric_median(
    points: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "quasi-newton",
    progress: bool = False,
    warn: bool = True,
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
    tol, max_iter, accelerate, progress, warn
        As in `solve`.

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
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    data = GeometricMedian(points, weights)
    problem = _Centred(data, data.middle, data.scale)
    trace = solver.solve(problem, data.middle if start is None else start)
    values = trace.values + problem.omitted

    # The run measured its error against the spread of all the points. If it ended among
    # points that lie much closer together, it continues on their scale.
    while (
        trace.converged
        and (scale := problem.local_scale(trace.x)) < problem.scale / 100
    ):
        problem = _Centred(data, trace.x, scale)
        trace = solver.resume(trace, problem, "A run on a finer scale")
        values = np.append(values, trace.values[len(values) :] + problem.omitted)
    return solver.report(Trace.of(trace, values=values))


class _Centred(GeometricMedian):
    """The same problem, minus a constant, and with distances found by one matrix product.

    The distance to a point at 1e20 would leave the objective no digits for the others, and
    acceleration could no longer tell a good step from a bad one. So a remote point counts
    only by how much its distance differs from its distance to the centre. The constant
    that this takes from the objective is `omitted`.
    """

    def __init__(self, data: GeometricMedian, centre: Array, scale: float) -> None:
        self.points, self.weights, self.scale = data.points, data.weights, scale
        # Zero serves as the centre if it is near enough, which saves a copy of the points.
        self.centre, self.offsets = 0 * centre, self.points
        if norm(centre) > scale:
            self.centre, self.offsets = centre, self.points - centre
        self.squares = np.einsum("ij,ij->i", self.offsets, self.offsets)
        (self.remote,) = (self.squares > (100 * scale) ** 2).nonzero()
        self.remote_distances = np.sqrt(self.squares[self.remote])
        self.omitted = float(self.weights[self.remote] @ self.remote_distances)
        self.near_weights = self.weights.copy()
        self.near_weights[self.remote] = 0

    def objective(self, x: Array) -> float:
        return self._distances(x)[1]

    def surrogate(self, anchor: Array) -> BowlAndCone:
        d, value = self._distances(anchor)
        k = self.nearest(d)
        d[k] = np.inf
        w = np.divide(self.weights, d, out=d)
        W = float(w.sum())
        u = self.centre + w @ self.offsets / (W or 1)
        return BowlAndCone(
            anchor, value, u, W, self.points[k[0]], self.weights[k].sum()
        )

    def local_scale(self, x: Array) -> float:
        """Return the harmonic mean of the distances from x, apart from the least."""
        d = self._distances(x)[0]
        d[self.nearest(d, rounding=16 * EPS * norm(x))] = np.inf
        d[d == 0] = np.inf  # a distance whose square is too small to store
        W = float(np.sum(self.weights / d))
        return float(self.weights.sum()) / W if W else np.inf

    def _distances(self, x: Array) -> tuple[Array, float]:
        """Return the distance from x to each point, and the objective."""
        v = x - self.centre
        size = float(v @ v)
        squares = self.offsets @ (-2 * v)
        growth = squares[self.remote] + size  # d^2 - d0^2, where d0 is from the centre
        squares += self.squares
        squares += size
        (close,) = (squares < 0.01 * size).nonzero()
        if len(close):  # there the expansion of the square has cancelled
            differences = self.points.take(close, 0) - x
            squares[close] = np.vecdot(differences, differences)
        d = np.sqrt(squares, out=squares)
        value = self.near_weights @ d
        if len(growth):
            value += self.weights[self.remote] @ (
                growth / (d[self.remote] + self.remote_distances)
            )
        return d, float(value)
