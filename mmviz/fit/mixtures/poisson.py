"""Fit a mixture of Poisson distributions, with safe defaults."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.fit.mixtures.poisson_starts import poisson_starts
from mmviz.fit.mixtures.result import MixtureTrace
from mmviz.fit.mixtures.search import Effort, search
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.problems.poisson_mixture import TINY, PoissonMixture, as_whole_numbers

EFFORT = Effort(least=10, most=10, first_steps=8, promoted=3, more_steps=30)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PoissonMixtureTrace(MixtureTrace):
    """A fitted Poisson mixture, whose `x` holds every weight but the last, and the means.

    Attributes
    ----------
    weights, means : ndarray
        Of all k components, in the order of `x`.
    n_parameters : int
        The number of free parameters, 2 k - 1.
    """

    def _log_joint(self, data: ArrayLike) -> Array:
        y = as_whole_numbers(data, "data")[:, None]
        pi, lam = np.maximum([self.weights, self.means], TINY)
        return np.asarray(np.log(pi) + y * np.log(lam) - lam)


def poisson_mixture(
    values: ArrayLike,
    k: int,
    counts: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "nesterov",
    progress: bool = False,
    warn: bool = True,
) -> PoissonMixtureTrace:
    """Fit k Poisson components by accelerated EM (Hasselblad, 1969).

    Parameters
    ----------
    values, k, counts
        Whole numbers, the number of components, and how often each value was seen, as in
        `PoissonMixture`. If the data support fewer than k, some of the means coincide.
    start : array_like, optional
        The first k - 1 weights, and then the k means.
    restarts : int, optional
        How many starts to try: by default 10, or only `start` if that is given. Each gets
        a short run, and the best is run to the end. The first is the best division of the
        values into k intervals, and the next few add a component to a fit with k - 1.
    seed : int, numpy.random.Generator or None
        Seeds the random starts.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. Overlapping components give EM several slow directions, which
        Nesterov's momentum handles best.

    Returns
    -------
    PoissonMixtureTrace
        The best run. `value` is the total log-likelihood, log y! included. It need not be
        the global maximum.

    Examples
    --------
    >>> fit = poisson_mixture(range(10), 2, [162, 267, 271, 185, 111, 61, 27, 8, 3, 1])
    >>> print(f"{fit.value:.4f}", f"{fit.means.min():.4f} {fit.means.max():.4f}")
    -1989.9459 1.2561 2.6634
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = PoissonMixture(values, k, counts)
    count = count_starts(restarts, start, EFFORT.most if problem.k > 1 else 1)
    given = None if start is None else problem.as_start(start)
    starts = take_starts(given, poisson_starts(problem, generator(seed)), count)
    run = search(problem, starts, solver, replace(EFFORT, least=count, most=count))
    weights, means = problem.unpack(run.x.copy())
    result = PoissonMixtureTrace.of(
        run,
        weights=weights,
        means=means,
        n_parameters=run.x.size,
        _cases=float(problem.counts.sum()),
    )
    return solver.report(result)
