"""Fit a nonnegative factorization: its starts, its runs and its result."""

from dataclasses import dataclass
from itertools import chain

from numpy.typing import ArrayLike

from mmviz.core.inputs import require_nonnegative
from mmviz.core.problem import Array
from mmviz.core.settings import MAX_ITER
from mmviz.core.trace import Trace, best
from mmviz.fit.columns import Columns
from mmviz.fit.factorization.compact import CompactTrace
from mmviz.fit.factorization.coordinate_descent import finish
from mmviz.fit.factorization.nmf_starts import special_starts
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.numerics.nonnegative import nonnegative_fits
from mmviz.problems.nmf import NMF

MULTIPLICATIVE_STEPS = 3  # before coordinate descent takes over


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NMFTrace(CompactTrace):
    """A factorization, whose iterates stack W on the transpose of H."""

    _columns: Columns

    @property
    def W(self) -> Array:
        """The left factor, with one row for each row of V."""
        return self.x[: -self._columns.count]

    @property
    def H(self) -> Array:
        """The right factor, so that ``W @ H`` approximates V."""
        return self.x[-self._columns.count :].T

    def transform(self, V: ArrayLike) -> Array:
        """Return the nonnegative W for which ``W @ H`` is closest to these new rows.

        Named columns are matched by name.
        """
        rows = self._columns.read(V, "V")
        require_nonnegative(rows, "V", V)
        return nonnegative_fits(self.H.T, rows)


def nmf(
    V: ArrayLike,
    rank: int,
    *,
    start: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = 1e-6,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> NMFTrace:
    """Approximate V by a product W H of nonnegative factors, in least squares.

    Parameters
    ----------
    V : array_like
        A dense nonnegative matrix, m by n. Its largest entry is 0, or between 1e-60 and
        1e60. An update costs about 4 m n `rank` operations.
    rank : int
        The number of columns of W and rows of H, at most m and at most n.
    start : (W, H), optional
        The first factors. Plain updates never move an entry that is zero.
    restarts : int, optional
        How many starts to try. By default only `start` if that is given; otherwise 4 for up
        to 25,000 cells, and 1 beyond 50,000. If the rows are nearly parallel, as under a
        large offset or with columns in very different units, random starts converge
        slowly. The first two then come from singular vectors and from chosen columns.
    seed : int, Generator or None
        Seeds the starts.
    tol, max_iter, progress, warn
        As in `solve`, but `tol` applies to the squared error.
    accelerate : {None, "squarem", "quasi-newton", "nesterov"}
        None gives the iterates of Lee and Seung. These are slow when entries approach
        zero, so in an accelerated run coordinate descent takes over after three of them.

    Returns
    -------
    NMFTrace
        `W` and `H` are the factors, `x` stacks them, and `value` is the sum of squares of
        V - W H. The run stops when that settles, at what may be only a local minimum.
        The order and the scaling of the components are arbitrary.

    References
    ----------
    Lee and Seung (2001), Algorithms for non-negative matrix factorization, Advances in
    Neural Information Processing Systems 13, 556-562.

    Cichocki, Zdunek and Amari (2007), Hierarchical ALS algorithms for nonnegative matrix
    and 3D tensor factorization, Lecture Notes in Computer Science 4666, 169-176.

    Examples
    --------
    >>> fit = nmf([[1, 2], [3, 6]], rank=1)
    >>> (fit.W @ fit.H).round(6).tolist()
    [[1.0, 2.0], [3.0, 6.0]]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = NMF(V, rank)
    default, rng = min(4, max(1, 100_000 // problem.V.size)), generator(seed)
    count = count_starts(restarts, start, default)
    given = None if start is None else problem.as_start(start)
    if given is not None:
        W, H = problem.factors(given)
        if problem.total and not W.sum(axis=0) @ H.sum(axis=1):
            raise ValueError("start has W H = 0, and could never move")

    special: list[Array] = []
    scale = None
    if given is None or count > 1:
        special, optimal = special_starts(problem)
        if optimal:
            # No product of this rank fits better. Its error may be mostly rounding error,
            # so changes are measured against the sum of squares of V instead.
            count, scale = count_starts(restarts, start, 1), problem.total

    def run(x: Array) -> Trace:
        if accelerate is None and scale is None:
            return solver.solve(problem, x)
        plain = solver.at_most(MULTIPLICATIVE_STEPS).but(accelerate=None)
        return finish(plain.solve(problem, x), problem, solver, scale)

    random = (problem.random_start(rng) for _ in range(count))
    starts = take_starts(given, chain(special, random), count)
    columns = Columns.of(V, problem.V.shape[1])
    return solver.report(NMFTrace.of(best(map(run, starts)), _columns=columns))
