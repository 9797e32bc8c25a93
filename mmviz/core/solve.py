"""The one loop that runs every method, and annealing on top of it."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from mmviz.core.acceleration import STEPPERS, MMMap, NotFiniteError
from mmviz.core.describe import digits_apart
from mmviz.core.history import History
from mmviz.core.inputs import as_count
from mmviz.core.layout import Point
from mmviz.core.problem import Array, Problem, flatten, sense
from mmviz.core.rounding import SLACK, noise
from mmviz.core.settings import MAX_ITER, TOL, Settings
from mmviz.core.stopping import StoppingRule
from mmviz.core.trace import Status, Trace


def solve(
    problem: Problem,
    start: Point,
    *,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = None,
    progress: bool = False,
    warn: bool = True,
) -> Trace:
    """Run an MM algorithm until it arrives.

    Parameters
    ----------
    problem : Problem
        What to optimize.
    start : array_like or dict
        The first anchor. For a `custom` problem it may be complex, or have named parts.
    tol : float
        Stop when the estimated distance to the limit, step / (1 - rate), is this small
        relative to the scale of the problem. An accelerated run also estimates
        1 / (1 - rate) from how far it extrapolates, and applies that to its last update.
    max_iter : int
        The most steps to take.
    accelerate : {None, "squarem", "quasi-newton", "nesterov"}
        Extrapolate between updates. A proposal that is worse, or outside the domain, is
        dropped for a plain update. With several optima, the run may end at another one.
    progress : bool
        Print the step and the objective to standard error about once a second.
    warn : bool
        Issue a `ConvergenceWarning` unless the run converges.

    Returns
    -------
    Trace
        ``converged`` means that the iterates have settled. The point is then usually a
        local optimum, but may be merely stationary.
    """
    problem, x = flatten(problem, start)
    flat = solve_flat(problem, x, Settings(tol, max_iter, accelerate, progress))
    trace = Trace.of(flat, problem.layout.unpack)
    return trace.warn() if warn else trace


def solve_flat(problem: Problem, x: Array, settings: Settings) -> Trace:
    """Solve a problem that `flatten` returned, and leave its iterates as real arrays."""
    run = _Run(problem, settings)
    return run.trace(*run.descend(problem, x, run.max_iter))


def anneal(
    problem_at: Callable[[float], Problem],
    schedule: Iterable[float],
    start: Point,
    *,
    steps: int = 1,
    falling: bool = False,
    until: Callable[[Point], bool] | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = None,
    progress: bool = False,
    warn: bool = True,
) -> Trace:
    """Follow a family of problems, starting each where the one before stopped.

    Parameters
    ----------
    problem_at : callable
        Builds the problem for one value of the parameter.
    schedule : iterable of float
        The values to visit. The last problem is solved to convergence.
    start : array_like
        The first anchor.
    steps : int
        The most steps to spend on each earlier value.
    falling : bool
        Require that the objective also gets no worse from one value to the next.
        Each iterate is then recorded at the value from which its next step is taken.
    until : callable, optional
        Gets the last iterate of each stage, and ends the run early by returning True.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. `max_iter` counts the steps of all stages together.

    Returns
    -------
    Trace
        ``values[i]`` is the objective at ``parameters[i]``. Descent is required within
        each stage, and from one stage to the next only if `falling`.
    """
    parameters = [float(parameter) for parameter in schedule]
    if not parameters:
        raise ValueError("schedule is empty")
    steps = as_count(steps, "steps")
    first, x = flatten(problem_at(parameters[0]), start)
    run = _Run(first, Settings(tol, max_iter, accelerate, progress), falling)
    for stage, parameter in enumerate(parameters):
        problem = problem_at(parameter).laid_out(first.layout) if stage else first
        left = run.max_iter - max(run.n_iter, 0)
        limit = left if stage == len(parameters) - 1 else min(steps, left)
        status, message = run.descend(problem, x, limit, parameter)
        if status not in (Status.CONVERGED, Status.MAX_ITER) or left == 0:
            break
        x = run.history.kept[run.n_iter]
        if until is not None and until(first.layout.unpack(x)):
            break
    trace = Trace.of(
        run.trace(status, message),
        first.layout.unpack,
        parameters=np.array(run.history.parameters),
    )
    return trace.warn() if warn else trace


class _Run:
    """The settings and the record that the stages of a run share."""

    def __init__(
        self, problem: Problem, settings: Settings, falling: bool = False
    ) -> None:
        self.tol, self.max_iter = float(settings.tol), int(settings.max_iter)
        self.accelerate, self.falling = settings.accelerate, falling
        self.mm = MMMap(problem)
        self.history = History(settings.progress)

    @property
    def n_iter(self) -> int:
        return len(self.history.values) - 1

    @np.errstate(all="ignore")  # the status reports NaN and overflow, with their step
    def descend(
        self, problem: Problem, x: Array, limit: int, parameter: float = math.nan
    ) -> tuple[Status, str]:
        """Take up to `limit` steps from x, and say why they ended."""
        self.mm.problem = problem
        first = g = self.mm.surrogate(x)
        if self.n_iter < 0:
            self.history.add(g, parameter)
        if not math.isfinite(g.value):
            return Status.NOT_FINITE, (
                f"the objective is {g.value} at step {self.n_iter}. Start inside its domain."
            )
        if self.falling:
            before = self.history.values[-1]
            self.history.values[-1], self.history.parameters[-1] = g.value, parameter
            if _worsened(problem, before, before, g.value, x):
                return Status.NOT_MONOTONE, (
                    f"after step {self.n_iter}, moving the parameter to {parameter:g} took "
                    f"the objective {_change(before, g.value)}. If that is "
                    "expected, pass falling=False."
                )
        self.history.forget_rate()
        rule = StoppingRule(problem, g, self.tol)
        steps = STEPPERS[self.accelerate](self.mm, g)
        for _ in range(limit):
            try:
                old, (source, g) = g, next(steps)
                if not math.isfinite(g.value):
                    raise NotFiniteError
            except NotFiniteError:
                return Status.NOT_FINITE, (
                    f"step {self.n_iter + 1} gave NaN or infinity, so the trace ends before it. "
                    "Look for a division by zero, or an update that leaves the domain."
                )
            self.history.add(g, parameter)
            if collapse := problem.degeneracy(g.anchor):
                return Status.DEGENERATE, collapse
            if _worsened(problem, first.value, old.value, g.value, old.anchor):
                return Status.NOT_MONOTONE, self._setback(old.value, g.value)
            if rule.arrived(old, source, g):
                return (
                    Status.CONVERGED,
                    f"the iterates settled after {self.n_iter} steps.",
                )
        return Status.MAX_ITER, (
            f"still moving after {self.n_iter} steps. Raise max_iter, or try another "
            "setting of accelerate."
        )

    def _setback(self, old: float, new: float) -> str:
        """Describe the step that worsened the objective, and say what to do next."""
        problem = self.mm.problem
        cause = (
            "The surrogate is not a bound, or the update does not improve it."
            if problem.has_surrogate
            else "The update does not belong to this objective."
        )
        if self.n_iter == 1:
            job = "minimize" if problem.maximize else "maximize"
            cause += f" Or, if you meant to {job}, set maximize={not problem.maximize}."
        start = (
            "the iterate before that step" if self.accelerate else "this run's start"
        )
        return (
            f"step {self.n_iter} took the objective {_change(old, new)}. {cause} To find "
            f"the fault, call mmviz.check(problem, domain, start=x), where x is {start}."
        )

    def trace(self, status: Status, message: str) -> Trace:
        return Trace(
            values=np.array(self.history.values),
            iterates=self.history.iterates(),
            kept=np.array(list(self.history.kept)),
            parameters=None,
            status=status,
            message=message,
            n_updates=self.mm.n_updates,
            n_evaluations=self.mm.n_evaluations,
            rate=math.nan if self.accelerate else self.history.rate,
            maximize=self.mm.problem.maximize,
        )


def _change(old: float, new: float) -> str:
    digits = digits_apart(old, new, 10)
    return f"from {old:.{digits}g} to {new:.{digits}g}"


def _worsened(problem: Problem, first: float, old: float, new: float, x: Array) -> bool:
    """Say whether the objective got worse by more than its rounding error near x."""
    loss = sense(problem.maximize) * (new - old)
    slack = SLACK * max(abs(old), abs(first - old))
    return loss > slack and loss > slack + 4 * noise(problem.objective, x)
