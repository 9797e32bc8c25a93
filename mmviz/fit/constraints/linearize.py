"""Describe the constraints of a feasibility problem near a point, as linear inequalities.

A box, a hyperplane and a half-space are such inequalities already. Any other set is
replaced by half-spaces that touch it, called cuts. A convex set lies inside all its cuts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.rounding import SLACK, norm
from mmviz.numerics.gram import Matrix, stacked
from mmviz.numerics.inequalities import Inequalities
from mmviz.problems.maps import LinearMap, SmoothMap
from mmviz.problems.sets import Ball, Box, ClosedSet, HalfSpace, Hyperplane

POLYHEDRA = (Box, HalfSpace, Hyperplane)
MAX_PROBES = 100  # coordinates in which a set is tested for a flat face, at one point
HARD = 1e8  # the weight that stands in for an infinite one


class Cut(NamedTuple):
    """The half-space normal'(y - point) <= 0, with a normal of length 1."""

    normal: Array
    point: Array


class View(NamedTuple):
    """One set, with the point y that should lie in it: x or h(x).

    `J` is the Jacobian of y, or None if y is x. `error` is the error allowed in each
    coordinate of y.
    """

    S: ClosedSet
    weight: float
    y: Array
    J: Matrix | None
    error: Array

    def gap(self) -> Array:
        """Return y - P(y)."""
        return self.y - self.S.nearest(self.y)

    def tolerance(self) -> Array | float:
        """Return how far y may be outside: in each coordinate of a box, or else in all."""
        if type(self.S) is Box:
            return self.error
        if isinstance(self.S, HalfSpace | Hyperplane):
            return float(np.abs(self.S.normal) @ self.error)
        return norm(self.error) + SLACK * getattr(self.S, "radius", 0.0)

    def violation(self) -> Array | float:
        """Return how far y is outside, in the form of `tolerance`."""
        return np.abs(self.gap()) if type(self.S) is Box else norm(self.gap())

    def holds(self) -> bool:
        """Say whether y lies in the set."""
        return bool(np.all(self.violation() <= self.tolerance()))

    def new_cuts(self) -> list[Cut]:
        """Return half-spaces that touch the set near y, if they are of any use."""
        S = self.S
        if type(S) is Ball and (rho := norm(self.y - S.centre)) > S.radius / 2:
            normal = (self.y - S.centre) / rho
            return [Cut(normal, S.centre + S.radius * normal)]
        if type(S) in POLYHEDRA or self.holds():
            return []
        # A short gap gives its direction to few digits, so project from farther out.
        gap, size = self.gap(), float(self.tolerance()) / SLACK
        far = self.y + gap * (size / norm(gap)) ** 0.5 / 100
        point = S.nearest(far)
        cuts = [Cut((far - point) / norm(far - point), point)]
        # That normal is dominated by the coordinates in large units. If the set bounds a
        # coordinate by itself, as a box does, then that bound is a better cut.
        gap = np.ravel(far - point)
        for i in np.argsort(-np.abs(gap))[: min(np.count_nonzero(gap), MAX_PROBES)]:
            axis = np.sign(gap[i]) * np.eye(1, gap.size, i).reshape(far.shape)
            if not np.array_equal(S.nearest(point + abs(gap[i]) * axis), point):
                break
            cuts.append(Cut(axis, point))
        return cuts

    def rows(
        self, normals: Array | None, low: ArrayLike, high: ArrayLike, weight: float
    ) -> "Rows":
        """Express low <= normals (change in y) <= high in terms of the change in x."""
        G = (
            self.J
            if normals is None
            else normals
            if self.J is None
            else normals @ self.J
        )
        size = self.y.size if normals is None else len(normals)
        values = np.empty((4, size))
        values[0], values[1], values[2], values[3] = low, high, weight, self.tolerance()
        return Rows(G, values)


class Rows(NamedTuple):
    """Some inequalities: a matrix, or None for the identity, and the four vectors."""

    G: Matrix | None
    values: Array


