"""Averaged and alternating projections, which seek a point in several sets."""

from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import SLACK, norm
from mmviz.numerics.vectors import weighted_mean
from mmviz.problems.families.distance import DistanceBound
from mmviz.problems.sets import (
    ClosedSet,
    SetLike,
    as_point,
    as_sets,
    as_weights,
    labels_of,
    require_same_labels,
    set_labels,
    squared_distance_to,
)


class AveragedProjections(Problem):
    """The problem of minimizing sum w dist(x, S)^2 over all x.

    The update is the mean of the projections, x <- sum w P(x) / sum w.

    Parameters
    ----------
    sets : sequence of ClosedSet or callable
        The sets S, or the functions that project on them.
    weights : array_like, optional
        A positive w for each set. By default, ones.
    """

    def __init__(
        self, sets: Iterable[SetLike], weights: ArrayLike | None = None
    ) -> None:
        self.sets = as_sets(sets, "sets")
        if not self.sets:
            raise ValueError("sets is empty")
        self.weights = as_weights(weights, "weights", len(self.sets))

    def objective(self, x: Array) -> float:
        """Evaluate f(x) = sum w dist(x, S)^2."""
        pairs = zip(self.weights, self.sets, strict=True)
        return sum(w * squared_distance_to(S, x) for w, S in pairs)

    def surrogate(self, anchor: Array) -> DistanceBound:
        """Replace each set by its point nearest to the anchor."""
        return DistanceBound(anchor, self.sets, self.weights)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a point with as many coordinates as the sets have."""
        return super().as_start(_point_among(self.sets, start))


class AlternatingProjections(Problem):
    """The problem of minimizing dist(x, S2)^2 over the points x of S1.

    The update is x <- P1(P2(x)).

    Parameters
    ----------
    sets : sequence of ClosedSet or callable
        S1 and S2, or the functions that project on them. Any further sets add their
        squared distances to the objective.
    """

    def __init__(self, sets: Iterable[SetLike]) -> None:
        self.sets = as_sets(sets, "sets")
        if len(self.sets) < 2:
            raise ValueError(f"sets must hold at least two sets, not {len(self.sets)}")
        self.home, *self.others = self.sets

    def objective(self, x: Array) -> float:
        """Evaluate f(x) = sum dist(x, S)^2, over all sets but the first."""
        return sum(squared_distance_to(S, x) for S in self.others)

    def surrogate(self, anchor: Array) -> DistanceBound:
        """Replace each other set by its point nearest to the anchor."""
        return ConfinedBound(anchor, self.others, self.home)

    def contains(self, x: Array) -> bool:
        """Say whether x lies in the first set, up to rounding."""
        size = norm(x) + getattr(self.home, "radius", 0.0)
        return norm(x - self.home.nearest(x)) <= SLACK * size

    def repair(self, x: Array) -> Array:
        """Bring a proposal back to the first set."""
        return self.home.nearest(x)

    def as_start(self, start: ArrayLike) -> Array:
        """Project the start on the first set, since descent holds only from there."""
        return self.home.project(_point_among(self.sets, start))


class ConfinedBound(DistanceBound):
    """A distance bound that is minimized over one set only."""

    def __init__(self, anchor: Array, others: list[ClosedSet], home: ClosedSet) -> None:
        super().__init__(anchor, others, [1.0] * len(others))
        self.home = home

    def optimize(self) -> Array:
        """Return P1(P2(anchor)). With more sets, P2 is the mean of their projections."""
        P1 = self.home.nearest
        return P1(weighted_mean(self.projections, self.weights))


def _point_among(sets: Sequence[ClosedSet], start: ArrayLike) -> Array:
    x = as_point(start, "start")
    for each in sets:
        each.require(x.size, "start")
    require_same_labels(set_labels(sets, "sets") | {"start": labels_of(start)})
    return x.reshape(-1) if any(each.dim for each in sets) else x
