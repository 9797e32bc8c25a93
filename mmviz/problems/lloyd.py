"""The k-means objective, with Lloyd's surrogate and with k-POD's."""

from numpy.typing import ArrayLike

from mmviz.core.problem import Array, Problem
from mmviz.numerics.points import ManhattanPoints, Points
from mmviz.problems.families.fixed_labels import FilledIn, FixedLabels

LOSSES = {"l2": Points, "l1": ManhattanPoints}


class KMeans(Problem):
    """The problem of minimizing f(mu) = sum_i min_k d_ik(mu), by Lloyd's algorithm.

    Here d_ik adds up (y_ij - mu_kj)^2 over the observed cells j of row i, and the unknown is
    the k by d array of centres. A centre that loses all its rows moves to the worst-fitted
    row. A coordinate that no row of a cluster observes keeps its value. A step holds all the
    distances in memory, so for large data use `kmeans`, which takes the same steps.

    Parameters
    ----------
    data : array_like
        One row a point. NaN marks a missing cell, which the objective skips.
    k : int
        The number of centres, at most the number of distinct rows.
    loss : {"l2", "l1"}
        Whether to add up squared or absolute differences.
    """

    terminates = True

    def __init__(self, data: ArrayLike | Points, k: int, loss: str = "l2") -> None:
        if not isinstance(loss, str) or loss not in LOSSES:
            raise ValueError(f"loss must be one of {list(LOSSES)}, not {loss!r}")
        if isinstance(data, Points):  # already checked, and k with it
            self.points, self.k = data, k
        else:
            self.points = LOSSES[loss](data, missing=True)
            self.k = self.points.check_k(k)
        self.data, self.loss = self.points.y, self.points.name

    def objective(self, x: Array) -> float:
        """Add up the distance from each row to its nearest centre."""
        d = self.points.distances(x)
        return float(self.points.weights @ d.min(axis=1))

    def surrogate(self, anchor: Array) -> FixedLabels:
        """Assign each row to its nearest centre, and hold it there."""
        d = self.points.distances(anchor)  # d[i, k], over the observed cells of row i
        return FixedLabels(self.points, anchor, labels=d.argmin(axis=1))

    def as_start(self, start: ArrayLike) -> Array:
        """Accept k centres."""
        return self.points.as_centres(start, self.k)


class KPOD(KMeans):
    """The same problem, solved by filling in the missing cells (Chi, Chi and Baraniuk, 2016).

    Rows are assigned by their observed cells, as in Lange (2018). This is for study: with
    ``loss="l2"`` it is slower than `KMeans`, and with ``"l1"`` it can stall far from any
    minimum. A centre with no row stays where it is. The parameters are those of `KMeans`.
    """

    terminates = False

    def surrogate(self, anchor: Array) -> FilledIn:
        """Assign each row to its nearest centre, and fill its gaps from that centre."""
        d = self.points.distances(anchor)
        return FilledIn(self.points, anchor, labels=d.argmin(axis=1))
