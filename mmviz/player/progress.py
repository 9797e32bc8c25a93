"""The panel of `show` that follows the objective, and the accelerated run that it may add."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmviz.core.acceleration import STEPPERS, MMMap, NotFiniteError
from mmviz.core.problem import Array, Problem, sense
from mmviz.core.rounding import EPS
from mmviz.core.settings import Settings
from mmviz.core.solve import solve_flat
from mmviz.core.trace import Trace
from mmviz.player import style

NAMES = {"squarem": "SQUAREM", "quasi-newton": "quasi-Newton", "nesterov": "Nesterov"}


@dataclass
class Accelerated:
    """An accelerated run, with the number of MM updates that each of its points has cost."""

    name: str
    updates: list[int]
    values: list[float]
    path: list[Array]  # left empty if the points are too long to draw

    @classmethod
    @np.errstate(all="ignore")
    def run(cls, problem: Problem, x: Array, method: str, budget: int) -> "Accelerated":
        """Take as many steps as `budget` updates can pay for."""
        record, mm = cls(NAMES[method], [], [], []), MMMap(problem)
        steps = STEPPERS[method](mm, g := mm.surrogate(x))
        with suppress(NotFiniteError):
            while mm.n_updates <= budget:
                record.updates.append(mm.n_updates)
                record.values.append(g.value)
                record.path += [np.ravel(g.anchor)] * (np.size(x) <= 2)
                _, g = next(steps)
        return record

    def reached(self, step: float) -> int:
        """Count the points that cost no more updates than the plain run has made."""
        return int(np.searchsorted(self.updates, step, side="right"))

    def draw(self, ax: Any, points: Any, step: float, **look: Any) -> None:
        """Draw the points reached so far, given the two plotted coordinates of each."""
        shown = np.asarray(points)[: self.reached(step)]
        ax.plot(*shown.T, **style.rival(label=self.name, **look))


class Progress:
    """How far the objective is from its limit, on a log scale.

    On a linear scale, the first step or two would hide all the others. A run that fails has
    no limit, so then the objective itself is drawn.
    """

    description = "The progress of the objective at each step."

    def __init__(self, problem: Problem, run: Trace, rival: Accelerated | None) -> None:
        self.rival, self.failed = rival, run.broke_down
        self.heights = np.append(run.values, rival.values if rival else [])
        self.count = len(run.values)
        if not self.failed:
            further = Settings(max_iter=max(20, run.n_iter), accelerate="squarem")
            later = solve_flat(problem, run.x, further)
            losses = sense(run.maximize) * np.append(
                self.heights, run.value if later.broke_down else later.value
            )
            gaps = losses[:-1] - losses.min()
            rounding = 8 * EPS * max(abs(losses.min()), EPS * gaps.max())
            self.heights = np.maximum(gaps, rounding or EPS)

    def background(self, ax: Any) -> None:
        """Draw the whole run."""
        dot = "o" if self.count <= 41 else ""
        look = style.objective(lw=1.4, marker=dot, markersize=3.5)
        label = "plain MM" if self.rival else None
        ax.plot(self.heights[: self.count], **look, label=label)
        if self.rival:
            points = np.column_stack([self.rival.updates, self.heights[self.count :]])
            self.rival.draw(ax, points, self.count, markersize=5 if dot else 0)
        if self.failed:
            ax.set(ylabel="objective $f(x_n)$")
        else:
            ax.set(ylabel="distance of $f$ from its best value", yscale="log")
        ax.set(xlabel="updates made" if self.rival else "step $n$")
        ax.locator_params(axis="x", integer=True, nbins=6)

    def draw(self, ax: Any, step: float) -> None:
        """Mark the current step."""
        if self.rival:
            i = self.rival.reached(step) - 1
            place = self.rival.updates[i], self.heights[self.count + i]
            ax.plot(*place, **style.rival(markersize=10, linestyle="none"))
        ax.plot(int(step), self.heights[int(step)], **style.iterate())
