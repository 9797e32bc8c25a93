"""Draw starting centres, and samples on which to try them."""

import math

import numpy as np

from mmviz.core.problem import Array
from mmviz.fit.clustering.margins import assign
from mmviz.numerics.points import Labels, Points

NEAR = 1e-7  # of candidates this close in loss the first is kept, whatever the rounding


def kmeans_plus_plus(points: Points, k: int, rng: np.random.Generator) -> Array:
    """Pick k rows that lie far apart, by greedy k-means++ (Arthur and Vassilvitskii, 2007).

    Their missing cells are filled with typical values.
    """
    centres = np.empty((k, points.y.shape[1]))
    centres[:1] = points.filled(points.origin, _draw(points.weights, 1, rng))
    gaps = points.distances(centres[:1])[:, 0]
    trials = 2 + int(math.log(k))
    for j in range(1, k):
        centres[j], gaps = _next_centre(points, gaps, trials, rng, points.origin)
    return centres


def move_one(
    points: Points, centres: Array, rng: np.random.Generator, trials: int = 4
) -> Array:
    """Take a centre whose removal would cost little, and move it to where the fit is poor.

    The place is the best of `trials` rows. Lloyd's steps cannot make such a move: they never
    carry a centre across another cluster.
    """
    spare, _, gaps = _spare_centre(points, centres, rng)
    moved = centres.copy()
    moved[spare] = _next_centre(points, gaps, trials, rng, _any_values(points, rng))[0]
    return moved


def split_one(points: Points, centres: Array, rng: np.random.Generator) -> Array:
    """Take a centre whose removal would cost little, and use it to split a large cluster.

    With many columns this does better than `move_one`: a centre that is put on a row is then
    so far from all other rows that it attracts none.
    """
    spare, labels, gaps = _spare_centre(points, centres, rng)
    losses = np.bincount(labels, points.weights * gaps, len(centres))
    losses[spare] = 0
    if not losses.any():
        return centres
    k = np.argmax(losses * rng.uniform(0.6, 1, len(centres)))  # one of the largest
    rows = np.flatnonzero(labels == k)
    r, weights = points.residuals(centres[k], rows), points.weights[rows]
    axis = r[_draw(weights * gaps[rows], 1, rng)[0]]
    for _ in range(4):  # the power method, for the cluster's first principal axis
        axis = (weights * (r @ (axis / abs(axis).max()))) @ r
    axis /= abs(axis).max()
    # The two halves have their centres at about the mean absolute deviation along it.
    offset = axis * np.average(abs(r @ axis), weights=weights) / (axis @ axis)
    moved = centres.copy()
    moved[k], moved[spare] = centres[k] - offset, centres[k] + offset
    return moved


def perturb(points: Points, centres: Array, rng: np.random.Generator) -> Array:
    """Move each centre halfway to one of its rows, drawn at random.

    Many local minima differ only in a few rows on the borders of clusters. Where the row
    has a missing cell, the centre takes that coordinate from any other row.
    """
    rows = rng.permutation(len(points))
    clusters, first = np.unique(points.nearest(centres, rows), return_index=True)
    moved, chosen = centres.copy(), rows[first]
    moved[clusters] += points.residuals(centres[clusters], chosen) / 2
    if points.observed is not None:
        others = _any_values(points, rng)
        moved[clusters] = np.where(points.observed[chosen], moved[clusters], others)
    return moved


def importance_sample(
    points: Points, k: int, size: int, rng: np.random.Generator
) -> Points:
    """Draw about `size` rows, weighted so that their loss estimates that of all.

    A uniform sample misses the few remote rows that can decide where a centre belongs. So
    half of the chance goes to the rows that a rough clustering fits badly.
    """
    n = len(points)
    pilot = points.sample(rng.choice(n, size, replace=False), np.ones(size))
    rough = kmeans_plus_plus(pilot, k, rng)
    misfits = points.misfits(rough, assign(points, rough)[0])
    chances = np.minimum(1, size / 2 * (1 / n + misfits / (misfits.sum() or 1.0)))
    rows = np.flatnonzero(rng.random(n) < chances)
    return points.sample(rows, 1 / chances[rows])


def _spare_centre(
    points: Points, centres: Array, rng: np.random.Generator
) -> tuple[int, Labels, Array]:
    """Choose a centre whose removal would raise the loss little, with some randomness.

    Return it, each row's nearest centre, and the distance to that centre.
    """
    n, k = len(points), len(centres)
    labels, gaps, costs = np.empty(n, np.intp), np.empty(n), np.zeros(k)
    for rows in points.blocks(k):
        x = points.distances(centres, rows)
        labels[rows], gaps[rows] = x.argmin(axis=1), x.min(axis=1)
        x[np.arange(len(x)), labels[rows]] = np.inf
        rise = x.min(axis=1) - gaps[rows]  # in a row's loss, if its centre is removed
        costs += np.bincount(labels[rows], points.weights[rows] * rise, k)
    return int(np.argmin(costs * np.sqrt(rng.exponential(size=k)))), labels, gaps


def _next_centre(
    points: Points, gaps: Array, trials: int, rng: np.random.Generator, fill: Array
) -> tuple[Array, Array]:
    """Draw rows in proportion to `gaps`, their distances to the nearest centre.

    Return the one that lowers the loss most as a new centre, and the gaps that it leaves.
    Its missing cells are taken from `fill`.
    """
    candidates = points.filled(fill, _draw(points.weights * gaps, trials, rng))
    left = np.minimum(points.distances(candidates).T, gaps)
    losses = left @ points.weights
    winner = (losses <= (1 + NEAR) * losses.min()).argmax()
    return candidates[winner], left[winner]


def _draw(odds: Array, count: int, rng: np.random.Generator) -> Labels:
    cumulative = odds.cumsum()
    rows: Labels = cumulative[:-1].searchsorted(
        cumulative[-1] * rng.random(count), "right"
    )
    return rows


def _any_values(points: Points, rng: np.random.Generator) -> Array:
    """Draw a value for each column, to fill the missing cells of a row that becomes a centre."""
    if points.observed is None:
        return points.origin
    d = len(points.origin)
    values = points.y[rng.integers(len(points), size=d), np.arange(d)]
    return np.where(np.isnan(values), points.origin, values)
