"""Ways to move from one iterate to the next: plain MM, and three that extrapolate.

An extrapolated point y is only a proposal. It is accepted if the MM update F(y) is no
worse than a point that is known to be safe. So every step ends with a plain update from
some point y. Each method below takes an `MMMap` and the surrogate at the start, and for
each step it yields the surrogates at y and at F(y).
"""

import math
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from mmviz.core.describe import spell
from mmviz.core.problem import Array, Problem, Surrogate, sense
from mmviz.core.rounding import EPS, norm

Update = tuple[Surrogate, Surrogate]  # the surrogates at a point y, and at F(y)


class MMMap:
    """A problem's MM map F, which counts the work that it is asked to do.

    Parameters
    ----------
    problem : Problem
        What to optimize.

    Attributes
    ----------
    n_updates, n_evaluations : int
        How often a surrogate has been optimized, and how often one has been built.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.n_updates = self.n_evaluations = 0

    def surrogate(self, x: Array) -> Surrogate:
        """Build the surrogate at x, which evaluates the objective there."""
        self.n_evaluations += 1
        try:
            return self.problem.surrogate(x)
        except Exception as error:
            error.add_note(
                f"The objective was being evaluated at x = {self._spell(x)}."
            )
            raise

    def update(self, g: Surrogate) -> Array:
        """Return F(x), where x is the anchor of g."""
        self.n_updates += 1
        try:
            x = g.optimize()
        except Exception as error:
            error.add_note(
                f"The update was being taken from x = {self._spell(g.anchor)}."
            )
            raise
        if not math.isfinite(x.sum()):
            raise NotFiniteError
        return x

    def _spell(self, x: Array) -> str:
        return spell(self.problem.layout.unpack(x))

    def step(self, g: Surrogate) -> Surrogate:
        """Return the surrogate at F(x)."""
        return self.surrogate(self.update(g))

    def no_worse(self, g: Surrogate, rival: Surrogate) -> bool:
        """Compare the objective at two anchors. A tie within rounding passes; NaN fails."""
        excess = sense(self.problem.maximize) * (g.value - rival.value)
        return math.isfinite(g.value) and excess <= 4 * EPS * abs(rival.value)

    def attempt(self, y: Array, rival: Surrogate) -> Update | None:
        """Return the surrogates at y and F(y), or None if F(y) is invalid or worse."""
        try:
            y = self.problem.repair(y)
            if not self.problem.contains(y):
                return None
            at_y = self.surrogate(y)
            if math.isnan(at_y.value):
                return None
            at_Fy = self.step(at_y)
            good = self.no_worse(at_Fy, rival) and self.problem.contains(at_Fy.anchor)
        except Exception:  # y is a guess, and a user's function may fail there
            return None
        return (at_y, at_Fy) if good else None


class NotFiniteError(ArithmeticError):
    """An update or an objective was NaN or infinite."""


def plain(mm: MMMap, g: Surrogate) -> Iterator[Update]:
    """Take one MM update a step."""
    while True:
        at_y, g = g, mm.step(g)
        yield at_y, g


def squarem(mm: MMMap, g: Surrogate) -> Iterator[Update]:
    """Extrapolate along two updates (Varadhan and Roland, 2008)."""
    while True:
        x, at_Fx = g.anchor, mm.step(g)
        Fx, FFx = at_Fx.anchor, mm.update(at_Fx)
        u, v = Fx - x, FFx - Fx
        alpha = norm(u) / size if (size := norm(v - u)) > 0 else 1.0
        accepted = None
        for _ in range(6):
            if accepted or alpha <= 1.1:
                break
            y = x + 2 * alpha * u + alpha**2 * (v - u)
            accepted = mm.attempt(y, rival=at_Fx)
            alpha = (alpha + 1) / 2  # halfway to alpha = 1, where y = F(F(x))
        at_y, g = accepted or (at_Fx, mm.surrogate(FFx))  # or take two plain updates
        yield at_y, g


def quasi_newton(mm: MMMap, g: Surrogate) -> Iterator[Update]:
    """Solve F(x) = x with a secant model of F (Zhou, Alexander and Lange, 2011).

    The columns of U and V are the latest pairs of steps u = F(x) - x and
    v = F(F(x)) - F(x). The proposal is y = F(x) + V (U'U - U'V)^-1 U'u.
    """
    secants: deque[tuple[Array, Array]] = deque(maxlen=min(np.size(g.anchor), 4))
    while True:
        at_Fx = mm.step(g)
        at_FFx = mm.step(at_Fx)
        x, Fx, FFx = g.anchor, at_Fx.anchor, at_FFx.anchor
        secants.append((np.ravel(Fx - x), np.ravel(FFx - Fx)))
        U, V = (np.array(columns).T for columns in zip(*secants, strict=True))
        lengths = np.linalg.norm(U, axis=0)
        accepted = None
        if lengths.all():
            # Older secants are far longer than new ones, so give all unit length.
            units = (U / lengths).T
            weights = np.linalg.lstsq(units @ ((U - V) / lengths), units @ U[:, -1])[0]
            y = Fx + ((V / lengths) @ weights).reshape(np.shape(x))
            accepted = mm.attempt(y, rival=at_FFx)
        at_y, g = accepted or (at_Fx, at_FFx)
        yield at_y, g


def nesterov(mm: MMMap, g: Surrogate) -> Iterator[Update]:
    """Add momentum, with adaptive restarts (O'Donoghue and Candes, 2015).

    The proposal is y = x + beta (x - previous), where beta = k / (k + 1), and k counts
    the steps since the last restart.
    """
    previous, k = g.anchor, 0
    while True:
        x = g.anchor
        # Nesterov's own weight is k / (k + 3). With restarts, a larger one is faster.
        y = x + k / (k + 1) * (x - previous)
        accepted = mm.attempt(y, rival=g) if k > 0 else None
        # F(y) = x would look like a step of length 0, though x is not a fixed point.
        if accepted is None or np.array_equal(accepted[1].anchor, x):
            at_y, g, k = g, mm.step(g), 1
        else:
            at_y, g = accepted
            overshot = np.vdot(g.anchor - y, g.anchor - x) <= 0
            k = 0 if overshot else k + 1
        previous = x
        yield at_y, g


Stepper = Callable[[MMMap, Surrogate], Iterator[Update]]
#: The method that each value of ``accelerate`` names.
STEPPERS: dict[str | None, Stepper] = {
    None: plain,
    "squarem": squarem,
    "quasi-newton": quasi_newton,
    "nesterov": nesterov,
}
