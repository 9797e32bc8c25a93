"""Starts for a mixture. They are of several kinds, since each kind misses some optima."""

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import SLACK
from mmviz.core.solve import solve
from mmviz.fit.clustering.seeding import importance_sample, kmeans_plus_plus
from mmviz.numerics.points import Labels, Points
from mmviz.problems.gaussian_mixture import GaussianMixture
from mmviz.problems.lloyd import KMeans
from mmviz.problems.poisson_mixture import PoissonMixture


def poisson_starts(
    problem: PoissonMixture, count: int, rng: np.random.Generator
) -> list[Array]:
    """Pick means far apart: by turns among typical values, and among all those seen."""
    y, n = problem.values, problem.counts
    every = Points(np.sqrt(y))  # on this scale all Poissons have much the same spread
    views = [every.sample(np.arange(len(y)), n), every]
    starts = []
    for i in range(count):
        roots = np.sort(kmeans_plus_plus(views[i % 2], problem.k, rng), axis=0)
        sizes = np.bincount(every.nearest(roots), n, problem.k)
        means = roots**2 + 0.25  # EM could never leave a mean of 0
        starts.append(np.append(sizes[:-1] / sizes.sum(), means))
    return starts


def gaussian_starts(
    problem: GaussianMixture, spread: Array, count: int, rng: np.random.Generator
) -> list[Array]:
    """Make up to `count` distinct starts for data that were divided by `spread`.

    Most come from k-means, in standard units and in the data's own. It cannot see one
    component inside another, and it isolates outliers, so every third start is broad.
    """
    y, k = problem.data, problem.k
    if count == 0:
        return []
    rows = np.arange(len(y))
    views = [
        Points(y * units).sample(rows, problem.counts)
        for units in (1, spread / spread.max())
    ]
    starts: dict[bytes | int, Array] = {}
    for i in range(count):
        if i % 3 == 2:
            starts[i] = _broad(problem, rng)
            continue
        points = views[i % 2]
        centres = kmeans_plus_plus(points, k, rng)
        if i % 6 < 2:  # Lloyd's steps improve a start, but make the starts more alike
            centres = solve(KMeans(points, k), centres, max_iter=10, warn=False).x
        _, first, labels = np.unique(
            points.nearest(centres), return_index=True, return_inverse=True
        )
        if (key := first[labels].tobytes()) not in starts:
            filled = len(first) == k
            starts[key] = _fitted(problem, labels) if filled else _broad(problem, rng)
    return list(starts.values())


def gaussian_sample(
    problem: GaussianMixture, rng: np.random.Generator
) -> GaussianMixture | None:
    """Return a weighted sample on which to screen starts, unless the data are few."""
    m, d = problem.data.shape
    size = 1000 + problem.k * max(200, 20 * d)
    if m <= 2 * size:
        return None
    some = importance_sample(Points(problem.data), problem.k, size, rng)
    sample = GaussianMixture(some.y, problem.k, some.weights)
    sample.resolution = problem.resolution
    return sample


def _fitted(problem: GaussianMixture, labels: Labels) -> Array:
    """Fit each cluster. Its covariance borrows one case's worth from the pooled one."""
    y, n = problem.data, problem.counts
    w = n * (labels == np.arange(problem.k)[:, None])
    sizes = w.sum(axis=1)
    means = w @ y / sizes[:, None]
    r = y - means[labels]
    scatters = np.array([(share * r.T) @ r for share in w])
    pooled = scatters.sum(axis=0) / n.sum()
    covariances = (scatters + pooled) / (sizes + 1)[:, None, None]
    return _pack(problem, sizes, means, covariances)


def _broad(problem: GaussianMixture, rng: np.random.Generator) -> Array:
    """Centre components of unequal widths, up to that of all the data, on random cases."""
    y, n, k = problem.data, problem.counts, problem.k
    means = y[rng.choice(len(y), k, p=n / n.sum())]
    widths = np.geomspace(1, rng.uniform(0.05, 0.5), k)[:, None, None]
    return _pack(problem, np.ones(k), means, widths * ((n * y.T) @ y / n.sum()))


def _pack(problem: GaussianMixture, sizes: Array, means: Array, sigma: Array) -> Array:
    """Build a start from covariances that ties may have left singular."""
    ridge = np.eye(means.shape[1]) * (SLACK * sigma + 100 * problem.resolution**2)
    return problem.pack(sizes, means, sigma + ridge)
