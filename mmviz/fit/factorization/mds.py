"""Fit a map to a table of distances, from classical scaling and from random starts."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, SLACK, norm
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import best
from mmviz.fit.factorization.compact import CompactTrace
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.problems.families.quadratic import QuadraticBound
from mmviz.problems.mds import MDS

STRIP = 96  # rows of the table handled at once: few enough to stay in the cache


def mds(
    dissimilarities: ArrayLike,
    dim: int = 2,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> CompactTrace:
    """Place objects so that their distances match a table, in least squares.

    Parameters
    ----------
    dissimilarities : array_like
        A symmetric, nonnegative table with a zero diagonal, for up to 20,000 objects.
        Its largest entry is 0, or between 1e-60 and 1e60.
    dim : int
        The number of coordinates.
    start : array_like, optional
        The first start, with one row for each object.
    restarts : int, optional
        How many starts to try: `start`, then `MDS.classical`, then random ones. By default
        only `start` if that is given; otherwise 8 for up to 50 objects, and 1 beyond 200.
    seed : int, Generator or None
        Seeds the starts.
    tol, max_iter, accelerate, progress, warn
        As in `solve`.

    Returns
    -------
    CompactTrace
        `x` holds centred coordinates, which may be rotated or reflected freely, and `value`
        is the raw stress over pairs i < j. It is a local minimum. With ``dim=1`` there
        are very many of those, and more restarts are worth their cost.

    References
    ----------
    de Leeuw (1977), Applications of convex analysis to multidimensional scaling, in
    Recent Developments in Statistics, 133-145.

    Examples
    --------
    >>> a, b, c = mds([[0, 3, 4], [3, 0, 5], [4, 5, 0]]).x
    >>> print(f"{np.linalg.norm(b - c):.6f}")
    5.000000
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = _MDSByStrips(dissimilarities, dim)
    default, rng = min(8, max(1, 400 // len(problem.delta))), generator(seed)
    count = count_starts(restarts, start, default)
    starts = _starts(problem, rng, stop_if_exact=restarts is None)
    trace = best(solver.solve(problem, x) for x in take_starts(start, starts, count))
    return solver.report(CompactTrace.of(trace))


def _starts(
    problem: MDS, rng: np.random.Generator, stop_if_exact: bool
) -> Iterator[Array]:
    """Yield the classical map, and then random ones of a similar size."""
    shape = len(problem.delta), problem.dim
    size = problem.scale / np.sqrt(2 * shape[0] * shape[1])
    classical = problem.classical()
    # The small noise separates objects that classical scaling puts in one place.
    yield classical + rng.normal(0, 1e-9 * size, shape)
    exact = problem.objective(classical) <= SLACK * norm(problem.delta) ** 2
    while not (exact and stop_if_exact):
        yield rng.normal(0, size, shape)


class _MDSByStrips(MDS):
    """The same steps as `MDS`, computed on the upper triangle, a few rows at a time."""

    def objective(self, x: Array) -> float:
        return self.surrogate(x).value  # this needs no second table of all pairs

    def surrogate(self, anchor: Array) -> QuadraticBound:
        from scipy.spatial.distance import cdist

        # The gradient in x_i is -2 times the sum of (delta_ij / d_ij - 1) (x_i - x_j).
        x = anchor - anchor.mean(axis=0)
        padded = np.column_stack([x, np.ones(len(x))])  # the ones give the row sums
        stress, sums = 0.0, np.zeros(padded.shape)
        together = 64 * EPS * np.abs(x).max()  # a closer pair has no reliable direction
        for first in range(0, len(x), STRIP):
            rows, rest = slice(first, first + STRIP), slice(first + STRIP, None)
            d = cdist(x[rows], x[first:])
            gap = self.delta[rows, first:] - d
            square = gap[:, :STRIP]  # holds each of its pairs twice
            # Row by row, because BLAS would start threads for one long dot product.
            stress += float((np.vecdot(gap, gap) - np.vecdot(square, square) / 2).sum())
            d[d <= together] = np.inf
            gap /= d
            sums[rows] += gap @ padded[first:]
            sums[rest] += gap[:, STRIP:].T @ padded[rows]
        slope = 2 * (sums[:, :-1] - sums[:, -1:] * x)
        return QuadraticBound(anchor, stress, slope, curvature=2 * len(x))
