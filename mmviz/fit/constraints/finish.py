"""Finish a search for a common point, where the MM steps have become too short.

MM is slow if sets meet at a small angle, or if weights or units are unlike. Its steps
can then be so short that it seems to have converged. The two methods here solve linear
inequalities instead, which none of those causes makes slow.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import EPS, SLACK, norm
from mmviz.fit.constraints.linearize import (
    Constraints,
    Cut,
    View,
    newton_model,
    outer_model,
)
from mmviz.numerics.inequalities import Inequalities
from mmviz.problems.projections import AveragedProjections
from mmviz.problems.sets import Ball

MAX_ROUNDS = 200
MAX_HALVINGS = 60
CUT_MEMORY = 2_000_000  # numbers in the normals that one set may keep
OUTSIDE_DOMAIN = ValueError, ArithmeticError  # what h may raise at a trial point


class Outcome(NamedTuple):
    """Where a search ended, and whether it ended before its limit on steps."""

    x: Array
    feasible: bool
    complete: bool


@dataclass(frozen=True)
class Finisher:
    """Look for a common point, or for the least value of the objective.

    `reach` holds the size that each unknown had during the run. An unknown that is
    heading for zero counts as zero once it is negligible beside that.
    """

    problem: Problem
    constraints: Constraints
    reach: Array

    def newton(self, x: Array, tol: float) -> tuple[Array, bool]:
        """Minimize the objective by Newton's method, and say whether that succeeded."""
        value = self._value(x)
        for _ in range(MAX_ROUNDS):
            d, solved = self._newton_step(x)
            goal, correction = (1 + SLACK) * value, 0 * d
            # A straight step leaves a curved set, which a large weight would forbid. A
            # second-order correction bends the step back.
            with suppress(*OUTSIDE_DOMAIN):
                if (
                    not self.constraints.polyhedral
                    and goal < self._value(x + d) < np.inf
                ):
                    correction = self._newton_step(x + d)[0]
            new = _backtrack(self._value, goal, x, d, correction)
            if new is not None:
                x = self.problem.repair(new)
            before, value = value, self._value(x)
            if (
                self.constraints.polyhedral
                or before - value <= max(tol, SLACK) * before
            ):
                return x, solved
        return x, False

    def common_point(self, x: Array) -> Outcome:
        """Seek a common point by cutting planes, in which the weights play no part.

        The first search keeps the units of the unknowns, so as to stay near x. The
        second chooses units of its own. If both fail, x is returned.
        """
        if _all_hold(views := self._views(x)):
            return Outcome(x, True, True)
        cuts = [view.new_cuts() for view in views]
        if outer_model(views, cuts, x.size).is_contradictory():
            return Outcome(x, False, True)
        if self._balls_are_apart(x):
            return Outcome(x, False, True)
        for units in Inequalities.column_units, Inequalities.balanced_units:
            end = self._cutting_planes(x, units)
            if end.feasible:
                return end._replace(x=self.problem.repair(end.x))
        return end._replace(x=x)

    def _balls_are_apart(self, x: Array) -> bool:
        """Try to prove that there is no common point, from the compromise of equal weights.

        Cutting planes would need very many cuts to separate balls that nearly touch.
        """
        sets = self.constraints.domain_sets
        even = Constraints(sets, [1.0] * len(sets))
        if not (even.curvature_is_known and any(type(S) is Ball for S in sets)):
            return False
        problem = AveragedProjections(sets)
        x, _ = Finisher(problem, even, self.reach).newton(x, SLACK)
        return excess_bound(problem, even, x) < problem.objective(x) / 2

    def _cutting_planes(
        self, x: Array, choose_units: Callable[[Inequalities], Array]
    ) -> Outcome:
        """Move to a point that meets all cuts so far, and cut again where it is outside."""
        first = views = self._views(x)
        search = self
        cuts: list[deque[Cut]] = [
            deque(maxlen=max(CUT_MEMORY // view.y.size, 2)) for view in views
        ]
        for _ in range(MAX_ROUNDS):
            if _all_hold(views):
                return Outcome(x, True, True)
            for view, own in zip(views, cuts, strict=True):
                own.extend(view.new_cuts())
            model = outer_model(views, cuts, x.size)
            units = choose_units(model)
            weights = model.even_weights(units)
            d, solved = _relaxed(model, weights).solve(units)
            d = d.reshape(x.shape)
            search = replace(search, reach=np.maximum(search.reach, np.abs(x)))
            misfit = partial(search._misfit, cuts, weights)
            before = misfit(x)
            if not self.constraints.linear:
                new = _backtrack(misfit, (1 - 1e-6) * before, x, d)
            elif solved and misfit(x + d, margin=100) > SLACK * before:
                new = None  # the full step would meet the inequalities if any could
            else:
                new = x + d if misfit(x + d) <= before / 2 else None
            if new is None:
                return Outcome(x, False, solved)
            x, views = new, search._views(new)
            if _too_coarse(first, views):
                return Outcome(x, False, True)
        return Outcome(x, False, False)

    def _views(self, x: Array) -> list[View]:
        """Look at the sets from x, allowing for rounding error only."""
        return list(self.constraints.views(x, SLACK * (np.abs(x) + 1e-6 * self.reach)))

    def _value(self, x: Array) -> float:
        return self.problem.objective(self.problem.repair(x))

    def _newton_step(self, x: Array) -> tuple[Array, bool]:
        if _all_hold(views := self._views(x)):
            return 0 * x, True
        model = newton_model(views, x.size)
        d, solved = model.solve(model.column_units())
        return d.reshape(x.shape), solved

    def _misfit(
        self,
        cuts: Sequence[Sequence[Cut]],
        weights: Array,
        x: Array,
        margin: float = 0.5,
    ) -> float:
        """Add up the squared violations, each reduced by a multiple of its rounding error."""
        model = outer_model(self._views(x), cuts, x.size)
        excess = np.abs(model.violations) - margin * model.tolerance
        return float(weights @ excess.clip(0) ** 2)


def excess_bound(problem: Problem, constraints: Constraints, x: Array) -> float:
    """Bound f(x) - min f for projections on convex sets, or return infinity.

    By convexity, f(x) - f(z) <= |gradient| |x - z|. The gradient is 2 sum w times the MM
    step. If one of the sets is a ball, then any z that is better than x lies near it.
    """
    pairs = list(zip(constraints.domain_sets, constraints.v, strict=True))
    balls = [(S, w) for S, w in pairs if isinstance(S, Ball)]
    if constraints.h is not None or not balls:
        return np.inf
    g = problem.surrogate(x)
    radius = min(norm(x - S.centre) + S.radius + (g.value / w) ** 0.5 for S, w in balls)
    step = norm(g.optimize() - x) + EPS * norm(x)
    return float(2 * sum(w for _, w in pairs if w < np.inf) * step * radius)


def _all_hold(views: Sequence[View]) -> bool:
    return all(view.holds() for view in views)


def _relaxed(model: Inequalities, weights: Array) -> Inequalities:
    """Widen the inequalities that hold to rounding, whose errors could outweigh the rest."""
    holds = np.abs(model.violations) <= model.tolerance / 2
    room = model.tolerance / 8
    return replace(
        model,
        low=np.where(holds, np.minimum(model.low, -room), model.low),
        high=np.where(holds, np.maximum(model.high, room), model.high),
        weights=weights,
    )


def _too_coarse(first: Sequence[View], views: Sequence[View]) -> bool:
    """Say whether a search has gone so far out that rounding would hide its first gaps."""
    for old, new in zip(first, views, strict=True):
        gap, before, now = old.violation(), old.tolerance(), new.tolerance()
        if np.any((gap > before) & (now <= np.maximum(2 * before, gap / 10))):
            return False
    return True


def _backtrack(
    f: Callable[[Array], float],
    goal: float,
    x: Array,
    d: Array,
    correction: Array | float = 0.0,
) -> Array | None:
    """Halve t until f(x + t d + t^2 correction) is below the goal, or else return None."""
    for t in 0.5 ** np.arange(MAX_HALVINGS):
        trial: Array = x + t * d + t**2 * correction
        with suppress(*OUTSIDE_DOMAIN):
            if f(trial) < goal:
                return trial
    return None
