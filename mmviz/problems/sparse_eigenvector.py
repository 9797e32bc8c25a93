"""Maximize x'Ax over the unit vectors with at most k nonzero coordinates."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.inputs import (
    as_count,
    as_positive,
    as_symmetric,
    as_vector,
)
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import norm
from mmviz.core.solve import Options, anneal
from mmviz.core.trace import Trace, best
from mmviz.fit.restarts import count_starts, generator
from mmviz.problems.families.proximal import ProximalBound
from mmviz.problems.sets import SparseSphere
from mmviz.problems.supports import Swaps

MAX_SIZE = 5000  # rows of A; the eigendecomposition takes time like their cube
MAX_K = 1000  # each of the many swaps takes time like the rows times k^2
# In units of the top eigenvalue. Any rho in between would only freeze the support.
SCHEDULE = (1.2, math.inf)
STEPS = 6  # by which the support has usually settled


class SparseEigenvector(Problem):
    """The problem of minimizing -x'Ax / 2 + rho dist(x, S)^2 / 2, for one rho.

    S is the set of unit vectors with at most k nonzero coordinates.

    Parameters
    ----------
    A : array_like
        A symmetric matrix of up to 5,000 rows.
    k : int
        The most nonzero coordinates.
    rho : float, optional
        The weight of the penalty. It must exceed the top eigenvalue of A, or the
        surrogate has no minimum. By default, 1.5 times the largest in magnitude.
    """

    def __init__(self, A: ArrayLike, k: int, rho: float | None = None) -> None:
        self.A = _as_symmetric(A)
        self.constraint = SparseSphere(as_count(k, "k", high=len(self.A)))
        self.eigenvalues, self.eigenvectors = np.linalg.eigh(self.A)
        if rho is None:
            rho = 1.5 * (np.abs(self.eigenvalues).max() or 1.0)
        self.rho = self._checked(rho)

    def at(self, rho: float) -> Self:
        """Return the problem for another rho, without decomposing A again."""
        other = copy.copy(self)
        other.rho = self._checked(rho)
        return other

    def f(self, x: Array) -> float:
        """Evaluate -x'Ax / 2."""
        return -float(x @ self.A @ x) / 2

    def prox(self, y: Array, t: float) -> Array:
        """Solve (I - tA) x = y, one eigenvector at a time."""
        V = self.eigenvectors
        x: Array = V @ ((V.T @ y) / (1 - t * self.eigenvalues))
        return x

    def objective(self, x: Array) -> float:
        """Evaluate -x'Ax / 2 + rho dist(x, S)^2 / 2."""
        return self.surrogate(x).value

    def surrogate(self, anchor: Array) -> ProximalBound:
        """Measure the distance to the anchor's projection, not to the whole set."""
        return ProximalBound(anchor, self.f, self.prox, self.constraint, self.rho)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a vector with one value for each row of A."""
        return super().as_start(as_vector(start, "start", len(self.A)))

    def _checked(self, rho: float) -> float:
        if as_positive(rho, "rho") <= self.eigenvalues[-1]:
            raise ValueError(
                f"rho must exceed the top eigenvalue of A, {self.eigenvalues[-1]:.6g}, "
                f"or the surrogate has no minimum; it is {rho:.6g}"
            )
        return float(rho)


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
    seed: int = 0,
    **options: Unpack[Options],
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
    seed : int
        Seeds the random starts.
    **options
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
    A = _as_symmetric(A)
    k = as_count(k, "k", high=min(len(A), MAX_K))
    # Adding sI to A changes no answer, but it changes how small rho may be.
    shift = float(A.diagonal().mean())
    centred = SparseEigenvector(A - shift * np.eye(len(A)), k)
    swaps = Swaps(centred.A, k)
    top = centred.eigenvalues[-1] if centred.eigenvalues[-1] > 0 else centred.rho
    count = count_starts(restarts, start, _default_restarts(len(A), k))
    starts = _starts(centred, start, generator(seed))
    run = best(
        anneal(
            lambda rho: centred.at(rho) if rho < math.inf else swaps,
            top * np.array(SCHEDULE),
            x,
            steps=STEPS,
            warn=False,
            **options,
        )
        for x in islice(starts, count)
    )
    # The last iterate is off the set if max_iter cut the run short.
    x = centred.constraint.nearest(run.x)
    assert run.parameters is not None
    return SparseEigenvectorTrace.of(
        run,
        iterates=np.vstack([run.iterates[:-1], x]),
        values=shift - 2 * np.append(run.values[:-1], centred.f(x)),
        parameters=np.append(run.parameters[:-1], math.inf),
        maximize=True,
        support=np.flatnonzero(x),
        residual=norm(centred.A @ x + 2 * centred.f(x) * x),
    ).warn()


def _default_restarts(p: int, k: int) -> int:
    if k in (1, p):
        return 1  # every support is within one swap of every other
    return int(np.clip(2e8 / (p * k**3), 4, 20))  # about k swaps, each costing p k^2


def _starts(
    problem: SparseEigenvector, start: ArrayLike | None, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield the first start, and then promising axes and random vectors in turn."""
    yield problem.eigenvectors[:, -1] if start is None else problem.as_start(start)
    A, sphere = problem.A, problem.constraint
    # Score an axis by its own entry and its k - 1 strongest ties to the others.
    ties = np.sort(np.abs(A - np.diag(A.diagonal())))[:, len(A) - sphere.k + 1 :]
    half = A.diagonal() / 2
    promise = half + np.hypot(half, np.linalg.norm(ties, axis=1))
    for axis in np.argsort(-promise, kind="stable"):
        yield np.eye(1, len(A), axis)[0]
        yield sphere.nearest(rng.normal(size=len(A)))
    while True:
        yield sphere.nearest(rng.normal(size=len(A)))


def _as_symmetric(given: ArrayLike) -> Array:
    hint = "for a table of data, pass its covariance matrix"
    return as_symmetric(given, "A", MAX_SIZE, hint)
