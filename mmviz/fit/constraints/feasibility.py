"""Seek a point of every set, and say whether it was found: converging is not enough."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import require_moderate
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.core.rounding import SLACK
from mmviz.core.trace import Status, Trace
from mmviz.fit.constraints.finish import Finisher, excess_bound
from mmviz.fit.constraints.linearize import Constraints
from mmviz.fit.solver import Solver

NEAR = 1e-6  # a run that is closing in on a set has met it when this near, relatively
QUICK = 0.85  # plain steps go on while each multiplies the objective by less than this
ROUGH = 1e-6  # the tolerance on the objective, if an exact method follows
LIKELY = 1e-5  # a fall of the objective by this factor suggests a common point
PATIENCE = 1000  # steps before Newton's method takes over


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FeasibilityTrace(Trace):
    """The record of a search for a point in several sets.

    Attributes
    ----------
    feasible : bool
        Whether `x` meets every constraint, each in its own units: to twelve digits, or to
        six if a plain or capped run was still closing in. A run can converge and not
        be feasible. If the constraints are convex, they then have no common point.
    distances : ndarray
        The distance to each set, in the order given.
    """

    feasible: bool
    distances: Array

    def __repr__(self) -> str:
        return super().__repr__().replace(", ", f", feasible={self.feasible}, ", 1)


class _ByObjective(Problem):
    """A problem whose runs stop when the objective has settled.

    Some unknowns may hardly affect the objective, and they settle long after it has.
    """

    stop_on_objective = True

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def objective(self, x: Array) -> float:
        return self.problem.objective(x)

    def surrogate(self, anchor: Array) -> Surrogate:
        return self.problem.surrogate(anchor)

    def contains(self, x: Array) -> bool:
        return self.problem.contains(x)

    def repair(self, x: Array) -> Array:
        return self.problem.repair(x)

    def as_start(self, start: ArrayLike) -> Array:
        return np.asarray(start, float)[()]


@np.errstate(all="ignore")  # a trial point that overflows is refused
def seek(
    problem: Problem, constraints: Constraints, start: ArrayLike, solver: Solver
) -> FeasibilityTrace:
    """Run MM on a problem of distances, finish the run if need be, and judge its end."""
    if solver.accelerate is None:
        trace = solver.solve(problem, start)
    else:
        trace = _descend(problem, constraints, start, solver.at_most(PATIENCE))
    require_moderate(trace.iterates[[0, -1]], "x")
    if (
        trace.converged
        and excess_bound(problem, constraints, trace.x) < NEAR * trace.value
    ):
        feasible = False  # f is within six digits of its minimum, which is not zero
    else:
        capped = not trace.converged and trace.n_iter == solver.max_iter
        feasible = _has_arrived(trace, constraints, NEAR if capped else 0.0)
        if not capped and not (feasible and trace.converged):
            trace, feasible = _finish(trace, problem, constraints, solver)
    distances = constraints.distances(trace.x)
    return FeasibilityTrace.of(trace, feasible=feasible, distances=distances)


def _descend(
    problem: Problem, constraints: Constraints, start: ArrayLike, solver: Solver
) -> Trace:
    """Take plain steps while they are quick. If they become slow, start again accelerated.

    Extrapolation carries x on into the interior of the sets. Plain steps stop at the
    edge, nearer to the start.
    """
    # Three more digits than `tol` asks for are cheap here, and can spare a Newton step.
    plain = solver.but(accelerate=None, tol=solver.tol / 1000)
    trial = plain.at_most(3).solve(problem, start)
    goal = plain.tol**2 * trial.values[0]
    while _can_go_on(trial, solver) and goal < trial.value < QUICK * trial.values[-2]:
        trial = plain.at_most(trial.n_iter * 3 // 2).resume(trial, problem, "MM")
    small = trial.value < solver.tol**2 * trial.values[0]
    if small and _has_arrived(trial, constraints, NEAR):
        return _as_one_run(trial, Status.CONVERGED)
    if not _can_go_on(trial, solver):
        return _as_one_run(trial, trial.status)
    trace = _accelerate(problem, constraints, trial.iterates[0], solver)
    return Trace.of(
        _as_one_run(trace, trace.status),
        n_updates=trial.n_updates + trace.n_updates,
        n_evaluations=trial.n_evaluations + trace.n_evaluations,
    )


def _accelerate(
    problem: Problem, constraints: Constraints, start: Array, solver: Solver
) -> Trace:
    """Run until the objective is known roughly, and then supply the other digits."""
    rough, watched = max(solver.tol, ROUGH), _ByObjective(problem)
    trace = solver.but(tol=rough).solve(watched, start)
    if not trace.converged or trace.value == 0 or rough == solver.tol:
        return trace
    if trace.n_iter == solver.max_iter:
        return Trace.of(trace, status=Status.MAX_ITER)
    # A resumed run measures its error against the distance that is left, which for x is
    # about sqrt(rough) times the whole.
    if not constraints.polyhedral:  # SQUAREM is the quickest near a smooth minimum
        finer = solver.but(tol=solver.tol / rough**0.5, accelerate="squarem")
        return finer.resume(trace, problem, "MM")
    if trace.value < rough * trace.values[0]:  # f may be heading for zero
        return solver.resume(trace, watched, "MM")
    return trace  # Newton's method will go from here to the exact compromise


def _finish(
    trace: Trace, problem: Problem, constraints: Constraints, solver: Solver
) -> tuple[Trace, bool]:
    """Take one more step, to a common point or to the least-squares compromise."""
    if trace.status == Status.NOT_FINITE:
        return trace, False
    finisher = Finisher(problem, constraints, np.abs(trace.iterates).max(axis=0))
    x, feasible, minimized = trace.x, False, False
    # The search is the quicker method if it succeeds, as is likely if f has nearly vanished.
    if not constraints.curvature_is_known or trace.value < LIKELY * trace.values[0]:
        x, feasible, searched = finisher.common_point(x)
    if constraints.curvature_is_known and not feasible:
        x, minimized = finisher.newton(x, solver.tol)
        x, feasible, searched = finisher.common_point(x)
    value = problem.objective(x)

    if solver.accelerate is None or trace.n_iter == solver.max_iter:
        # No step may be added, but the status must be true.
        near = NEAR * np.ptp(trace.iterates, axis=0) + SLACK * finisher.reach
        if feasible and np.all(np.abs(x - trace.x) <= near):
            return trace, True
        if feasible or value < (1 - NEAR) * trace.value:
            return _unfinished(trace), False
    elif feasible or minimized or value < trace.value:
        trace = _extended(trace, x, value, feasible or minimized)
    if feasible:
        return trace, True
    if _can_go_on(trace, solver):
        trace = solver.resume(trace, _ByObjective(problem), "MM")
        trace = _as_one_run(trace, trace.status)
        if _has_arrived(trace, constraints, NEAR):
            return trace, True
    return (_unfinished(trace) if trace.converged and not searched else trace), False


def _has_arrived(trace: Trace, constraints: Constraints, near: float) -> bool:
    """Say whether the end of a run lies in every set, or is closing in and `near`."""
    x = trace.x
    size, travelled = np.abs(x), np.abs(x - trace.iterates[0])
    error = SLACK * size
    lately = trace.values[-max(2, trace.n_iter // 20) :]
    if trace.value <= 0.99 * lately[0]:  # otherwise any gap beyond rounding is real
        # The size of x is too large a measure far from the origin, and the distance
        # travelled is too large from a far start. But x may be heading for zero.
        error += near * np.minimum(travelled, np.maximum(size, travelled * NEAR))
    return all(view.holds() for view in constraints.views(x, error))


def _can_go_on(trace: Trace, solver: Solver) -> bool:
    return trace.status == Status.MAX_ITER and trace.n_iter < solver.max_iter


def _as_one_run(trace: Trace, status: Status) -> Trace:
    """Describe several stages of MM as the single run that they are to the user."""
    messages = {
        Status.CONVERGED: f"the iterates settled after {trace.n_iter} steps.",
        Status.MAX_ITER: f"still moving after {trace.n_iter} steps. Raise max_iter.",
    }
    return Trace.of(trace, status=status, message=messages.get(status, trace.message))


def _unfinished(trace: Trace) -> Trace:
    message = (
        f"after {trace.n_iter} steps, the steps are too short to make progress. Sets may "
        "meet at a very small angle, or differ greatly in weight or in units. Keep the "
        "defaults of accelerate and max_iter, or choose units that are more alike."
    )
    return Trace.of(trace, status=Status.MAX_ITER, message=message)


def _extended(trace: Trace, x: Array, value: float, final: bool) -> Trace:
    """Add the step of the finisher to the record."""
    message = f"after {trace.n_iter} MM steps, Newton's method took the last step."
    return Trace.of(
        trace,
        values=np.append(trace.values, value),
        iterates=np.concatenate([trace.iterates, [x]]),
        kept=np.append(trace.kept, trace.n_iter + 1),
        status=Status.CONVERGED if final else Status.MAX_ITER,
        message=message if final else trace.message,
        rate=math.nan,
    )
