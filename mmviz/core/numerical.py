"""Minimize a surrogate that comes with no formula for its minimum.

A search that fails and returns its start would look like a fixed point of the algorithm.
So SciPy's answer is never trusted: the search goes on until moves of every length, along
every coordinate, fail to improve it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import SLACK, norm

ROUNDS = 8  # after these, the next MM step takes up the search


class Probe(NamedTuple):
    """What moves along one coordinate show of g."""

    unit: float  # a length over which g rises clearly, in both directions
    rise: float  # by how much
    kinked: bool  # whether g rises like |t| there, rather than like t^2
    blocked: bool  # whether g falls right up to the edge of its domain


@np.errstate(all="ignore")
def minimize(
    g: Callable[[Array], float], anchor: Array, low: Array | float, high: Array | float
) -> Array:
    """Return a point in the box at which g is locally least."""
    search = _Search(g, anchor, low, high)
    probes = search.probe()
    for _ in range(ROUNDS):
        if search.least == -math.inf:
            return anchor + math.inf  # g has no minimum, and the run ends as not_finite
        search.call_scipy(probes)
        reached = search.least
        probes = search.probe()
        if sum(probe.kinked for probe in probes) > 1:
            search.follow_kink(np.array([probe.unit for probe in probes]))
        if search.least == reached:
            break
    if sum(probe.blocked for probe in probes) > 1:
        raise ValueError(
            "the best point of the surrogate lies on an edge of its domain, which the "
            "numerical search cannot follow. Give custom an update. If the domain is a "
            "box, it is enough to give its bounds."
        )
    x: Array = search.best.reshape(np.shape(anchor))[()]
    return x


class _Search:
    """The function g on flat points, with a memory of the best point that was tried."""

    def __init__(
        self,
        g: Callable[[Array], float],
        anchor: Array,
        low: Array | float,
        high: Array | float,
    ) -> None:
        self.g, self.shape = g, np.shape(anchor)
        self.low, self.high = (
            np.broadcast_to(e, self.shape).ravel() for e in (low, high)
        )
        self.best, self.least = np.ravel(anchor).copy(), g(anchor)
        self.rounding = SLACK * abs(self.least)

    def __call__(self, x: Array) -> float:
        x = x.clip(self.low, self.high)
        try:
            value = self.g(x.reshape(self.shape)[()])
        except (ValueError, ArithmeticError):  # such as math.log, outside its domain
            return math.inf
        if not math.isfinite(value):
            return math.inf
        if value < self.least - self.rounding:
            self.best, self.least = x, value
        return value

    def probe(self) -> list[Probe]:
        """Try longer and longer moves along each coordinate."""
        return [self._probe(j) for j in range(self.best.size)]

    def _probe(self, j: int) -> Probe:
        x, level = self.best, self.least
        signs = np.outer([-1, 1], np.arange(x.size) == j)
        room = np.array([x[j] - self.low[j], self.high[j] - x[j]])
        length, found = 1e-8 * abs(x[j]) or 1e-12, Probe(1.0, 0.0, False, False)
        falling, blocked = np.ones(2, bool), False
        while length < 1e100 * (1 + abs(x[j])):
            changes = np.array([self(x + length * sign) - level for sign in signs])
            outside = np.isinf(changes)
            blocked |= bool((outside & falling).any())
            if outside.all():
                break
            if size := float(np.abs(changes[~outside]).max()):
                kinked = size < 8 * found.rise and (room > length).all()
                found = Probe(length, size, bool(kinked), False)
            falling = changes < 0
            # A longer move can gain nothing on a side that is uphill, or at its bound.
            if (length >= room).all() or (
                size > 1e6 * self.rounding and ((length >= room) | ~falling).all()
            ):
                break
            length *= 4 if size else 256
        else:
            if falling.any():
                self.least = -math.inf
        return found._replace(blocked=blocked)

    def call_scipy(self, probes: list[Probe]) -> None:
        """Search a copy of g in which a unit move in any coordinate changes it by about 1.

        The copy is needed because SciPy's tolerances are absolute.
        """
        from scipy import optimize

        origin, level = self.best, self.least
        units = np.array([probe.unit for probe in probes])
        height = max(probe.rise for probe in probes) or 1.0

        def scaled(z: Array) -> float:
            # A finite value outside the domain lets a line search step back.
            return min((self(origin + z * units) - level) / height, 1e6)

        box = optimize.Bounds((self.low - origin) / units, (self.high - origin) / units)
        z = optimize.minimize(
            scaled,
            0 * origin,
            method="L-BFGS-B",
            jac="3-point",
            bounds=box,
            options={"ftol": 1e-15, "gtol": 1e-10},
        ).x
        # Near a smooth minimum, slopes locate it more closely than values can.
        x = (origin + z * units).clip(self.low, self.high)
        if (value := self(x)) <= min(level, self.least + self.rounding):
            self.best, self.least = x, value
        # Slopes mislead at a kink, as in |x|, so polish with a search that uses none.
        optimize.minimize(
            scaled, z, method="Powell", options={"xtol": 1e-8, "ftol": 1e-12}
        )

    def follow_kink(self, units: Array) -> None:
        """Descend along a kink that no single coordinate can follow, as in |x[0] - x[1]|.

        The direction of steepest descent is minus the shortest vector in the convex hull
        of the nearby gradients. Each direction that fails adds its gradient to the hull.
        """
        from scipy.optimize import nnls

        x, level, rng = self.best, self.least, np.random.default_rng(0)
        nudges, direction, gradients = np.diag(units / 1000), 0 * x, []
        for _ in range(20 * x.size):
            near = x + units * (direction + rng.normal(size=x.size) / 10)
            ahead, behind = (
                np.array([self(near + e) for e in s * nudges]) for s in (1, -1)
            )
            if not 0 < (size := np.abs(ahead - behind).max()) < math.inf:
                return
            if np.abs(ahead + behind - 2 * self(near)).max() > size / 300:
                continue  # a difference that spans a kink is no gradient
            gradients.append(ahead - behind)
            G = np.transpose(gradients) / np.abs(gradients).max()
            system = np.vstack([G, np.ones(len(gradients))])  # the weights sum to 1
            shortest = G @ nnls(system, np.append(0 * x, 1.0), maxiter=1000 * x.size)[0]
            if norm(shortest) < 1e-6:
                return
            direction = -shortest / norm(shortest)
            if (value := self(x + units * direction)) < level - self.rounding:
                step = 2 * units * direction
                while (farther := self(x + step)) < value:
                    value, step = farther, 2 * step
                return
