"""Factor a nonnegative matrix, by the multiplicative updates of Lee and Seung (2001)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.blocks import BlockProblem
from mmviz.core.inputs import as_count, as_matrix, require_moderate, require_nonnegative
from mmviz.core.problem import Array, Surrogate
from mmviz.core.rounding import norm
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace, best
from mmviz.fit.restarts import count_starts, generator


@dataclass(eq=False)
class MultiplicativeBound(Surrogate):
    """A bound on the squared error with one parabola for each entry of one factor.

    For the factor W, which is ``anchor[rows]``, `wanted` is V H' and `fitted` is W H H'.
    """

    anchor: Array
    value: float
    rows: slice
    wanted: Array
    fitted: Array

    def __call__(self, x: Array) -> float:
        """Evaluate the bound. It is infinite if an entry leaves zero."""
        old = self.anchor[self.rows]
        d = x[self.rows] - old
        with np.errstate(divide="ignore"):
            bend = np.divide(self.fitted * d**2, old, out=0 * d, where=d != 0)
        return self.value + float(np.sum(2 * (self.fitted - self.wanted) * d + bend))

    def optimize(self) -> Array:
        """Multiply each entry by wanted / fitted."""
        x = self.anchor.copy()
        factor = x[self.rows]
        live = self.fitted > 0  # any other entry is zero, or has no effect on the fit
        np.divide(factor * self.wanted, self.fitted, out=factor, where=live)
        return x


class NMF(BlockProblem):
    """The sum of squares of V - W H, over nonnegative W and H.

    The variable stacks W on the transpose of H. A step updates W, and then H.

    Parameters
    ----------
    V, rank
        As in `nmf`.
    """

    stop_on_objective = True

    def __init__(self, V: ArrayLike, rank: int) -> None:
        self.V = as_matrix(V, "V")
        require_nonnegative(self.V, "V", V)
        require_moderate(self.V, "V", 1e60)
        self.rank = as_count(rank, "rank", high=min(self.V.shape))
        self.blocks = slice(0, len(self.V)), slice(len(self.V), None)
        self.total = float(np.vdot(self.V, self.V))

    def factors(self, x: Array) -> tuple[Array, Array]:
        """Split x into W and H."""
        return x[self.blocks[0]], x[self.blocks[1]].T

    def objective(self, x: Array) -> float:
        """Evaluate the squared error."""
        W, H = self.factors(x)
        error = W @ H
        error -= self.V
        return float(np.vdot(error, error))

    def block_surrogate(self, anchor: Array, block: int) -> MultiplicativeBound:
        """Bound the error in W (block 0). For H (block 1), transpose everything."""
        V = self.V.T if block else self.V
        W, H = anchor[self.blocks[block]], anchor[self.blocks[1 - block]].T
        wanted, fitted = V @ H.T, W @ (H @ H.T)
        value = self.total + float(np.vdot(W, fitted) - 2 * np.vdot(W, wanted))
        if value < 1e-3 * self.total:  # that short cut loses digits on a close fit
            value = self.objective(anchor)
        return MultiplicativeBound(anchor, value, self.blocks[block], wanted, fitted)

    def contains(self, x: Array) -> bool:
        """Say whether no entry is negative."""
        return bool(x.min() >= 0)

    def repair(self, x: Array) -> Array:
        """Reflect an extrapolated point, and lift entries too small ever to grow back."""
        x = np.abs(x)
        largest = x.T.copy().max(axis=0)  # much quicker than along the short rows
        return x.clip(min=1e-8 * largest[:, None])

    def as_start(self, start: Any) -> Array:
        """Accept a pair (W, H), or the two already stacked."""
        (m, n), rank = self.V.shape, self.rank
        if (
            isinstance(start, tuple | list)
            and len(start) == 2
            and np.ndim(start[0]) == 2
        ):
            W, H = as_matrix(start[0], "start W"), as_matrix(start[1], "start H")
            if (W.shape, H.shape) != ((m, rank), (rank, n)):
                raise ValueError(
                    f"start must have shapes {m, rank} and {rank, n}, "
                    f"not {W.shape} and {H.shape}"
                )
            start = np.vstack([W, H.T])
        x = as_matrix(start, "start")
        if x.shape != (m + n, rank):
            raise ValueError(
                f"start must be a pair (W, H), or a stack of shape {m + n, rank}, "
                f"but has shape {x.shape}"
            )
        require_nonnegative(x, "start", x)
        return super().as_start(x)

    def random_start(self, rng: np.random.Generator) -> Array:
        """Draw factors whose product has roughly the row and column means of V."""
        means = np.concatenate([self.V.mean(axis=1), self.V.mean(axis=0)])
        sizes = means / np.sqrt(self.rank * means[self.blocks[0]].mean() or 1.0)
        x: Array = sizes[:, None] * rng.uniform(0.1, 1.9, (len(sizes), self.rank))
        return x

    def nearly_parallel(self) -> bool:
        """Say whether multiples of the mean row hold nine tenths of the sum of squares."""
        mean = self.V.mean(axis=0)
        return norm(self.V @ mean) > math.sqrt(0.9 * self.total) * norm(mean)

    def singular_start(self) -> Array:
        """Return the best factors of any sign, turned to share the leading pair equally.

        That pair is nonnegative. If it dwarfs the others, then so are these factors.
        """
        from scipy.sparse.linalg import svds

        rank, size = self.rank, min(self.V.shape)
        s: Any  # the two routines' stubs disagree on its precision
        if size > max(200, 10 * rank):
            guess = np.random.default_rng(0).normal(size=size)
            U, s, Vt = svds(self.V / self.V.max(), rank, v0=guess)
            s *= self.V.max()
        else:
            U, s, Vt = np.linalg.svd(self.V, full_matrices=False)
        x = (np.vstack([U, Vt.T]) * np.sqrt(s))[:, np.argsort(-s)[:rank]]
        x *= np.sign(x[np.abs(x).argmax(axis=0), np.arange(rank)])
        mirror = np.eye(rank)[0] - rank**-0.5  # reflects the first axis to the diagonal
        return np.asarray(x - 2 * np.outer(x @ mirror, mirror) / (mirror @ mirror))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NMFTrace(Trace):
    """A `Trace` whose iterates stack W on the transpose of H.

    Attributes
    ----------
    W, H : ndarray
        The last factors, so that ``W @ H`` approximates V.
    """

    W: Array
    H: Array


def nmf(
    V: ArrayLike,
    rank: int,
    *,
    start: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
    restarts: int | None = None,
    seed: int = 0,
    **options: Unpack[Options],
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
        to 25,000 cells, and 1 beyond 50,000. Random starts crawl if the rows are nearly
        parallel, as under a large offset, so `NMF.singular_start` is then tried first.
    seed : int
        Seeds the starts.
    **options
        Passed to `solve`. By default `tol` is 1e-6, relative to the error, and the steps
        are accelerated by SQUAREM; ``accelerate=None`` gives Lee and Seung's own iterates.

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

    Examples
    --------
    >>> fit = nmf([[1, 2], [3, 6]], rank=1)
    >>> (fit.W @ fit.H).round(6).tolist()
    [[1.0, 2.0], [3.0, 6.0]]
    """
    problem = NMF(V, rank)
    count = count_starts(restarts, start, min(4, max(1, 100_000 // problem.V.size)))
    starts = islice(_starts(problem, start, generator(seed)), count)
    options = Options(accelerate="squarem", tol=1e-6) | options
    trace = best(solve(problem, x, warn=False, **options) for x in starts)
    W, H = problem.factors(trace.x)
    return NMFTrace.of(trace, W=W, H=H).warn()


def _starts(problem: NMF, start: Any, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the given start, then the singular one if it is needed, then random ones."""
    if start is not None:
        W, H = problem.factors(x := problem.as_start(start))
        if problem.total and not W.sum(axis=0) @ H.sum(axis=1):
            raise ValueError("start has W H = 0, and could never move")
        yield x
    if problem.rank > 1 and problem.nearly_parallel():
        x = problem.singular_start()
        if x.min() >= 0:  # no product of this rank fits better
            problem.scale = problem.total  # so that rounding does not prolong the run
            yield x
            return
        yield problem.repair(x)
    while True:
        yield problem.random_start(rng)
