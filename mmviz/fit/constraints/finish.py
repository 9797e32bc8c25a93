"""Finish a search for a common point, where the MM steps have become too short.

MM is slow if sets meet at a small angle, or if weights or units are unlike. Its steps
can then be so short that it seems to have converged. The two methods here solve linear
inequalities instead, which none of those causes makes slow.
"""

from collections import deque
from collections.abc import Callable, Sequence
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
from mmviz.fit.constraints.nonlinear import MAX_TRIALS, Damping, with_curvature
from mmviz.numerics.inequalities import Inequalities
from mmviz.problems.projections import AveragedProjections
from mmviz.problems.sets import Ball

MAX_ROUNDS = 200
MAX_RESCALINGS = 20
CUT_MEMORY = 2_000_000  # numbers in the normals that one set may keep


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
        value, damping = self._value(x), Damping()
        for _ in range(MAX_ROUNDS):
            if _all_hold(views := self._views(x)):
                return x, True
            model, goal = newton_model(views, x.size), (1 + SLACK) * value
            if self.constraints.linear:
                new, solved = self._corrected_step(model, goal, x)
            else:
                units = model.column_units()
                e = np.sum([v.weight * v.gap() for v in views if v.J is not None], 0)
                model = with_curvature(model, partial(self._pullback, e), x, self.reach)
                new, solved = damping.step(model, units, self._value, goal, x), True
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
        search, damping = self, Damping()
        cuts: list[deque[Cut]] = [
            deque(maxlen=max(CUT_MEMORY // view.y.size, 2)) for view in views
        ]
        weights = np.zeros(0)
        for count in range(MAX_ROUNDS):
            if _all_hold(views):
                return Outcome(x, True, True)
            for view, own in zip(views, cuts, strict=True):
                own.extend(view.new_cuts())
            model = outer_model(views, cuts, x.size)
            # Weights that followed a changing Jacobian for ever could make x cycle.
            if (
                count < MAX_RESCALINGS
                or self.constraints.linear
                or weights.size != model.low.size
            ):
                units = choose_units(model)
                weights = model.even_weights(units)
            model = _relaxed(model, weights)
            search = replace(search, reach=np.maximum(search.reach, np.abs(x)))
            misfit = partial(search._misfit, cuts, weights)
            before, solved = misfit(x), True
            if self.constraints.linear:
                d, solved = model.solve(units)
                trial = x + d.reshape(x.shape)
                # If the inequalities can all hold, then the full step meets them.
                empty = solved and misfit(trial, margin=100) > SLACK * before
                new = None if empty or not misfit(trial) <= before / 2 else trial
            else:
                e, _ = model.split(weights * model.violations)
                gradient = partial(search._gradient, cuts, e)
                model = with_curvature(model, gradient, x, search.reach)
                new = damping.step(model, units, misfit, (1 - 1e-6) * before, x)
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

    def _corrected_step(
        self, model: Inequalities, goal: float, x: Array
    ) -> tuple[Array | None, bool]:
        """Halve the Newton step until the objective is below the goal."""
        d, solved = model.solve(model.column_units())
        d, correction = d.reshape(x.shape), np.zeros(x.shape)
        if not self.constraints.polyhedral and self._value(x + d) > goal:
            # A straight step leaves a curved set, which a large weight forbids. The
            # second-order correction is the next step, and bends this one back.
            model = newton_model(self._views(x + d), x.size)
            correction = model.solve(model.column_units())[0].reshape(x.shape)
        for t in 0.5 ** np.arange(MAX_TRIALS):
            if self._value(trial := x + t * d + t**2 * correction) < goal:
                return trial, solved
        return None, solved

    def _pullback(self, e: Array, x: Array) -> Array:
        """Return J(x)'e, for a vector e in the range of h."""
        assert self.constraints.h is not None
        return np.asarray(self.constraints.h.jacobian(x).T @ e)

    def _gradient(self, cuts: Sequence[Sequence[Cut]], e: Array, x: Array) -> Array:
        """Return G(x)'e, where G holds the rows of the inequalities at x."""
        return np.asarray(outer_model(self._views(x), cuts, x.size).G.T @ e)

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
