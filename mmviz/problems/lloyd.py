"""The k-means objective, with Lloyd's surrogate and with k-POD's."""

from numpy.typing import ArrayLike

from mmviz.core.problem import Array, Problem
from mmviz.fit.clustering.partition import Partition
from mmviz.numerics.points import ManhattanPoints, Points
from mmviz.problems.families.fixed_labels import FilledIn, FixedLabels

LOSSES = {"l2": Points, "l1": ManhattanPoints}


class KMeans(Problem):
    """The problem of placing k centres near the rows, solved by Lloyd's algorithm.

    The unknown is the k by d array of centres. A centre that loses all its rows moves to
    the worst-fitted row. A coordinate that no row of a cluster observes keeps its value.

    Parameters
    ----------
    data : array_like
        One row a point. NaN marks a missing cell, which the objective skips.
    k : int
        The number of centres, at most the number of distinct rows.
    loss : {"l2", "l1"}
        Whether to add up squared or absolute differences.
    """

    def __init__(self, data: ArrayLike | Points, k: int, loss: str = "l2") -> None:
        if not isinstance(loss, str) or loss not in LOSSES:
            raise ValueError(f"loss must be one of {list(LOSSES)}, not {loss!r}")
        if isinstance(data, Points):  # already checked, and k with it
            self.points, self.k = data, k
        else:
            self.points = LOSSES[loss](data, missing=True)
            self.k = self.points.check_k(k)
        self._latest: Partition | None = None

    def objective(self, x: Array) -> float:
        """Add up the distance from each row to its nearest centre."""
        return self.points.loss(x, self.points.nearest(x))

    def surrogate(self, anchor: Array) -> FixedLabels:
        """Assign each row to its nearest centre, and hold it there."""
        return FixedLabels(self.partition(anchor))

    def partition(self, centres: Array) -> Partition:
        """Find the clusters of these centres, reusing what still holds from the last call."""
        if self._latest is None or self._latest.centres.tobytes() != centres.tobytes():
            self._latest = Partition(self.points, centres, self._latest)
        return self._latest

    def as_start(self, start: ArrayLike) -> Array:
        """Accept k centres."""
        self._latest = None  # so that rounding errors owe nothing to an earlier run
        return self.points.as_centres(start, self.k)


class KPOD(KMeans):
    """The same problem, solved by filling in the missing cells (Chi, Chi and Baraniuk, 2016).

    Rows are assigned by their observed cells, as in Lange (2018). This is for study: with
    ``loss="l2"`` it is slower than `KMeans`, and with ``"l1"`` it can stall far from any
    minimum. A centre with no row stays where it is. The parameters are those of `KMeans`.
    """

    def surrogate(self, anchor: Array) -> FilledIn:
        """Assign each row to its nearest centre, and fill its gaps from that centre."""
        return FilledIn(self.partition(anchor))
