"""Minimize f on a set, given only the proximal map of f and the projection on the set."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_positive, require_moderate
from mmviz.core.trace import Status, Trace
from mmviz.fit.constraints.penalty_path import GROWTH, PenaltyPath
from mmviz.fit.constraints.probe import Probe
from mmviz.fit.solver import Solver, ending_at
from mmviz.problems.proximal_distance import ProximalDistance
from mmviz.problems.sets import SetLike

STAGES = 60  # the most values of rho in one run
STAGE_STEPS = 10_000  # one stage may take this many, or a twentieth of max_iter if more
RESCALE = (
    "The usual cause is variables in very different units, which make f badly "
    "conditioned. Rescale them so that f curves about equally in each: in least squares, "
    "divide each column of the matrix by its length, and remove any column that nearly "
    "repeats others."
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ProximalDistanceTrace(Trace):
    """The run of `proximal_distance`.

    `parameters` holds rho, and `values` the penalized objective. The last row is the
    answer, with rho = infinity: it is a point of the set, and its value is f itself.

    Attributes
    ----------
    feasible : bool
        Whether `x`, which is in the set, is also in the domain of f.
    """

    feasible: bool


def proximal_distance(
    f: Callable[[Any], Any],
    prox: Callable[[Any, float], Any],
    constraint: SetLike,
    start: ArrayLike,
    *,
    rho: float | None = None,
    tol: float = 1e-6,
    max_iter: int = 200_000,
    accelerate: str | None = "nesterov",
    progress: bool = False,
    warn: bool = True,
) -> ProximalDistanceTrace:
    """Minimize f on a set by the proximal distance algorithm.

    Each stage minimizes f(x) + rho dist(x, C)^2 / 2 to convergence, and then rho grows
    fourfold. The stages' minimizers are extrapolated to rho = infinity, and projected.
    From that estimate the fit also tries to solve the optimality conditions, by
    Douglas-Rachford splitting or, with up to 1,000 unknowns, by Newton's method. If f and
    the set are convex, the answer is the constrained minimum. If not, it is a local one.

    Parameters
    ----------
    f : callable
        ``f(x)``, the objective, for a number or a vector x.
    prox : callable
        ``prox(y, t)`` returns the x that minimizes ``f(x) + |x - y|^2 / (2t)``.
    constraint : ClosedSet or callable
        The set C, or the function that projects on it.
    start : array_like
        The first anchor. It need not lie in the set. If prox enforces constraints of
        its own, it first moves the start to meet them.
    rho : float, optional
        The first weight. By default it is found by trying steps of every length, which
        works for any units that put it between 1e-80 and 1e80. If f curves downward,
        prox exists only above some rho. The search tests for that, but with more than 20
        unknowns the test can miss it: pass a safe one.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. The steps that a stage needs grow with rho and with the condition
        number of f. If one stage takes 10,000 steps, or a twentieth of `max_iter` if
        that is more, the run stops early and its message says how to rescale the problem.

    Returns
    -------
    ProximalDistanceTrace
        ``x`` lies in the set, and ``value`` is f(x). If the answer is on the edge of
        the domain of f, it keeps to that domain, and may miss the set by about `tol`.

    Examples
    --------
    >>> from mmviz import Box
    >>> f, prox = lambda x: (x - 3) ** 2 / 2, lambda y, t: (y + 3 * t) / (1 + t)
    >>> print(proximal_distance(f, prox, Box(-1, 1), start=0).value)
    2.0
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = ProximalDistance(f, prox, constraint, 1.0)
    x = problem.as_start(start)
    require_moderate(x, "start")
    probe = Probe(problem, x)
    first = (probe.rho or 1.0) if rho is None else as_positive(rho, "rho")
    x = x if probe.in_domain(x, first) else probe.onto_domain(x, first)
    if not math.isfinite(problem.f(x)):
        raise ValueError(f"f is {problem.f(x)} at start; start where it is finite")
    if rho is None:
        safe = filter(probe.has_minimum, (first * GROWTH**i for i in range(10)))
        first = next(safe, first)
    problem = ProximalDistance(f, prox, constraint, first)

    unbounded = probe.unbounded(first)
    steps = int(max(STAGE_STEPS, max_iter // 20))
    path = PenaltyPath(problem, probe, tol, steps)
    schedule = first * GROWTH ** np.arange(STAGES)
    run = solver.at_most(0 if unbounded else max_iter).anneal(
        path.stage, schedule, x, steps=steps, until=path.add
    )

    # A stage that was cut short spoils the extrapolation, so an earlier one may be best.
    x = path.estimates[-1] if path.settled else min(path.estimates, key=problem.f)
    if path.settled and not math.isfinite(problem.f(x)):
        x = probe.onto_domain(x, first)  # x lies just outside the domain of f
    feasible = path.settled or probe.in_domain(x, first)
    status, message = _verdict(run, path, unbounded, feasible, max_iter)
    result = ProximalDistanceTrace.of(
        ending_at(run, x, problem.f(x), math.inf),
        status=status,
        message=message,
        feasible=feasible,
    )
    return solver.report(result)


def _verdict(
    run: Trace, path: PenaltyPath, unbounded: bool, feasible: bool, max_iter: int
) -> tuple[Status, str]:
    """Say why the whole run ended. Its own status describes only the last stage."""
    if unbounded:
        return Status.DEGENERATE, (
            "f falls without end along the set, so there is no finite minimum. "
            "Is a constraint missing?"
        )
    if path.settled:
        return Status.CONVERGED, f"the answer settled after {run.n_iter} steps."
    if run.status == Status.NOT_MONOTONE:
        return run.status, (
            f"step {run.n_iter} raised the penalized objective, so prox does not minimize "
            "f(x) + |x - y|^2 / (2t). Check its formula with mmviz.check. If the formula "
            f"is right, rounding error has spoiled it. {RESCALE}"
        )
    if run.broke_down:
        return run.status, run.message
    if run.n_iter == max_iter:
        return Status.MAX_ITER, f"still moving after {max_iter} steps. Raise max_iter."
    if path.slow:
        return Status.MAX_ITER, (
            f"the run stopped early, because the stage with rho = {path.current.rho:.3g} "
            f"took {path.stage_steps:,} steps, and later ones would take more. {RESCALE}"
        )
    if not feasible:
        return Status.DEGENERATE, (
            "the iterates stay away from the set however large rho grows. "
            "The set may have no point at which f is finite."
        )
    return Status.DEGENERATE, (
        f"at rho = {path.current.rho:.3g} the steps are lost in rounding error, and the "
        f"answer has not settled. {RESCALE} If x is far from 0, move the origin near it. "
        "If you passed rho, pass a smaller one."
    )
