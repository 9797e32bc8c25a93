"""Distance majorization: a set is no farther from x than any one of its points is."""

from collections.abc import Sequence

from mmviz.core.problem import Array, Surrogate
from mmviz.numerics.vectors import squared_distance, weighted_mean
from mmviz.problems.sets import ClosedSet


class DistanceBound(Surrogate):
    """The bound ``sum w |x - P(a)|^2`` on ``sum w dist(x, S)^2``, at an anchor a.

    Parameters
    ----------
    anchor : ndarray
        The point a.
    sets : sequence of ClosedSet
        The sets S. They need not be convex.
    weights : sequence of float
        A positive w for each set.

    Attributes
    ----------
    projections, gaps : list of ndarray
        The point P(a) of each set, and a - P(a).
    """

    def __init__(
        self, anchor: Array, sets: Sequence[ClosedSet], weights: Sequence[float]
    ) -> None:
        self.anchor, self.weights = anchor, weights
        self.projections = [S.nearest(anchor) for S in sets]
        self.value = self(anchor)

    def __call__(self, x: Array) -> float:
        """Evaluate g(x | anchor) = sum w |x - P(anchor)|^2."""
        pairs = zip(self.weights, self.projections, strict=True)
        return sum((w * squared_distance(x, p) for w, p in pairs), 0.0)

    def optimize(self) -> Array:
        """Return the mean of the projections, sum w P(anchor) / sum w."""
        return weighted_mean(self.projections, self.weights)

    @property
    def gaps(self) -> list[Array]:
        """The vector a - P(a) for each set."""
        return [self.anchor - p for p in self.projections]

    def slope(self) -> Array:
        """Return the gradient at the anchor, 2 sum w [a - P(a)]."""
        pairs = zip(self.weights, self.gaps, strict=True)
        return sum((2 * w * gap for w, gap in pairs), 0 * self.anchor)
