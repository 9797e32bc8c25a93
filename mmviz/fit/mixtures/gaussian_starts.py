"""Starts for a Gaussian mixture. They are of several kinds, since each misses some maxima."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.solve import solve
from mmviz.fit.clustering.fast_lloyd import FastKMeans
from mmviz.fit.clustering.seeding import kmeans_plus_plus
from mmviz.fit.mixtures.divisions import divide_at_random, drop_and_divide
from mmviz.fit.mixtures.standardized import _StandardMixture
from mmviz.numerics.points import Points
from mmviz.problems.gaussian_mixture import join


def gaussian_starts(
    problem: _StandardMixture, rng: np.random.Generator, smaller: Array | None = None
) -> Iterator[Array]:
    """Yield starts without end. `smaller` is a fit with k - 1 components, if there is one."""
    y, n, k, spread = problem.data, problem.counts, problem.k, problem.table.spread
    indicators = np.eye(k)

    @cache
    def points(own_units: bool) -> Points:
        scaled = y * (spread / spread.max()) if own_units else y
        return Points(np.ascontiguousarray(scaled)).sample(np.arange(len(y)), n)

    def from_groups(w: Array) -> Array:
        x = _fitted(problem, w)
        return _nested(problem, rng) if x is None else x

    def from_kmeans(own_units: bool = False, steps: int = 10) -> Array:
        some = points(own_units)
        seeds = kmeans_plus_plus(some, k, rng)
        run = solve(FastKMeans(some, k), seeds, max_iter=steps, warn=False)
        return from_groups(indicators[some.nearest(run.x)])

    def from_cases() -> Array:
        # k-means gives an outlier a cluster of its own, which collapses. This seldom does.
        centres = y[rng.choice(len(y), k, replace=False, p=n / n.sum())]
        return from_groups(indicators[points(False).nearest(centres)])

    def from_smaller() -> Array:
        if smaller is None:
            return from_kmeans()
        return from_groups(divide_at_random(problem, smaller, rng))

    while True:
        yield from_kmeans()
        yield from_smaller()
        yield _nested(problem, rng)
        yield from_kmeans(own_units=True)
        yield from_cases()
        yield from_smaller()
        yield from_groups(indicators[rng.permutation(len(y)) % k])
        yield from_kmeans(steps=0)  # Lloyd's steps make the starts more alike
        yield from_smaller()
        yield from_cases()


def rearranged_starts(problem: _StandardMixture, x: Array) -> Iterator[Array]:
    """Yield starts that move one component of the fit x to where it is more needed."""
    starts = (_fitted(problem, w) for w in drop_and_divide(problem, x))
    return (start for start in starts if start is not None)


def _fitted(problem: _StandardMixture, w: Array) -> Array | None:
    """Take an M step, in which each covariance borrows one case from the pooled one.

    Return None if a group is empty, or if two are alike, since EM would never separate them.
    """
    y, w = problem.data, problem.counts[:, None] * w
    N = w.sum(axis=0)
    if N.min() < 1e-3:
        return None
    mu = w.T @ y / N[:, None]
    scatters = np.empty((problem.k, y.shape[1], y.shape[1]))
    for j in range(problem.k):
        rows = np.flatnonzero(w[:, j] > 1e-6)
        r = np.sqrt(w[rows, j]) * (y.T.take(rows, axis=1) - mu[j, :, None])
        scatters[j] = r @ r.T
    # One outlier can inflate the pooled covariance, so shrink it to the tightest group's size.
    pooled, sizes = scatters.sum(axis=0), np.trace(scatters, axis1=1, axis2=2) / N
    if (spread_out := sizes[sizes > 1e-20]).size:
        pooled *= spread_out.min() / np.trace(pooled)
    Sigma = (scatters + pooled) / (N + 1)[:, None, None]
    x = join(N / N.sum(), mu, problem.cholesky(Sigma))
    different = {row.tobytes() for row in x[:, 1:].round(6) + 0.0}  # + 0.0 clears -0.0
    return x if len(different) == problem.k else None


def _nested(problem: _StandardMixture, rng: np.random.Generator) -> Array:
    """Centre components of unequal widths, up to that of all the data, on random cases.

    This finds a component that lies inside another, which k-means cannot do.
    """
    y, n, k = problem.data, problem.counts, problem.k
    mu = y[rng.choice(len(y), k, p=n / n.sum())]
    widths = np.geomspace(1, rng.uniform(0.05, 0.5), k)[:, None, None]
    Sigma = widths * ((n * y.T) @ y / n.sum())
    return join(np.full(k, 1 / k), mu, problem.cholesky(Sigma))
