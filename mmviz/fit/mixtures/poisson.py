"""Fit a mixture of Poisson distributions, with safe defaults."""

from dataclasses import dataclass
from typing import Unpack

from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.solve import Options
from mmviz.core.trace import Trace
from mmviz.fit.mixtures.search import RESTARTS, search
from mmviz.fit.mixtures.starts import poisson_starts
from mmviz.fit.restarts import count_starts, generator
from mmviz.problems.poisson_mixture import PoissonMixture


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PoissonMixtureTrace(Trace):
    """A run whose `x` holds every weight but the last, and then the means.

    Attributes
    ----------
    weights, means : ndarray
        Of all k components, in the order of `x`.
    """

    weights: Array
    means: Array


def poisson_mixture(
    values: ArrayLike,
    k: int,
    counts: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    restarts: int | None = None,
    **options: Unpack[Options],
) -> PoissonMixtureTrace:
    """Fit k Poisson components by accelerated EM (Hasselblad, 1969).

    Parameters
    ----------
    values, k, counts
        Whole numbers, the number of components, and how often each value was seen, as in
        `PoissonMixture`. If the data support fewer than k, some of the means coincide.
    start : array_like, optional
        The first k - 1 weights, and then the k means.
    seed : int
        Seeds the random starts.
    restarts : int, optional
        How many starts to try: by default 10, or only `start` if that is given.
    **options
        Passed to `solve`.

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
    problem = PoissonMixture(values, k, counts)
    rng = generator(seed)
    restarts = count_starts(restarts, start, RESTARTS if problem.k > 1 else 1)
    starts = [] if start is None else [problem.as_start(start)]
    starts += poisson_starts(problem, restarts - len(starts), rng)
    # Overlapping components give several slow directions, which momentum handles best.
    trace = search(problem, starts, Options(accelerate="nesterov") | options)
    weights, means = problem.unpack(trace.x.copy())
    return PoissonMixtureTrace.of(trace, weights=weights, means=means).warn()
