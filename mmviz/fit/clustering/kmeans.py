"""Cluster rows around centres, with or without missing cells."""

from dataclasses import dataclass
from typing import Unpack

from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace
from mmviz.fit.clustering.starts import best_run
from mmviz.numerics.points import Labels
from mmviz.problems.lloyd import KMeans


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ClusterTrace(Trace):
    """A run whose `x` is the k by d array of centres.

    Attributes
    ----------
    labels : ndarray of int
        The nearest centre to each row of the data, or -1 for a row with no observed cell.
    """

    labels: Labels


def kmeans(
    data: ArrayLike,
    k: int,
    loss: str = "l2",
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    restarts: int | None = None,
    **options: Unpack[Options],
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
        Add up squared differences, or absolute ones, which outliers sway less.
    start : array_like, optional
        The first centres, k by d. By default they are drawn by greedy k-means++.
    seed : int
        Seeds the random starts.
    restarts : int, optional
        How many starts to try, up to 10,000: by default 30, or only `start` if that is
        given. After the first ten, or the first third, each is a variation on the best fit
        so far. On large data the default is 20, and they are screened on a sample.
    **options
        Passed to `solve`.

    Returns
    -------
    ClusterTrace
        The best run: `x` holds the centres, `value` the loss over observed cells, and
        `labels` the clusters. It need not be the global minimum.

    Examples
    --------
    >>> gap = float("nan")
    >>> fit = kmeans([[0, 1], [2, 1], [8, 5], [gap, 7], [gap, gap]], 2)
    >>> fit.x[fit.labels[:4]].tolist(), fit.value, int(fit.labels[4])
    ([[1.0, 1.0], [1.0, 1.0], [8.0, 6.0], [8.0, 6.0]], 4.0, -1)
    """
    problem = KMeans(data, k, loss)
    points = problem.points

    def run(centres: Array) -> Trace:
        return solve(problem, centres, warn=False, **options)

    trace = best_run(run, points, problem.k, start=start, seed=seed, restarts=restarts)
    labels = points.spread_labels(problem.partition(trace.x).labels)
    return ClusterTrace.of(trace, labels=labels).warn()
