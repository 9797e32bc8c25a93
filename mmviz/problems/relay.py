"""Try a quick method for a few steps, and hand a stubborn run over to a slower, surer method."""

import numpy as np

from mmviz.core.inputs import as_count
from mmviz.core.problem import Array, Problem
from mmviz.core.settings import MAX_ITER
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace


def sprint(
    problem: Problem,
    start: Array,
    options: Options,
    steps: int,
    accelerate: str | None = "squarem",
) -> Trace:
    """Take at most this many steps, without a warning."""
    brief = Options(max_iter=min(step_limit(options), steps), accelerate=accelerate)
    return solve(problem, start, warn=False, **(options | brief))


def hand_over(first: Trace, problem: Problem, options: Options, method: str) -> Trace:
    """Spend the steps that `first` left on a problem with the same objective."""
    left = step_limit(options) - first.n_iter
    if left == 0:
        return first
    second = solve(problem, first.x, warn=False, **(options | Options(max_iter=left)))
    return Trace.of(
        second,
        values=np.concatenate([first.values, second.values[1:]]),
        iterates=np.concatenate([first.iterates, second.iterates[1:]]),
        kept=np.concatenate([first.kept, first.n_iter + second.kept[1:]]),
        n_updates=first.n_updates + second.n_updates,
        n_evaluations=first.n_evaluations + second.n_evaluations,
        message=f"{method} took over at step {first.n_iter}, and from there: {second.message}",
    )


def step_limit(options: Options) -> int:
    """Return the checked `max_iter` of these options."""
    return as_count(options.get("max_iter", MAX_ITER), "max_iter", low=0)
