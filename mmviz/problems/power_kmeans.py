"""Power k-means: follow the minimum of a smooth objective as it hardens into k-means."""

import math
from typing import Unpack

from numpy.typing import ArrayLike

from mmviz.core.inputs import as_number
from mmviz.core.problem import Array, Problem
from mmviz.core.solve import Options, anneal
from mmviz.fit.clustering.kmeans import ClusterTrace
from mmviz.fit.clustering.starts import best_run
from mmviz.numerics.points import Points
from mmviz.problems.lloyd import KMeans
from mmviz.problems.power_clustering import PowerClustering, collapse_threshold
from mmviz.problems.relay import step_limit

GROWTH = 1.05  # of s, at each step


def power_kmeans(
    data: ArrayLike,
    k: int,
    s0: float | None = None,
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    restarts: int | None = None,
    **options: Unpack[Options],
) -> ClusterTrace:
    """Cluster the rows around k centres by annealing a power mean (Xu and Lange, 2019).

    Each step minimizes the surrogate of `PowerClustering` and then lowers s. Lloyd's steps
    finish the run. From a given start it usually ends lower than `kmeans` does, but it takes
    up to a hundred more steps, so where clusters are well apart restarts are the better buy.

    Parameters
    ----------
    data : array_like
        One row a point, with no missing cell. Columns count in their own units.
    k : int
        The number of clusters, at most the number of distinct rows. Rows times k may be
        up to 10^10.
    s0 : float, optional
        The first order, which must be negative. By default it is 1.5 times
        `collapse_threshold`, or -1 if that is lower.
    start, seed, restarts
        As in `kmeans`. With one seed, the two begin from the same centres.
    **options
        Passed to `anneal`.

    Returns
    -------
    ClusterTrace
        The best run: `x` holds the centres, `value` the k-means loss and `labels` the
        clusters. ``values[i]`` is the smoothed loss of order ``parameters[i]``.
    """
    points = Points(data)
    k = points.check_k(k)
    if s0 is None:  # one centre has nothing to smooth
        s0 = min(-1.0, 1.5 * collapse_threshold(points)) if k > 1 else -math.inf
    cap = step_limit(options)
    orders = [*schedule(s0)[:-1][:cap], -math.inf]  # a capped run ends on k-means too

    def run(centres: Array) -> ClusterTrace:
        lloyd = KMeans(points, k)

        def problem_at(s: float) -> Problem:
            return lloyd if s == -math.inf else PowerClustering(points, k, s)

        trace = anneal(problem_at, orders, centres, falling=True, warn=False, **options)
        return ClusterTrace.of(trace, labels=lloyd.partition(trace.x).labels)

    return best_run(run, points, k, start=start, seed=seed, restarts=restarts).warn()


def schedule(s0: float) -> list[float]:
    """List the orders: from s0 to -100 (or to 10 s0, if lower), and then -inf."""
    s, orders = as_number(s0, "s0"), []
    if s > -1e-6:
        raise ValueError(f"s0 must be negative, and at most -1e-06, not {s:g}")
    last = min(-100, 10 * s)
    while s > last:
        orders.append(s)
        s *= GROWTH
    return [*orders, -math.inf]
