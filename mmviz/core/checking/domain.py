"""Where to look, and how to move about there without leaving. Points here are flat."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mmviz.core.describe import spell
from mmviz.core.layout import Point
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import EPS

MAX_SIZE = 2000


def mix(p: Array, q: Array, t: float) -> Array:
    """Return the point a fraction t of the way from p to q."""
    return q if t == 1 else p + t * (q - p)


class Domain(ABC):
    """A convex set, cut down to the points that the problem accepts.

    Attributes
    ----------
    samples : ndarray
        Points of the set, one a row.
    ends : (ndarray, ndarray)
        The least and the greatest value of each coordinate.
    unit : ndarray
        The width of each coordinate. Directions and distances are in these units.
    centre, radius
        A ball that lies inside the set.
    thin : bool
        Whether the problem rejects the points between samples, as on a sphere.
    """

    samples: Array
    ends: tuple[Array, Array]
    unit: Array
    centre: Array
    radius: float
    thin = False

    def __init__(
        self, problem: Problem, shape: tuple[int, ...], rng: np.random.Generator
    ) -> None:
        self.problem, self.shape, self.rng = problem, shape, rng
        self.size = math.prod(shape)
        if self.size > MAX_SIZE:
            raise ValueError(
                f"check takes up to {MAX_SIZE} variables, not {self.size}; "
                "try the same formulas on a smaller instance"
            )

    @abstractmethod
    def step(self, direction: Array) -> Array:
        """Turn a direction into a move that is parallel to the set."""

    @abstractmethod
    def chord(self, near: Array, direction: Array) -> tuple[Array, Array, float]:
        """Return the ends of a segment in the set, and its place nearest to a point."""

    def shaped(self, x: Array) -> Array:
        """Copy a point into the shape that the problem expects."""
        point: Array = x.reshape(self.shape).copy()[()]
        return point

    def given(self, x: Array) -> Point:
        """Copy a point into the form in which the user writes it."""
        return self.problem.layout.unpack(self.shaped(x))

    @cached_property
    def labels(self) -> list[str]:
        """The name of each coordinate."""
        return self.problem.layout.labels(self.shape)

    @cached_property
    def one_signed(self) -> NDArray[np.bool_]:
        """Whether each coordinate keeps to one side of zero."""
        return np.asarray(self.ends[0] * self.ends[1] >= 0)

    def spans(self, x: Array, margin: float) -> bool:
        """Say whether x is between the ends, once they are moved apart by a margin."""
        low, high = self.ends
        return bool(np.all(np.abs(x - x.clip(low, high)) <= margin * self.unit))

    def zoom(self, x: Array) -> float:
        """Return the share of the domain that is on the scale of x. Zero has no scale."""
        share = 10 * float(np.max(np.abs(x) / self.unit))
        return share if 1e-6 < share < 1 else 1.0

    def relative(self, x: Array, move: Array) -> float:
        """Measure the largest entry of a move from x, against the size of that entry of x."""
        size = np.abs(x).clip(0.01 * self.zoom(x) * self.unit, self.unit)
        return float(np.max((np.abs(move) - 8 * EPS * np.abs(x)) / size))

    def targets(self, x: Array) -> list[Array]:
        """List points of the set that lie in many directions from x."""
        return list(self.samples[: max(300, 2 * self.size)])

    def accepts(self, x: Array) -> bool:
        """Say whether the problem is defined at x."""
        try:
            return self.problem.contains(self.shaped(x))
        except Exception as error:
            error.add_note(f"check was calling contains at x = {spell(self.given(x))}.")
            raise

    def covers(self, x: Array) -> bool:
        """Say whether a point that was not built from samples may serve as one."""
        return self.accepts(x)

    def pick(self) -> Array:
        """Return a sample at random."""
        sample: Array = self.samples[self.rng.integers(len(self.samples))]
        return sample

    def nudge(self, points: Array, share: float) -> Array:
        """Move some points together, a share of the way to a random place in the set."""
        return mix(points, np.broadcast_to(self.pick(), points.shape), share)

    def roundings(self, pair: Array) -> list[Array]:
        """Offer shorter spellings of some points, the shortest first."""
        return []

    def _accepted(self, draw: Callable[[], Array], count: int) -> Array:
        found: list[Array] = []
        for _ in range(30):
            found += filter(self.accepts, draw())
            if len(found) >= count:
                break
        if len(found) < 2:
            raise ValueError(
                "domain holds next to no point that the problem accepts; "
                "narrow it, or pass a function that draws valid points"
            )
        return np.array(found[:count])


class Box(Domain):
    """The points with each coordinate strictly between its two ends."""

    def __init__(
        self, problem: Problem, low: Array, high: Array, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, low.shape, rng)
        self.ends = low, high = low.ravel(), high.ravel()
        # Keep off the very edge, where a formula such as log x often has no value.
        margin = np.where(
            low == 0, 1e-9 * high, 1e-9 * np.minimum(high - low, abs(low))
        )
        self.low = np.nextafter(low + margin, high)
        self.high = np.nextafter(high - 1e-9 * (high - low), low)
        self.width = self.high - self.low
        self.unit = np.where(self.width > 0, self.width, 1.0)
        self.centre, self.radius = self.low + self.width / 2, 0.5
        self.samples = self._accepted(self._draw, 600)

    def _draw(self) -> Array:
        """Cover each coordinate evenly; then crowd some points to the ends, and to zero."""
        rng, size = self.rng, self.size
        # Every run of consecutive multiples of the golden ratio is evenly spread.
        even = (np.arange(600)[:, None] * (5**0.5 - 1) / 2 + rng.random(size)) % 1
        for block in np.split(even, [20, 60, 140, 300]):
            block[:] = rng.permuted(block, axis=0)  # untie the coordinates
        points: Array = self.low + even * self.width
        corners = np.where(rng.random((60, size)) < 0.5, self.low, self.high)
        corners[::2] = np.clip(0, self.low, self.high)
        share = 10 ** rng.uniform(-6, 0, (60, 1))
        crowded = corners + share * (rng.permutation(points)[:60] - corners)
        return np.insert(points, np.arange(5, 305, 5), crowded, axis=0)

    def step(self, direction: Array) -> Array:
        """Scale a direction by the widths."""
        move: Array = direction * self.width
        return move

    def chord(self, near: Array, direction: Array) -> tuple[Array, Array, float]:
        """Cut the whole box along a line through the point."""
        step = self.step(direction)
        moving = step != 0
        if not moving.any():
            return near, near, 0.0
        walls = np.array([self.low - near, self.high - near])[:, moving] / step[moving]
        back, ahead = walls.min(axis=0).max(), walls.max(axis=0).min()
        p, q = np.clip(near + np.outer([back, ahead], step), self.low, self.high)
        return p, q, float(back / (back - ahead)) if back < ahead else 0.0

    def covers(self, x: Array) -> bool:
        """Say whether x is in the box."""
        return bool(np.all((self.low <= x) & (x <= self.high))) and self.accepts(x)

    def targets(self, x: Array) -> list[Array]:
        """Add the points at which one coordinate has gone to an end of its range."""
        near = x if self.spans(x, 1e-6) else x.clip(self.low, self.high)
        axes = np.eye(self.size, dtype=bool)
        walls = [np.where(j, end, near) for j in axes for end in (self.low, self.high)]
        return walls + super().targets(x)[: 10 * self.size]

    def nudge(self, points: Array, share: float) -> Array:
        """Move in one coordinate only, which spoils less of what the others achieve."""
        chosen = np.arange(self.size) == self.rng.integers(self.size)
        moved: Array = np.where(chosen, super().nudge(points, share), points)
        return moved

    def roundings(self, pair: Array) -> list[Array]:
        """Round to more and more decimals."""
        first = 3 - math.floor(math.log10(self.width.max()))
        rounded = (pair.round(decimals) + 0.0 for decimals in range(first, first + 8))
        return [points for points in rounded if all(map(self.covers, points))]


class Hull(Domain):
    """The weighted averages of a sampler's points, which keep to any convex set."""

    def __init__(
        self,
        problem: Problem,
        shape: tuple[int, ...],
        draw: Callable[[], Array],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(problem, shape, rng)
        count = max(300, 2 * self.size)
        self.samples = self._accepted(
            lambda: np.array([draw() for _ in range(count)]), count
        )
        self.ends = self.samples.min(axis=0), self.samples.max(axis=0)
        width = self.ends[1] - self.ends[0]
        width[width < 100 * EPS * np.abs(self.samples).max(axis=0)] = 0  # mere rounding
        if not width.any():
            raise ValueError("domain returned the same point every time; use its rng")
        self.unit = np.where(width > 0, width, 1.0)
        self.centre = self.samples[0] + np.mean(self.samples - self.samples[0], axis=0)
        halfway = [mix(self.pick(), self.pick(), rng.random()) for _ in range(40)]
        self.thin = sum(map(self.accepts, halfway)) < 20

        # Adding `reweigh @ direction` to equal weights moves their average that way.
        self.spread = self.samples - self.centre
        reweigh = np.linalg.pinv((self.spread / self.unit).T, rcond=1e-6)
        self.reweigh = reweigh - reweigh.mean(axis=0)
        longest = np.linalg.norm(self.reweigh, axis=1).max()
        self.radius = float(1 / (len(self.samples) * longest))

    def step(self, direction: Array) -> Array:
        """Project a direction on the flat that the samples span."""
        move: Array = self.reweigh @ direction @ self.spread
        return move

    def chord(self, near: Array, direction: Array) -> tuple[Array, Array, float]:
        """Draw a segment through the centre, and shrink it towards the point."""
        change = len(self.samples) * self.reweigh @ direction
        if not change.min() < -1e-9 < 1e-9 < change.max():
            return near, near, 0.0
        back, ahead = -1 / change.max(), -1 / change.min()  # where a weight reaches 0
        p, q = self.centre + np.outer([back, ahead], self.step(direction))
        share = 10 ** self.rng.uniform(-1.5, -0.1)
        return mix(near, p, share), mix(near, q, share), float(back / (back - ahead))
