"""Cluster rows around centres, by Lloyd's algorithm or by power k-means."""

import math
from functools import partial

from numpy.typing import ArrayLike

from mmviz.core.settings import MAX_ITER, TOL
from mmviz.fit.clustering.annealing import follow_schedule
from mmviz.fit.clustering.fast_lloyd import FastKMeans
from mmviz.fit.clustering.result import ClusterTrace, clustering
from mmviz.fit.clustering.starts import best_run
from mmviz.fit.restarts import Seed
from mmviz.fit.solver import Solver
from mmviz.numerics.points import Points
from mmviz.problems.power_kmeans import collapse_threshold, schedule


def kmeans(
    data: ArrayLike,
    k: int,
    loss: str = "l2",
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = None,
    progress: bool = False,
    warn: bool = True,
) -> ClusterTrace:
    """Cluster the rows around k centres by Lloyd's algorithm, skipping missing cells.

    With missing cells the objective is that of k-POD (Chi, Chi and Baraniuk, 2016). Each
    step moves a centre straight to the mean, or the median, of its observed values.

    Parameters
    ----------
    data : array_like
        One row a point; NaN marks a missing cell. Columns count in their own units, so
        standardize them first if those differ.
    k : int
        The number of clusters, at most the number of distinct rows. Rows times k may be
        up to 10^10.
    loss : {"l2", "l1"}
        Add up squared differences, or absolute ones, on which outliers have less effect.
    start : array_like, optional
        The first centres, k by d. By default they are drawn by greedy k-means++.
    restarts : int, optional
        How many starts to try: by default 30, or only `start` if that is given. After the
        first ten, or the first third, each is a variation on the best fit so far. With more
        than 8000 + 200 k rows the default is 20, of which six are independent. The starts
        are then run on a sample, and the best few are continued on all the rows.
    seed : int, numpy.random.Generator or None
        The source of the random starts. None gives different ones each time.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. Lloyd's steps end at an exact fixed point, so `tol` has no effect.

    Returns
    -------
    ClusterTrace
        The best run, with its `centres`, the `labels` of the rows, and the loss over
        observed cells as its `value`. It need not be the global minimum.

    Examples
    --------
    >>> gap = float("nan")
    >>> fit = kmeans([[0, 1], [2, 1], [8, 5], [gap, 7], [gap, gap]], 2)
    >>> fit.centres[fit.labels[:4]].tolist(), fit.value, int(fit.labels[4])
    ([[1.0, 1.0], [1.0, 1.0], [8.0, 6.0], [8.0, 6.0]], 4.0, -1)
    >>> fit.centres[fit.predict([[7, gap]])].tolist()
    [[8.0, 6.0]]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = FastKMeans(data, k, loss)
    trace = best_run(partial(solver.solve, problem), problem, start, restarts, seed)
    return solver.report(clustering(trace, problem, data))


def power_kmeans(
    data: ArrayLike,
    k: int,
    s0: float | None = None,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = None,
    progress: bool = False,
    warn: bool = True,
) -> ClusterTrace:
    """Cluster the rows around k centres by annealing a power mean (Xu and Lange, 2019).

    Each step minimizes the surrogate of `PowerClustering` and then lowers s. Lloyd's steps
    finish the run. From a given start it usually ends lower than `kmeans` does, but it takes
    up to a hundred more steps. Where clusters are well apart, restarts of `kmeans` gain more.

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
    start, restarts, seed
        As in `kmeans`. With one seed, the two begin from the same centres.
    tol, max_iter, accelerate, progress, warn
        As in `kmeans`. Only Lloyd's steps, at the end, are ever accelerated.

    Returns
    -------
    ClusterTrace
        The best run, with its `centres`, the `labels` of the rows, and the k-means loss as
        its `value`. ``values[i]`` is the smoothed loss of order ``parameters[i]``.
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    points = Points(data)
    lloyd = FastKMeans(points, points.check_k(k))
    if s0 is None:  # with one centre, every order gives the same objective
        s0 = min(-1.0, 1.5 * collapse_threshold(points)) if lloyd.k > 1 else -math.inf
    run = partial(follow_schedule, schedule(s0)[:-1], lloyd, solver=solver)
    trace = best_run(run, lloyd, start, restarts, seed)
    return solver.report(clustering(trace, lloyd, data))
