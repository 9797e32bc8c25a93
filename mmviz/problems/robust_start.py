"""Find a start and a noise level for robust regression that outliers cannot spoil."""

import math

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS
from mmviz.numerics.design import Design
from mmviz.numerics.least_squares import weighted_fit
from mmviz.numerics.medians import sampled_median

FINALISTS = 4
SHARPENINGS = 6
RIDGE = 1e-7  # holds still any coefficient that a subset does not determine
BATCH = 1_000_000  # numbers held at a time while subsets are screened


def robust_start(
    design: Design, y: Array, restarts: int | None, rng: np.random.Generator
) -> Array:
    """Return the coordinates of a fit that passes close to most of the cases."""
    n, p = design.Q.shape
    rows, unit = _subsample(design.Q, rng), math.sqrt(n)  # so Q's entries are near 1
    Q, y, X = unit * design.Q[rows], y[rows], design.X[rows]

    exact = _best_exact_fits(Q, y, restarts or _enough_subsets(p), rng)
    # Among many predictors no random subset is clean, but the central cases may be.
    distance = _remoteness(X)
    everyone, central = np.ones(len(y)), distance <= _reach(distance, p)
    fits = np.vstack(
        [exact, _fit_each(Q, y * np.ones((2, 1)), np.array([everyone, central]))]
    )

    # Take a few Geman-McClure steps, each fit with its own shrinking c.
    for _ in range(SHARPENINGS):
        r = y - fits @ Q.T
        fits += _fit_each(Q, r, _closeness(r, _reach(r, p)[:, None]))
    r = y - fits @ Q.T
    votes = _closeness(r, 2 * _reach(r, p).min())
    # A slight tilt reaches a remote clump, so all such cases together get only enough
    # votes to settle a difference that chance could explain.
    remote = distance > (1.5 + 2.5 / math.sqrt(X.shape[1])) * _reach(distance, p)
    score = votes @ ~remote + np.minimum(votes @ remote, 1 + p / 2)
    winner: Array = unit * fits[score.argmax()]
    return winner


def noise_level(design: Design, y: Array, z: Array) -> float:
    """Estimate the standard deviation of the errors of the cases that follow the fit z."""
    Q, (n, p) = design.Q, design.Q.shape
    r = y - Q @ z
    # A fit chosen for its small residuals flatters itself, the more so with few cases.
    cut = 2.5 * 1.4826 * _reach(r, p) * (1 + (5 + p) / max(n - p, 1))
    inside = np.zeros(n, bool)
    for _ in range(2):
        before, inside = inside, np.abs(r) <= cut
        if np.array_equal(before, inside):
            break
        r = r - Q @ weighted_fit(Q, r, inside.astype(float))
        sigma = math.sqrt(r[inside] @ r[inside] / max(inside.sum() - p, 1))
        cut = max(3 * sigma, _reach(r, p))
    return sigma / 0.985  # the standard deviation of a normal law cut off near 3


def resolution(design: Design, y: Array, z: Array) -> float:
    """Return a residual so small that only rounding can have left it."""
    slopes = design.coefficients(z)[int(design.intercept) :]
    offset = abs(sampled_median(y)) + np.abs(sampled_median(design.X)) @ np.abs(slopes)
    deviations = np.abs(y - sampled_median(y))
    spread = (
        sampled_median(deviations[deviations > 0])
        if deviations.any()
        else offset or 1.0
    )
    return float(max(1e-9 * spread, 16 * EPS * offset))


def _subsample(Q: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw enough rows to judge a fit by, and to determine every coefficient."""
    n, p = Q.shape
    size = max(500, 16 * p)
    if n <= size:
        return np.arange(n)
    rows = rng.choice(n, size, replace=False)
    # The draw may miss a rare category. Then add the rows that say most about it.
    seen, directions = np.linalg.eigh(Q[rows].T @ Q[rows] * (n / size))
    say = np.abs(Q @ directions[:, seen < 0.01])
    return np.union1d(rows, say.argpartition(-5, axis=0)[-5:])


def _enough_subsets(p: int) -> int:
    """Expect seven clean subsets if 45% of cases are outliers, as far as time allows."""
    return int(max(20, min(7 / 0.55 ** min(p, 20), 1000, 1e7 / p**3)))


def _best_exact_fits(Q: Array, y: Array, count: int, rng: np.random.Generator) -> Array:
    """Fit random sets of p cases exactly, and keep the fits that best suit the others."""
    n, p = Q.shape
    batch = max(BATCH // (n + p * p), 1)
    kept = np.empty((0, p))
    for done in range(0, count, batch):
        lots = rng.random((min(batch, count - done), n))
        subsets = lots.argpartition(p - 1, axis=1)[:, :p]
        fits = np.vstack(
            [kept, _fit_each(Q[subsets], y[subsets], np.ones(subsets.shape))]
        )
        kept = fits[_reach(y - fits @ Q.T, p).argsort()[:FINALISTS]]
    return kept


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


def _reach(r: Array, p: int) -> Array:
    """Return the median size of the residuals, leaving out p that any fit can make zero."""
    k = (r.shape[-1] + p - 1) // 2
    return np.partition(np.abs(r), k, axis=-1)[..., k]


def _closeness(r: Array, width: Array | float) -> Array:
    """Return 1 - h(r^2) for c = width^2, which is also the square root of a weight."""
    width = np.maximum(width, 1e-140)
    return np.asarray((width / np.hypot(width, r)) ** 2)


def _remoteness(X: Array) -> Array:
    """Measure how far each row is from the middle, in units of each column's spread."""
    deviations = np.abs(X - sampled_median(X))
    spread = sampled_median(deviations)
    return np.asarray(
        np.hypot.reduce(deviations / np.where(spread > 0, spread, np.inf), axis=1)
    )
