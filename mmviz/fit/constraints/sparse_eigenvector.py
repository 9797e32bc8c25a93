"""Maximize x'Ax over the unit vectors with at most k nonzero coordinates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.inputs import as_count
from mmviz.core.problem import Array
from mmviz.core.rounding import norm
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import Trace, best
from mmviz.fit.constraints.supports import Swaps
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver, ending_at
from mmviz.problems.sparse_eigenvector import SparseEigenvector, symmetric_matrix

MAX_K = 1000  # each of the many swaps takes time like the rows times k^2
# Rho, in units of the top eigenvalue. At any rho in between, the support hardly changes.
SCHEDULE = (1.2, math.inf)
STEPS = 6  # by which the support has usually settled


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SparseEigenvectorTrace(Trace):
    """The winning run of `sparse_eigenvector`.

    `parameters` holds rho. While it is finite, `values` holds
    x'(A - sI)x + s - rho dist(x, S)^2, where s is the mean of the diagonal of A. The
    swaps have rho = infinity, and their values are x'Ax.

    Attributes
    ----------
    support : ndarray of int
        The positions of the nonzero coordinates of `x`.
    residual : float
        The length of Ax - (x'Ax) x, which is zero for a true eigenvector.
    """

    support: NDArray[np.intp]
    residual: float


def sparse_eigenvector(
    A: ArrayLike,
    k: int,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = None,
    progress: bool = False,
    warn: bool = True,
) -> SparseEigenvectorTrace:
    """Maximize x'Ax over the unit vectors with at most k nonzero coordinates.

    From each start, a few proximal distance steps choose a support. Then coordinates are
    swapped, one for one, until no swap helps. The problem is hard and the search is
    local: on small matrices it nearly always finds the optimum, but it cannot prove so.

    Parameters
    ----------
    A : array_like
        A symmetric matrix of up to 5,000 rows, such as a covariance matrix. Its most
        positive direction is sought, not the one largest in magnitude.
    k : int
        The most nonzero coordinates, up to 1,000. Near both limits, expect minutes.
    start : array_like, optional
        The first start. By default, the dense top eigenvector.
    restarts : int, optional
        How many starts in all. By default 1 if `start` is given; otherwise 20, falling
        to 4 as the matrix and k grow.
    seed : int, Generator or None
        Seeds the random starts.
    tol, max_iter, accelerate, progress, warn
        As in `solve`.

    Returns
    -------
    SparseEigenvectorTrace
        ``x`` is a unit vector whose largest coordinate is positive; ``value`` is x'Ax.

    Examples
    --------
    >>> trace = sparse_eigenvector([[2, 0, 1], [0, 1, 0], [1, 0, 2]], k=2)
    >>> print(trace.support, round(trace.value, 6))
    [0 2] 3.0
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    A = symmetric_matrix(A)
    k = as_count(k, "k", high=min(len(A), MAX_K))
    # Adding sI to A changes no answer, but it changes how small rho may be.
    shift = float(A.diagonal().mean())
    centred = SparseEigenvector(A - shift * np.eye(len(A)), k)
    swaps = Swaps(centred.A, k)
    top = centred.eigenvalues[-1] if centred.eigenvalues[-1] > 0 else centred.rho
    count = count_starts(restarts, start, _default_restarts(len(A), k))
    first = centred.eigenvectors[:, -1] if start is None else centred.as_start(start)
    run = best(
        solver.anneal(
            lambda rho: centred.at(rho) if rho < math.inf else swaps,
            top * np.array(SCHEDULE),
            x,
            steps=STEPS,
        )
        for x in take_starts(first, _other_starts(centred, generator(seed)), count)
    )
    # The last iterate is off the set if max_iter cut the run short.
    x = centred.constraint.nearest(run.x)
    run = ending_at(run, x, centred.f(x), math.inf)
    result = SparseEigenvectorTrace.of(
        run,
        values=shift - 2 * run.values,
        maximize=True,
        support=np.flatnonzero(x),
        residual=norm(centred.A @ x + 2 * run.value * x),
    )
    return solver.report(result)


def _default_restarts(p: int, k: int) -> int:
    if k in (1, p):
        return 1  # every support is within one swap of every other
    return int(np.clip(2e8 / (p * k**3), 4, 20))  # about k swaps, each costing p k^2


def _other_starts(
    problem: SparseEigenvector, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield promising axes and random vectors in turn."""
    A, sphere = problem.A, problem.constraint
    # Score an axis by its own entry and the k - 1 largest others in its row.
    others = np.sort(np.abs(A - np.diag(A.diagonal())))[:, len(A) - sphere.k + 1 :]
    half = A.diagonal() / 2
    score = half + np.hypot(half, np.linalg.norm(others, axis=1))
    for axis in np.argsort(-score, kind="stable"):
        yield np.eye(1, len(A), axis)[0]
        yield sphere.nearest(rng.normal(size=len(A)))
    while True:
        yield sphere.nearest(rng.normal(size=len(A)))
