"""Draw a map from a table of distances, by the SMACOF algorithm of de Leeuw (1977)."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import (
    as_count,
    as_matrix,
    as_symmetric,
    require_nonnegative,
)
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import EPS, SLACK, norm
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace, best
from mmviz.fit.restarts import count_starts, generator
from mmviz.problems.families.quadratic import QuadraticBound

MAX_OBJECTS = 20_000
STRIP = 96  # rows of the table handled at once: few enough to stay in the cache


class MDS(Problem):
    """The raw stress: the sum over pairs i < j of (delta_ij - distance_ij)^2.

    The variable is a matrix with one row of coordinates for each object.

    Parameters
    ----------
    dissimilarities : array_like
        As in `mds`.
    dim : int
        The number of coordinates.
    """

    def __init__(self, dissimilarities: ArrayLike, dim: int = 2) -> None:
        self.delta = _as_dissimilarities(dissimilarities)
        self.dim = as_count(dim, "dim", high=len(self.delta))
        self.scale: float = norm(self.delta) / len(self.delta) ** 0.5

    def objective(self, x: Array) -> float:
        """Evaluate the stress."""
        return self.surrogate(x).value

    def surrogate(self, anchor: Array) -> QuadraticBound:
        """Join each pair by a spring, and add up the forces on every point."""
        m = len(anchor)
        stress, force = _springs(self.delta, anchor)
        return QuadraticBound(anchor, stress, slope=-2 * force, curvature=2 * m)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one row for each object, and centre them."""
        x, shape = as_matrix(start, "start"), (len(self.delta), self.dim)
        if x.shape != shape:
            raise ValueError(f"start must have shape {shape}, not {x.shape}")
        if self.scale > 0 and (x == x[0]).all():
            raise ValueError(
                "start has all its points in one place, and could never move"
            )
        return super().as_start(x - x.mean(axis=0))

    def classical(self) -> Array:
        """Return the map of classical scaling, which is exact if any map is.

        Centring the squared distances turns them into inner products, and the leading
        eigenvectors of those are the coordinates.
        """
        from scipy.sparse.linalg import eigsh

        m = len(self.delta)
        inner = self.delta / (self.scale or 1.0)  # eigsh expects entries of modest size
        inner *= -inner / 2
        inner -= inner.mean(axis=0)
        inner -= inner.mean(axis=1, keepdims=True)
        if m > max(100, 10 * self.dim) and self.scale > 0:
            guess = np.random.default_rng(0).normal(size=m)
            values, vectors = eigsh(inner, self.dim, which="LA", v0=guess)
        else:
            values, vectors = np.linalg.eigh(inner)
        top = np.argsort(-values)[: self.dim]
        x: Array = vectors[:, top] * np.sqrt(values[top].clip(0)) * self.scale
        # An eigenvector's sign is arbitrary. Choosing it gives one map on every machine.
        x *= np.where(np.arange(m) ** 0.5 @ x < 0, -1, 1)
        return x


def _springs(delta: Array, x: Array) -> tuple[float, Array]:
    """Return the stress, and for each i the sum of (delta_ij / d_ij - 1) (x_i - x_j)."""
    from scipy.spatial.distance import cdist

    x = x - x.mean(axis=0)
    padded = np.column_stack([x, np.ones(len(x))])  # the ones give row sums for free
    stress, sums = 0.0, np.zeros(padded.shape)
    together = 64 * EPS * np.abs(x).max()  # closer than this, a pair has no direction
    for first in range(0, len(x), STRIP):
        # A strip of the upper triangle. Its leading square holds each of its pairs twice.
        rows, rest = slice(first, first + STRIP), slice(first + STRIP, None)
        d = cdist(x[rows], x[first:])
        gap = delta[rows, first:] - d
        # Row by row: one long dot product would scatter the strip among the cores.
        lead = gap[:, :STRIP]
        stress += float((np.vecdot(gap, gap) - np.vecdot(lead, lead) / 2).sum())
        d[d <= together] = np.inf
        gap /= d
        sums[rows] += gap @ padded[first:]
        sums[rest] += gap[:, STRIP:].T @ padded[rows]
    return stress, sums[:, -1:] * x - sums[:, :-1]


def mds(
    dissimilarities: ArrayLike,
    dim: int = 2,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Trace:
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
    seed : int
        Seeds the starts.
    **options
        Passed to `solve`. The default acceleration is SQUAREM.

    Returns
    -------
    Trace
        `x` holds centred coordinates, which may be turned or reflected at will, and `value`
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
    problem = MDS(dissimilarities, dim)
    count = count_starts(restarts, start, min(8, max(1, 400 // len(problem.delta))))
    given = [] if start is None else [start]
    starts = islice(chain(given, _starts(problem, generator(seed))), count)
    options.setdefault("accelerate", "squarem")
    return best(solve(problem, x, warn=False, **options) for x in starts).warn()


def _starts(problem: MDS, rng: np.random.Generator) -> Iterator[Array]:
    shape = len(problem.delta), problem.dim
    size = problem.scale / np.sqrt(2 * shape[0] * shape[1])
    classical = problem.classical()
    # The nudge parts objects that classical scaling happens to put in one place.
    yield classical + rng.normal(0, 1e-9 * size, shape)
    if problem.objective(classical) > SLACK * norm(problem.delta) ** 2:
        while True:  # an exact map has no rival worth finding
            yield rng.normal(0, size, shape)


def _as_dissimilarities(values: ArrayLike) -> Array:
    name = "dissimilarities"
    hint = "scipy.spatial.distance.squareform makes a table from a list of pairs"
    delta = as_symmetric(values, name, MAX_OBJECTS, hint)
    slack = 1e-6 * delta.max()  # rounding in single precision, or under a square root
    require_nonnegative(delta, name, values, slack)
    if delta.diagonal().max() > slack:
        i = delta.diagonal().argmax()
        raise ValueError(
            f"{name} must have a zero diagonal, but has {delta[i, i]:g} in row {i}. "
            "Are these similarities?"
        )
    np.fill_diagonal(delta, 0)
    return delta.clip(0, out=delta)
