"""Run the engine with a user's options, for a fit that may make many runs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array, Problem
from mmviz.core.settings import Settings
from mmviz.core.solve import anneal, solve
from mmviz.core.trace import Trace

T = TypeVar("T", bound=Trace)


class Solver(Settings):
    """The options of one fit. Its runs are silent, and only `report` may warn."""

    def but(self, **changes: Any) -> Self:
        """Return the same options with some changed."""
        return replace(self, **changes)

    def at_most(self, steps: int) -> Self:
        """Return the same options, limited to this many steps."""
        return self.but(max_iter=min(self.max_iter, steps))

    def solve(self, problem: Problem, start: ArrayLike) -> Trace:
        """Call `solve` with these options."""
        return solve(problem, start, **self._silent)

    def anneal(
        self,
        problem_at: Callable[[float], Problem],
        schedule: Iterable[float],
        start: ArrayLike,
        **stages: Any,
    ) -> Trace:
        """Call `anneal` with these options. `stages` may hold `steps` and `until`."""
        return anneal(problem_at, schedule, start, **stages, **self._silent)

    def resume(self, first: Trace, problem: Problem, method: str) -> Trace:
        """Spend the steps that `first` left on another method, and join the two records."""
        if first.n_iter == self.max_iter:
            return first
        second = self.at_most(self.max_iter - first.n_iter).solve(problem, first.x)
        return Trace.of(
            second,
            values=np.concatenate([first.values, second.values[1:]]),
            iterates=np.concatenate([first.iterates, second.iterates[1:]]),
            kept=np.concatenate([first.kept, first.n_iter + second.kept[1:]]),
            n_updates=first.n_updates + second.n_updates,
            n_evaluations=first.n_evaluations + second.n_evaluations,
            rate=math.nan,
            message=f"{method} took over at step {first.n_iter}, and from there "
            f"{second.message}",
        )

    def report(self, result: T) -> T:
        """Return the result of the fit, with a warning if it is wanted and needed."""
        return result.warn() if self.warn else result

    @property
    def _silent(self) -> dict[str, Any]:
        return vars(self) | {"warn": False}


def ending_at(trace: Trace, x: Array, value: float, parameter: float) -> Trace:
    """Replace the last row of an annealed run by the exact answer that it led to."""
    assert trace.parameters is not None
    return Trace.of(
        trace,
        iterates=np.concatenate([trace.iterates[:-1], [x]]),
        values=np.append(trace.values[:-1], value),
        parameters=np.append(trace.parameters[:-1], parameter),
    )
