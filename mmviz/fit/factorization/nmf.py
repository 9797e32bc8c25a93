"""Fit a nonnegative factorization: its starts, its runs and its result."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import require_nonnegative
from mmviz.core.problem import Array
from mmviz.core.rounding import norm
from mmviz.core.settings import MAX_ITER
from mmviz.core.trace import Trace, best
from mmviz.fit.columns import Columns
from mmviz.fit.factorization.compact import CompactTrace
from mmviz.fit.factorization.coordinate_descent import finish
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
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
        from scipy.optimize import nnls

        rows = self._columns.read(V, "V")
        require_nonnegative(rows, "V", V)
        lengths = np.linalg.norm(self.H, axis=1)
        lengths[lengths == 0] = 1
        # With H' = QR, each row is a problem in `rank` equations, however wide V is.
        Q, R = np.linalg.qr(self.H.T / lengths)
        targets = rows @ Q
        sizes = np.abs(targets).max(axis=1, keepdims=True)
        targets /= np.where(sizes > 0, sizes, 1)
        W = np.array([nnls(R, b, maxiter=30 * len(R))[0] for b in targets])
        return np.asarray(W * sizes / lengths)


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
        large offset, random starts converge slowly. The first start then comes from the
        singular value decomposition.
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

    singular, scale = None, None
    if (given is None or count > 1) and problem.rank > 1 and _nearly_parallel(problem):
        singular = _singular_start(problem.V, problem.rank)
        if singular.min() < 0:
            singular = problem.repair(singular)
        else:
            # No product of this rank fits better. Its error may be mostly rounding error,
            # so changes are measured against the sum of squares of V instead.
            count, scale = count_starts(restarts, start, 1), problem.total

    def run(x: Array) -> Trace:
        if accelerate is None and scale is None:
            return solver.solve(problem, x)
        plain = solver.at_most(MULTIPLICATIVE_STEPS).but(accelerate=None)
        return finish(plain.solve(problem, x), problem, solver, scale)

    random = (problem.random_start(rng) for _ in range(count))
    starts = take_starts(given, take_starts(singular, random, count), count)
    columns = Columns.of(V, problem.V.shape[1])
    return solver.report(NMFTrace.of(best(map(run, starts)), _columns=columns))


def _nearly_parallel(problem: NMF) -> bool:
    """Say whether multiples of the mean row hold nine tenths of the sum of squares."""
    mean = np.ones(len(problem.V)) @ problem.V / len(problem.V)
    return norm(problem.V @ mean) > math.sqrt(0.9 * problem.total) * norm(mean)


def _singular_start(V: Array, rank: int) -> Array:
    """Return the best factors of any sign, rotated to share the leading pair equally.

    The leading singular vectors are nonnegative. If their singular value is far above the
    others, then these factors are nonnegative too, and so they are optimal.
    """
    from scipy.sparse.linalg import svds

    size = min(V.shape)
    s: Any  # the two routines' stubs disagree on its precision
    if size > max(200, 10 * rank):
        guess = np.random.default_rng(0).normal(size=size)
        U, s, Vt = svds(V / V.max(), rank, v0=guess)
        s *= V.max()
    else:
        U, s, Vt = np.linalg.svd(V, full_matrices=False)
    top = np.argsort(-s)[:rank]
    x = np.vstack([U[:, top], Vt[top].T]) * np.sqrt(s[top])
    x *= np.sign(x[np.abs(x).argmax(axis=0), np.arange(rank)])
    # A Householder reflection takes the first axis to the diagonal.
    normal = np.eye(rank)[0] - rank**-0.5
    return np.asarray(x - 2 * np.outer(x @ normal, normal) / (normal @ normal))
