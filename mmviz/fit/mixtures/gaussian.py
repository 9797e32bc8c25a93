"""Fit a Gaussian mixture with full covariances, with safe defaults."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.inputs import as_matrix
from mmviz.core.problem import Array
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import Trace
from mmviz.fit.clustering.seeding import importance_sample
from mmviz.fit.columns import Columns
from mmviz.fit.mixtures.gaussian_starts import gaussian_starts, rearranged_starts
from mmviz.fit.mixtures.result import MixtureTrace
from mmviz.fit.mixtures.search import Effort, search
from mmviz.fit.mixtures.standardized import StandardTable, _StandardMixture
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.numerics.densities import normal_log_density
from mmviz.numerics.points import Points
from mmviz.problems.gaussian_mixture import GaussianMixture, split

Start = Sequence[ArrayLike] | Array

# The cost of one EM step is about k (d + 8)^2 units for each row, plus a fixed 5e5 k.
SMALL_ROWS = 2_000
SMALL_COST = 1e8  # of one step in each of the k fits that a thorough search makes
SAMPLE_COST = 3e7  # of one step on a sample, if that allows more rows than are needed
WIDE = 10  # columns, from which matrix products take most of the time
THOROUGH = Effort(
    least=40, most=100, confirmations=3, first_steps=3, promoted=2, more_steps=20
)
QUICK = Effort(
    least=8,
    most=40,
    confirmations=1,
    each_round=4,
    margin=1e-3,
    first_steps=1,
    promoted=1,
    more_steps=4,
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GaussianMixtureTrace(MixtureTrace):
    """A fitted Gaussian mixture, whose `x` is laid out as in `GaussianMixture`.

    Attributes
    ----------
    weights, means, covariances : ndarray
        The fitted components, of shapes (k,), (k, d) and (k, d, d).
    memberships : ndarray, shape (m, k)
        The responsibilities: the probability of each component, given each case.
    labels : ndarray of int
        The most probable component of each case.
    n_parameters : int
        The number of free parameters. The last weight is not free.
    """

    covariances: Array
    memberships: Array
    labels: NDArray[np.intp]
    _columns: Columns

    def _log_joint(self, data: ArrayLike) -> Array:
        pi, mu, L = split(self.x)
        y = self._columns.read(data, "data")
        return np.asarray(np.log(pi) + normal_log_density(y, mu, L))


def gaussian_mixture(
    data: ArrayLike,
    k: int,
    *,
    variance_floor: float = 0.0,
    start: Start | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> GaussianMixtureTrace:
    """Fit k normal components, each with its own covariance, by accelerated EM.

    The likelihood is unbounded, since a component can shrink onto a few cases. The aim
    is the best local maximum at which none has.

    Parameters
    ----------
    data : array_like, shape (m, d)
        One row a case; a sequence is one column. No column may be constant, or a linear
        combination of the others.
    k : int
        The number of components. They may have up to a million parameters in all.
    variance_floor : float
        The least variance that a component may have in any direction, once each column is
        scaled to have variance 1. So it scales with the data. A value such as 1e-3 lets
        you fit columns with many tied values. By default there is no floor.
    start : (weights, means, covariances) or ndarray, optional
        The first parameters in a tuple or list, or the array `x` of an earlier fit.
    restarts : int, optional
        How many starts to try. Each gets a short run, and the best is run to the end. If
        `start` is given, the default is that start alone. Otherwise a small problem (up to
        2,000 rows, and about 10 components) gets 40 to 100 starts, until the best maximum
        has been found four times. Some of those divide a component of the fit with k - 1.
        A larger problem gets 8 to 40 starts, which are tried on a sample of the rows. Some
        of those move one component of the best run so far, until that stops helping.
    seed : int, numpy.random.Generator or None
        Seeds the random starts.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. With over 5,000 rows, `tol` bounds the remaining gain in the
        log-likelihood per row. After a search on a large, wide table, the last steps are
        plain ones if EM converges quickly there.

    Returns
    -------
    GaussianMixtureTrace
        The best run; `value` is the total log-likelihood. The status is ``degenerate``
        only if every start collapsed, and the message then names the tied column or the
        remote row. If k is too large, the best maximum may rest a thin component on a
        handful of cases, so look at `weights`, and compare `bic` with that of a smaller k.

    Examples
    --------
    >>> fit = gaussian_mixture([1, 2, 3, 21, 23, 25], 2)
    >>> print(np.sort(fit.means.ravel()).round(2), fit.weights.round(2))
    [ 2. 23.] [0.5 0.5]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    y = as_matrix(data, "data", cases=True)
    table = StandardTable.of(y, data)
    problem = _StandardMixture(table, k, variance_floor)
    _require_distinct(y, problem.k)
    shift, units = table.conversion()
    given = None if start is None else (_as_point(problem, start) - shift) / units
    if restarts is not None or start is not None:
        restarts = count_starts(restarts, start, 1)
    run = _fit(problem, given, restarts, int(generator(seed).integers(2**62)), solver)

    weights, means, covariances = problem.unpack(shift + units * run.x)
    memberships = problem.memberships(run.x)
    result = GaussianMixtureTrace.of(
        run,
        lambda iterates: shift + units * iterates,
        values=run.values - len(y) * np.log(table.spread).sum(),
        weights=weights,
        means=means,
        covariances=covariances,
        memberships=memberships,
        labels=memberships.argmax(axis=1),
        n_parameters=run.x.size - 1,
        _cases=len(y),
        _columns=Columns.of(data, y.shape[1]),
    )
    return solver.report(result)


