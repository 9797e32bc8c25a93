"""Fit a Gaussian mixture with full covariances, with safe defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import column_name
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, SLACK
from mmviz.core.solve import Options
from mmviz.core.trace import Trace
from mmviz.fit.mixtures.search import RESTARTS, search
from mmviz.fit.mixtures.starts import gaussian_sample, gaussian_starts
from mmviz.fit.restarts import count_starts, generator
from mmviz.numerics.points import Labels, Points
from mmviz.problems.gaussian_mixture import GaussianMixture

Start = Sequence[ArrayLike] | Array


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GaussianMixtureTrace(Trace):
    """A run whose `x` has one row a component, laid out as in `GaussianMixture`.

    Attributes
    ----------
    weights, means, covariances : ndarray
        The fitted components, of shapes (k,), (k, d) and (k, d, d).
    memberships : ndarray, shape (m, k)
        The probability of each component, given each case.
    labels : ndarray of int
        The most probable component of each case.
    """

    weights: Array
    means: Array
    covariances: Array
    memberships: Array
    labels: Labels


def gaussian_mixture(
    data: ArrayLike,
    k: int,
    *,
    start: Start | None = None,
    seed: int = 0,
    restarts: int | None = None,
    **options: Unpack[Options],
) -> GaussianMixtureTrace:
    """Fit k normal components, each with its own covariance, by accelerated EM.

    The likelihood is unbounded, since a component can shrink onto a few cases. The aim
    is the best local maximum at which none has. No floor is put under the variances.

    Parameters
    ----------
    data : array_like, shape (m, d)
        One row a case; a sequence is one column. No column may be constant, or a linear
        combination of the others.
    k : int
        The number of components. They may have up to a million parameters in all.
    start : (weights, means, covariances) or ndarray, optional
        The first parameters in a tuple or list, or the array `x` of an earlier fit. By
        default, most starts come from k-means, and some are broad and overlapping.
    seed : int
        Seeds the random starts.
    restarts : int, optional
        How many starts to try: by default 10, or only `start` if that is given. On large
        data they are screened on a sample.
    **options
        Passed to `solve`.

    Returns
    -------
    GaussianMixtureTrace
        The best run; `value` is the total log-likelihood. The status is ``degenerate``
        only if every start collapsed, as one very remote row can cause; the message names
        it. If k is too large, the best maximum may rest a thin component on a handful of
        cases, so look at `weights`.

    Examples
    --------
    >>> fit = gaussian_mixture([1, 2, 3, 21, 23, 25], 2)
    >>> print(np.sort(fit.means.ravel()).round(2), fit.weights.round(2))
    [ 2. 23.] [0.5 0.5]
    """
    points = Points(data)
    k = points.check_k(k)
    centre, spread, resolution = _standardize(points.y, data)
    problem = GaussianMixture((points.y - centre) / spread, k)
    problem.resolution = resolution
    rng = generator(seed)
    restarts = count_starts(restarts, start, RESTARTS if k > 1 else 1)

    # Fit in standard units, so that extrapolation and stopping ignore the data's own.
    rows, columns = np.nonzero(problem.lower)
    shift = np.append(0, centre)[rows] * (columns == 0)
    units = np.append(1, spread)[rows]
    starts = []
    if start is not None:
        starts.append((_as_point(problem, start) - shift) / units)

    sample = gaussian_sample(problem, rng) if restarts > 1 else None
    starts += gaussian_starts(sample or problem, spread, restarts - len(starts), rng)
    run = search(problem, starts, Options(accelerate="squarem") | options, sample)

    weights, means, covariances = problem.unpack(shift + units * run.x)
    memberships = problem.memberships(run.x)
    return GaussianMixtureTrace.of(
        run,
        lambda iterates: shift + units * iterates,
        values=run.values - len(points) * np.log(spread).sum(),
        weights=weights,
        means=means,
        covariances=covariances,
        memberships=memberships,
        labels=memberships.argmax(axis=1),
    ).warn()


def _as_point(problem: GaussianMixture, start: Start) -> Array:
    """Tell the two forms apart by type: for k = 3 and one column, both are 3 by 3."""
    if isinstance(start, np.ndarray):
        return problem.as_start(start)
    if not isinstance(start, Sequence) or len(start) != 3:
        raise ValueError(
            "start must be (weights, means, covariances), or the x of an earlier fit"
        )
    return problem.pack(*start)


def _standardize(y: Array, table: ArrayLike) -> tuple[Array, Array, Array]:
    """Find each column's mean, spread and relative rounding error. Refuse flat data."""
    m, d = y.shape
    if m <= d:
        raise ValueError(f"data has {m} rows, but a covariance needs at least {d + 1}")
    centre = y.mean(axis=0)
    R = np.linalg.qr(y - centre, mode="r") / np.sqrt(m)
    spread, rounding = np.hypot.reduce(R, axis=0), EPS * np.abs(y).max(axis=0)
    # R[j, j] is the spread left in column j once the earlier ones have explained theirs.
    flat = np.abs(R.diagonal()) <= 1e3 * rounding + SLACK * spread
    if flat.any():
        j = int(flat.argmax())
        what = "a linear combination of the columns before it"
        what = "constant" if spread[j] <= 1e3 * rounding[j] else what
        raise ValueError(f"column {column_name(table, j)} of data is {what}; drop it")
    return centre, spread, rounding / spread
