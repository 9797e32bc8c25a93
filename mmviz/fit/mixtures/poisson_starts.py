"""Starts for a Poisson mixture. They are of several kinds, since each misses some maxima."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.core.solve import solve
from mmviz.fit.clustering.seeding import kmeans_plus_plus
from mmviz.numerics.densities import log_sum_exp
from mmviz.numerics.points import Points
from mmviz.problems.poisson_mixture import TINY, PoissonMixture

PLACES = 256  # about how many places for a cut are compared at a time


def poisson_starts(
    problem: PoissonMixture, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield starts without end: the best division into intervals, and then random ones."""
    y, n, k = problem.values, problem.counts, problem.k
    yield _intervals(problem, _best_cuts(y, n, k))
    if k > 1:
        yield from _extended(problem)
    every = Points(np.sqrt(y))  # on this scale all Poissons have about the same spread
    typical = every.sample(np.arange(len(y)), n)
    while True:
        for points in typical, every:
            roots = np.sort(kmeans_plus_plus(points, k, rng), axis=0)
            sizes = np.bincount(every.nearest(roots), n, k).astype(float)
            yield _start(sizes, roots[:, 0] ** 2 + 0.25)
        cuts = np.sort(rng.choice(len(y) - 1, k - 1, replace=False)) + 1
        yield _intervals(problem, cuts)


def _extended(problem: PoissonMixture) -> Iterator[Array]:
    """Fit k - 1 components, and add one wherever that raises the likelihood fastest.

    A small weight on the mean t raises it at the rate sum_i n_i p_t(y_i) / p(y_i), less a
    constant. This is called the gradient function, and its peaks are tried.
    """
    y, n, k = problem.values, problem.counts, problem.k
    smaller = PoissonMixture(y, k - 1, n)
    start = _intervals(smaller, _best_cuts(y, n, k - 1))
    x = solve(smaller, start, tol=1e-3, max_iter=12, accelerate="squarem", warn=False).x
    pi, lam = smaller.unpack(x)
    places = np.linspace(0, len(y) - 1, 64)
    t = np.maximum(np.interp(places, np.arange(len(y)), y), 1e-3)[:, None]
    log_p = y * np.log(t) - t - problem.log_factorials
    rate = log_sum_exp(np.log(n) + log_p - log_sum_exp(smaller.log_joint(x)))
    padded = np.r_[-np.inf, rate, -np.inf]
    peaks = np.flatnonzero((rate > padded[:-2]) & (rate >= padded[2:]))
    for peak in peaks[np.argsort(-rate[peaks])[:2]]:
        yield _start(np.append(pi, 0.05), np.append(lam, t[peak]))
    # A few large values can hide the peak that lies in the largest component's upper tail.
    tail = lam[pi.argmax()] + 2 * np.sqrt(lam[pi.argmax()] + 0.5)
    yield _start(np.append(pi, 0.05), np.append(lam, tail))


def _start(sizes: Array, means: Array) -> Array:
    return np.append(sizes[:-1] / sizes.sum(), means)


def _intervals(problem: PoissonMixture, cuts: NDArray[np.intp]) -> Array:
    """Fit a component to each interval of the values. A cut is the index where one begins."""
    y, n, begins = problem.values, problem.counts, np.append(0, cuts)
    sizes = np.add.reduceat(n, begins)
    means = np.add.reduceat(n * y, begins) / sizes
    means[0] = means[0] or 0.05  # EM could never leave a mean of 0
    return _start(sizes, means)


def _best_cuts(y: Array, n: Array, k: int) -> NDArray[np.intp]:
    """Cut the sorted values into the k intervals that give the best complete likelihood.

    Large counts make the responsibilities nearly 0 or 1. The likelihood then has a local
    maximum for many choices of intervals, and random starts seldom find the best one.
    """
    m = len(y)
    if m <= 2 * PLACES:
        return _best_among(np.arange(m + 1), y, n, k)
    # Begin with evenly spaced places and the widest gaps, and then look closer.
    stride = m // max(PLACES // 2, k)
    gaps = np.argsort(np.diff(np.sqrt(y)))[-PLACES // 2 :] + 1
    cuts = _best_among(np.unique(np.r_[0:m:stride, gaps, m]), y, n, k)
    reach = max(PLACES // (2 * k), 4)
    while stride > 1:
        stride = max(2 * stride // reach, 1)
        near = cuts[:, None] + stride * np.arange(-reach, reach + 1)
        cuts = _best_among(np.union1d(near.clip(0, m), [0, m]), y, n, k)
    return cuts


def _best_among(
    places: NDArray[np.intp], y: Array, n: Array, k: int
) -> NDArray[np.intp]:
    """Choose k - 1 cuts among these places, by dynamic programming."""
    size, total = (np.append(0, np.cumsum(a))[places] for a in (n, n * y))
    # The interval from place a to place b holds N[a, b] cases, which add up to S[a, b].
    N, S = (np.maximum(a - a[:, None], TINY) for a in (size, total))
    gain = (N - S) * np.log(N) + S * np.log(
        S
    )  # N log(pi) + S log(lambda), less constants
    gain[np.tri(len(places), dtype=bool)] = -np.inf
    best, choices = gain[0], []
    for _ in range(k - 1):
        extended = best[:, None] + gain
        best = extended.max(axis=0)
        choices.append(extended.argmax(axis=0))
    chosen = [len(places) - 1]
    for choice in reversed(choices):
        chosen.append(choice[chosen[-1]])
    return places[chosen[:0:-1]]
