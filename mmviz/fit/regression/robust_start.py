"""Find a start for robust regression that outliers cannot spoil.

The search follows Rousseeuw (1984): fit many small random subsets exactly, and rank the
fits by their median absolute residual. All fits are coordinates in the design's basis Q.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.numerics.design import Design
from mmviz.numerics.least_squares import weighted_fit
from mmviz.numerics.medians import nonzero_sizes, sampled_median

FINALISTS = 4  # exact fits that are refined
REFINEMENTS = 6  # reweighting steps for each candidate
RIDGE = 1e-7  # keeps at zero any coefficient that a subset does not determine
BATCH = 1_000_000  # numbers held at a time while subsets are screened


def robust_start(design: Design, y: Array, rng: np.random.Generator) -> Array:
    """Return a fit that passes close to most of the cases."""
    n, p = design.Q.shape
    rows, unit = _subsample(design.Q, rng), math.sqrt(n)  # so Q's entries are near 1
    Q, y, X = unit * design.Q[rows], y[rows], design.X[rows]
    exact = best_exact_fits(Q, y, lambda r: median_residual(r, p), rng)

    # Among many predictors no random subset is free of outliers, so add least squares:
    # on all cases, on the central half, and on winsorized y without the remote cases.
    distance, remote = _distance_from_centre(X), remote_rows(X, design.Q[rows])
    central = distance <= median_residual(distance, p)
    middle = sampled_median(y)
    limit = 10 * np.nan_to_num(sampled_median(y - middle, nonzero_sizes))
    responses = np.array([y, y, y.clip(middle - limit, middle + limit)])
    subsets = np.array([np.ones(len(y)), central, ~remote])
    fits = np.vstack([exact, _fit_each(Q, responses, subsets)])

    # Take a few Geman-McClure steps, with each fit's own median residual as sqrt(c).
    for _ in range(REFINEMENTS):
        r = y - fits @ Q.T
        fits += _fit_each(Q, r, closeness(r, median_residual(r, p)[:, None]))
    r = y - fits @ Q.T
    votes = closeness(r, 2 * median_residual(r, p).min())
    # A small change of slope reaches a remote cluster. So the remote cases together count
    # only enough to settle a difference that chance could explain.
    score = votes @ ~remote + np.minimum(votes @ remote, 1 + p / 2)
    winner: Array = unit * fits[score.argmax()]
    return winner


def random_starts(
    Q: Array, y: Array, z: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield z, and then z changed as little as possible to fit p random cases exactly."""
    yield z
    while True:
        rows = rng.choice(len(y), len(z), replace=False)
        yield z + np.linalg.lstsq(Q[rows], y[rows] - Q[rows] @ z)[0]


def best_exact_fits(
    Q: Array, y: Array, loss: Callable[[Array], Array], rng: np.random.Generator
) -> Array:
    """Fit random sets of p cases exactly, and return the best few, the very best first.

    `loss` scores each row of a table of residuals.
    """
    n, p = Q.shape
    # Expect seven subsets without outliers if 45% of cases are outliers, as time allows.
    count = int(max(20, min(7 / 0.55 ** min(p, 20), 1000, 1e7 / p**3)))
    batch = max(BATCH // (n + p * p), 1)
    kept = np.empty((0, p))
    for done in range(0, count, batch):
        lots = rng.random((min(batch, count - done), n))
        subsets = lots.argpartition(p - 1, axis=1)[:, :p]
        fits = np.vstack(
            [kept, _fit_each(Q[subsets], y[subsets], np.ones(subsets.shape))]
        )
        kept = fits[loss(y - fits @ Q.T).argsort()[:FINALISTS]]
    return kept


def median_residual(r: Array, p: int) -> Array:
    """Return the median size of the residuals, leaving out p that any fit can make zero."""
    k = (r.shape[-1] + p - 1) // 2
    return np.partition(np.abs(r), k, axis=-1)[..., k]


def closeness(r: Array, width: Array | float) -> Array:
    """Return 1 - h(r^2) for c = width^2, which is the square root of the relative weight."""
    width = np.maximum(width, 1e-140)
    with np.errstate(over="ignore"):  # an infinite ratio gives 0, which is right
        return np.asarray(1 / (1 + (r / width) ** 2))


def remote_rows(X: Array, Q: Array) -> NDArray[np.bool_]:
    """Mark the leverage points: the rows whose predictors lie far from the others."""
    distance = _distance_from_centre(X)
    limit = (1.5 + 2.5 / math.sqrt(X.shape[1])) * median_residual(distance, Q.shape[1])
    # A row of Q is longer than 1 only if the design found an extreme value in it.
    return np.asarray((distance > limit) | (np.abs(Q).max(axis=1) > 2))


def _distance_from_centre(X: Array) -> Array:
    """Measure each row's distance from the median, in median absolute deviations."""
    deviations = np.abs(X - sampled_median(X))
    spread = sampled_median(deviations)
    return np.asarray(
        np.hypot.reduce(deviations / np.where(spread > 0, spread, np.inf), axis=1)
    )


def _subsample(Q: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw enough rows to judge a fit by, and to determine every coefficient."""
    n, p = Q.shape
    size = max(500, 16 * p)
    if n <= size:
        return np.arange(n)
    rows = rng.choice(n, size, replace=False)
    # The draw may miss a direction, such as a rare category. Add the rows largest in it.
    usual = Q[rows][np.abs(Q[rows]).max(axis=1) <= 2]
    seen, directions = np.linalg.eigh(usual.T @ usual * (n / size))
    sizes = np.abs(Q @ directions[:, seen < 0.01])
    return np.union1d(rows, sizes.argpartition(-5, axis=0)[-5:])


def _fit_each(Q: Array, y: Array, roots: Array) -> Array:
    """Make one weighted fit for each row of y, given the square roots of its weights."""
    (count, n), p = y.shape, Q.shape[-1]
    if Q.ndim == 2 and y.size * p > BATCH / 10:  # stacking pays only for small fits
        pairs = zip(y, roots**2, strict=True)
        return np.array([weighted_fit(Q, row, weights) for row, weights in pairs])
    stack = np.zeros((count, n + p, p + 1))
    stack[:, :n, :p], stack[:, :n, p] = Q, y
    stack[:, :n] *= roots[:, :, None]
    stack[:, n:, :p] = RIDGE * np.eye(p)
    R = np.asarray(np.linalg.qr(stack, mode="r"))
    return np.asarray(np.linalg.solve(R[:, :p, :p], R[:, :p, p:])[..., 0], float)