@dataclass(frozen=True)
class Constraints:
    """The requirements that x lie in the domain sets, and h(x) in the range sets.

    An infinite weight marks a set in which every iterate lies.
    """

    domain_sets: Sequence[ClosedSet]
    v: Sequence[float]
    h: LinearMap | SmoothMap | None = None
    range_sets: Sequence[ClosedSet] = ()
    w: Sequence[float] = ()

    @property
    def sets(self) -> list[ClosedSet]:
        """All the sets, those of the domain first."""
        return [*self.domain_sets, *self.range_sets]

    @property
    def linear(self) -> bool:
        """Whether h is linear or absent."""
        return not isinstance(self.h, SmoothMap)

    @property
    def polyhedral(self) -> bool:
        """Whether the linear inequalities are the constraints themselves."""
        return self.linear and all(type(S) in POLYHEDRA for S in self.sets)

    @property
    def curvature_is_known(self) -> bool:
        """Whether `newton_model` applies."""
        return all(
            type(S) in POLYHEDRA or (type(S) is Ball and weight < np.inf)
            for S, weight in zip(self.sets, [*self.v, *self.w], strict=True)
        )

    def views(self, x: Array, error: Array) -> Iterator[View]:
        """Yield each set with its point, given the error allowed in each unknown."""
        for C, v in zip(self.domain_sets, self.v, strict=True):
            yield View(C, HARD if v == np.inf else v, x, None, error)
        if self.h is not None:
            y, J = self.h(x), self.h.jacobian(x)
            error = abs(J) @ error + SLACK * np.abs(y)
            for Q, w in zip(self.range_sets, self.w, strict=True):
                yield View(Q, w, y, J, error)

    def distances(self, x: Array) -> Array:
        """Return the distance to each set."""
        y = x if self.h is None else self.h(x)
        points = [x] * len(self.domain_sets) + [y] * len(self.range_sets)
        pairs = zip(self.sets, points, strict=True)
        return np.array([norm(point - S.nearest(point)) for S, point in pairs])


def newton_model(views: Sequence[View], unknowns: int) -> Inequalities:
    """Return inequalities whose squared violations have the derivatives of the objective.

    At distance rho from the centre of a ball, in the direction n, half the squared
    distance has the Hessian k I + (1 - k) nn', where k = 1 - radius / rho.
    """
    parts = []
    for view in views:
        if not isinstance(view.S, Ball):
            parts.append(_polyhedron(view))
            continue
        offset = view.y - view.S.centre
        rho, radius = norm(offset), view.S.radius
        k = max(1 - radius / rho, 0.0) if rho else 0.0
        normal, high = offset.reshape(1, -1) / (rho or 1.0), (radius - rho) / (1 - k)
        parts.append(view.rows(normal, -np.inf, high, view.weight * (1 - k)))
        if k > 0:
            parts.append(view.rows(None, 0.0, 0.0, view.weight * k))
    return _assemble(parts, unknowns)


def outer_model(
    views: Sequence[View], cuts: Sequence[Sequence[Cut]], unknowns: int
) -> Inequalities:
    """Return the inequalities of the polyhedra, and the cuts of the other sets."""
    parts = []
    for view, own in zip(views, cuts, strict=True):
        if type(view.S) in POLYHEDRA:
            parts.append(_polyhedron(view))
        elif own:
            normals, points = (np.vstack(part) for part in zip(*own, strict=True))
            high = np.vecdot(normals, points - view.y)
            parts.append(view.rows(normals, -np.inf, high, view.weight))
        if type(view.S) is Ball:  # its bounding box keeps a step from going far away
            offset, radius = view.S.centre - view.y, view.S.radius
            parts.append(view.rows(None, offset - radius, offset + radius, view.weight))
    return _assemble(parts, unknowns)


def _polyhedron(view: View) -> Rows:
    S, y = view.S, view.y
    if isinstance(S, Box):
        return view.rows(None, S.low - y, S.high - y, view.weight)
    assert isinstance(S, HalfSpace | Hyperplane)
    high = S.offset - S.normal @ y
    low = high if isinstance(S, Hyperplane) else -np.inf
    return view.rows(S.normal[None], low, high, view.weight)


def _assemble(parts: list[Rows], unknowns: int) -> Inequalities:
    parts = sorted(parts, key=lambda part: part.G is None)
    blocks = [part.G for part in parts if part.G is not None]
    G = stacked(blocks or [np.zeros((0, unknowns))])
    return Inequalities(G, *np.hstack([part.values for part in parts]))