def _fit(
    problem: _StandardMixture,
    given: Array | None,
    restarts: int | None,
    seed: int,
    solver: Solver,
) -> Trace:
    """Search as hard as the size of the problem allows."""
    table, k, floor = problem.table, problem.k, problem.variance_floor
    (m, d), rng = problem.data.shape, np.random.default_rng([seed, k])
    sample = smaller = finish = None
    if restarts == 1 or k == 1:
        effort = replace(QUICK, least=1, most=1)
    elif m <= SMALL_ROWS and k * k * (m * (d + 8) ** 2 + 5e5) <= SMALL_COST:
        # This is the very fit that k - 1 would give, so the starts that are made from it
        # keep the likelihood from falling as k grows.
        run = _fit(_StandardMixture(table, k - 1, floor), None, restarts, seed, solver)
        effort, smaller = THOROUGH, None if run.broke_down else run.x
    else:
        effort, sample = QUICK, _sample(problem, rng)
        if d >= WIDE and not floor:
            sample, finish = sample.roughly(1e-5), partial(_finish, problem, solver)
    if restarts is not None:
        effort = replace(effort, least=restarts, most=restarts)
    others = gaussian_starts(sample or problem, rng, smaller)
    starts = take_starts(given, others, effort.most)
    variations = partial(rearranged_starts, sample) if sample else None
    return search(problem, starts, solver, effort, sample, variations, finish)


def _finish(problem: _StandardMixture, solver: Solver, x: Array) -> Trace:
    """Approach the maximum in single precision, and then reach it in double precision."""
    near = solver.at_most(20).solve(problem.roughly(3e-7), x)
    if near.converged and near.n_iter <= 3:  # EM is too fast to gain by extrapolation
        near = solver.but(accelerate=None).at_most(6).solve(problem, near.x)
        if near.converged:
            return near
    return solver.solve(problem, x if problem.degeneracy(near.x) else near.x)


def _sample(problem: _StandardMixture, rng: np.random.Generator) -> _StandardMixture:
    """Draw weighted rows on which to try the starts, or keep all if that saves little."""
    (m, d), k = problem.data.shape, problem.k
    needed = 1000 + k * max(200, 20 * d)
    # More rows make it easier to tell a small cluster from an overfitted component.
    size = int(np.clip(SAMPLE_COST / (k * (d + 8) ** 2), needed, 3 * needed))
    if m <= 2 * size:
        return problem
    some = importance_sample(Points(problem.data), k, size, rng)
    table = problem.table.sample(some.y, some.weights)
    return _StandardMixture(table, k, problem.variance_floor)


def _require_distinct(y: Array, k: int) -> None:
    """Refuse more components than there are different rows."""
    for rows in y[: 2 * k + 50], y:  # the first few nearly always settle it
        if (count := len(np.unique(rows, axis=0))) >= k:
            return
    raise ValueError(f"k is {k}, but data has only {count} distinct points")


def _as_point(problem: GaussianMixture, start: Start) -> Array:
    """Tell the two forms apart by type: for k = 3 and one column, both are 3 by 3."""
    if isinstance(start, np.ndarray):
        return problem.as_start(start)
    if not isinstance(start, Sequence) or len(start) != 3:
        raise ValueError(
            "start must be (weights, means, covariances), or the x of an earlier fit"
        )
    return problem.pack(*start)
