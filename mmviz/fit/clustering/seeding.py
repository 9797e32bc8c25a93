"""Draw starting centres, and samples on which to try them."""

import math

import numpy as np

from mmviz.core.problem import Array
from mmviz.fit.clustering.margins import assign
from mmviz.numerics.points import Points

TIE = 1e-7  # losses this close count as equal, so that rounding never makes a choice


def kmeans_plus_plus(points: Points, k: int, rng: np.random.Generator) -> Array:
    """Pick k rows that lie far apart, by greedy k-means++ (Arthur and Vassilvitskii, 2007).

    Their missing cells are filled with typical values.
    """
    centres = np.empty((k, points.y.shape[1]))
    centres[:1] = _draw(points, points.weights, 1, rng)
    gaps = points.distances(centres[:1])[:, 0]
    for j in range(1, k):
        centres[j], gaps = _newcomer(points, gaps, 2 + int(math.log(k)), rng)
    return centres


def move_one(points: Points, centres: Array, rng: np.random.Generator) -> Array:
    """Move a centre that would be little missed to where the fit is poor.

    Lloyd's steps cannot do this: they never carry a centre across another cluster.
    """
    k = len(centres)
    gaps, worth = np.empty(len(points)), np.zeros(k)
    for rows in points.blocks(k):
        x = points.distances(centres, rows)
        labels, gaps[rows] = x.argmin(axis=1), x.min(axis=1)
        x[np.arange(len(x)), labels] = np.inf
        regret = x.min(axis=1) - gaps[rows]  # what a row loses if its centre goes
        worth += np.bincount(labels, points.weights[rows] * regret, k)
    moved = centres.copy()
    spare = np.argmin(worth * np.sqrt(rng.exponential(size=k)))  # not always the same
    moved[spare] = _newcomer(points, gaps, 4, rng)[0]
    return moved


def shake(points: Points, centres: Array, rng: np.random.Generator) -> Array:
    """Move each centre halfway to one of its rows, drawn at random.

    Many local minima differ only in a few rows on the borders of clusters.
    """
    rows = rng.permutation(len(points))
    clusters, first = np.unique(points.nearest(centres, rows), return_index=True)
    shaken = centres.copy()
    shaken[clusters] += points.residuals(centres[clusters], rows[first]) / 2
    return shaken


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


def _newcomer(
    points: Points, gaps: Array, trials: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw rows in proportion to their gaps from the centres, and keep the most useful.

    Return it, and the gaps that are left once it is a centre.
    """
    candidates = _draw(points, points.weights * gaps, trials, rng)
    left = np.minimum(points.distances(candidates).T, gaps)
    losses = left @ points.weights
    winner = (losses <= (1 + TIE) * losses.min()).argmax()
    return candidates[winner], left[winner]


def _draw(points: Points, odds: Array, count: int, rng: np.random.Generator) -> Array:
    ladder = odds.cumsum()
    rows = ladder[:-1].searchsorted(ladder[-1] * rng.random(count), "right")
    return points.filled(points.origin, rows)
