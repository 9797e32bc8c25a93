"""Learn the units and the domain of f, from proximal steps of many lengths t = 1 / rho."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.problems.proximal_distance import ProximalDistance

DECADES = 80  # t is sought between 10^-DECADES and 10^DECADES
STRIDE = 6  # decades that the search skips at once, while steps have no effect
PATIENCE = (
    16  # the search ends after this many decades in which the step hardly changes
)
KRYLOV = 20  # the most directions in which to look for negative curvature
NOISE = 256 * EPS  # a shorter move, relative to the point, may be rounding error


class Probe:
    """Single proximal steps from the projection of the start.

    Attributes
    ----------
    rho : float or None
        A weight so small that a smaller one would hardly lengthen the step. It has the
        units of f / x^2, and is about a tenth of the least curvature of f. It is None
        if no step lowers f.
    """

    def __init__(self, problem: ProximalDistance, start: Array) -> None:
        self.f, self.prox = problem.f, problem.prox
        self.project, self.start = problem.constraint.nearest, start
        self.rho = 1 / t if (t := self._longest_useful_step()) else None

    @np.errstate(all="ignore")
    def unbounded(self, rho: float) -> bool:
        """Say whether extremely long steps still find feasible points with lower f."""
        y = self.project(self.start)
        far, farther = self._step(y, 1e30 / rho), self._step(y, 1e40 / rho)
        if far is None or farther is None:
            return False
        a, b = self.project(far), self.project(farther)
        if norm(b - y) <= 1e3 * max(norm(a - y), NOISE * norm(farther)):
            return False
        return self.in_domain(b, rho) and self.f(b) < self.f(a) < self.f(y)

    @np.errstate(all="ignore")
    def has_minimum(self, rho: float) -> bool:
        """Say whether prox gives a minimum of f(x) + rho |x - y|^2 / 2.

        If f curves downward by more than rho, a formula for prox gives a saddle instead.
        Its derivative then has a negative eigenvalue, which Lanczos's method looks for.
        """
        y = self.project(self.start)
        if (x := self._step(y, 1 / rho)) is None:
            return False
        h = 1e-3 * (norm(x - y) or norm(y) or 1.0)
        basis, images = np.empty((0, y.size)), []
        v = np.random.default_rng(0).normal(size=y.size)
        for _ in range(min(y.size, KRYLOV)):
            length = norm(v)
            v = v - basis @ v @ basis
            if not norm(v) > 1e-6 * length:
                break
            basis = np.vstack([basis, v / norm(v)])
            v = np.ravel(self.prox(y + h * basis[-1].reshape(y.shape), 1 / rho) - x) / h
            images.append(v)
        slopes = basis @ np.nan_to_num(images).T
        values, vectors = np.linalg.eigh(slopes + slopes.T)
        d = h * (vectors[:, 0] @ basis).reshape(y.shape)
        bend = self.f(x + d) + self.f(x - d) - 2 * self.f(x) + rho * h**2
        return not (values[0] < 0 and bend < -NOISE * abs(self.f(x)))

    def in_domain(self, x: Array, rho: float) -> bool:
        """Say whether x meets any constraints that prox enforces by itself."""
        noise = NOISE * max(norm(x), norm(self.start))
        return math.isfinite(self.f(x)) and norm(self.onto_domain(x, rho) - x) <= noise

    def onto_domain(self, x: Array, rho: float) -> Array:
        """Project on the domain of f, which is what prox does as t tends to 0."""
        return self.prox(x, 1e-30 / rho)

    @np.errstate(all="ignore")
    def _longest_useful_step(self) -> float | None:
        """Multiply t by 10 until the step stops growing for the last time.

        Along a direction of curvature h, the step grows in proportion to t until t is
        about 1 / h, and after that its gains shrink like 1 / t. Its projection may stop
        sooner, at a corner of the set. If f has several scales, either may gain again.
        """
        found = fallback = None
        last = np.zeros(2)  # the gain in the length of the step, and of its projection
        paused = resumed = np.zeros(2, bool)
        idle, last_fall = 0, 0.0
        for t, gains, fall, reach in self._gains():
            if gains is None:
                if found or last[1]:
                    return t / 10 if found is None or resumed.all() else found
                last = np.zeros(2)
                continue
            if 0 < 15 * last[0] < gains[0] and not paused[0]:
                return found or t / 10  # f is concave, so a longer step has no minimum
            # Where f is constant, rounding error in prox also grows with t. But along a
            # true slope, t times the fall in f keeps up with the square of the gain.
            gaining = paused & (gains > last / 2) & (t * fall > last_fall / 4)
            last_fall = t * fall
            if (resumed & ~gaining).any():
                found = t / 10
            paused, resumed, last = paused | (gains < 2 * last), gaining, gains
            if paused.any():
                found, idle = found or t, 0 if gaining.any() else idle + 1
            if idle > PATIENCE:
                break
            if fallback is None and gains[0] >= reach:
                fallback = t  # a linear f never stops, but its step is now as long as x
        return found or fallback

    def _gains(self) -> Iterator[tuple[float, Array | None, float, float]]:
        """Yield t, the moves of the step and its projection, the fall in f, and |x|.

        The moves are None if they come from error in prox, and not from the slope of f.
        """
        y = self.project(self.start)
        if (inside := self._step(y, 10.0**-DECADES)) is not None:
            y = inside  # a jump into the domain of f says nothing of its slope
        size, start_size = norm(y), norm(self.start)
        steps = (
            (t, x, self.f(x), self.project(x), norm(x))
            for t in (10.0**i for i in range(self._first_decade(y), DECADES + 1))
            if (x := self._step(y, t)) is not None
        )
        for (_, old, f_old, p_old, old_size), (t, x, f_x, p, x_size) in pairwise(steps):
            move, noise = norm(x - old), NOISE * max(x_size, size)
            # A true minimizer of f(x) + |x - y|^2 / (2t) must do better than `old`.
            cost = float(np.vdot(x - old, x + old - 2 * y)) / (2 * t)
            along = norm(p - p_old)
            gains = np.array([move, along if along > noise else 0.0])
            size_of_x = max(start_size, old_size)
            if move <= noise or not f_old - f_x > cost - NOISE * abs(f_old):
                yield t, None, 0.0, size_of_x
            elif f_old - f_x > cost + NOISE * abs(f_old):  # or else f cannot tell
                yield t, gains, f_old - f_x, size_of_x

    def _first_decade(self, y: Array) -> int:
        """Skip the values of t that are too small to change y or f."""
        height, noise = self.f(y), NOISE * norm(y)
        for i in range(STRIDE - DECADES, DECADES, STRIDE):
            x = self._step(y, 10.0**i)
            if x is not None and norm(x - y) > noise and self.f(x) != height:
                return i - STRIDE
        return -DECADES

    def _step(self, y: Array, t: float) -> Array | None:
        try:
            x = self.prox(y, t)
        except (ArithmeticError, np.linalg.LinAlgError):  # t is extreme, by design
            return None
        return x if np.isfinite(x).all() else None
