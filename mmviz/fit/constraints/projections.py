"""Find a point in several sets, by averaged or by alternating projections."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.fit.constraints.balls import AffineHull, StackedBalls
from mmviz.fit.constraints.feasibility import FeasibilityTrace, seek
from mmviz.fit.constraints.linearize import Constraints
from mmviz.fit.solver import Solver
from mmviz.problems.projections import AlternatingProjections, AveragedProjections
from mmviz.problems.sets import Ball, ClosedSet, SetLike


def averaged_projections(
    sets: Iterable[SetLike],
    start: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    tol: float = 1e-10,
    max_iter: int = 10_000,
    accelerate: str | None = "nesterov",
    progress: bool = False,
    warn: bool = True,
) -> FeasibilityTrace:
    """Seek a point of every set, by moving to the mean of the projections on them.

    If convex sets have no common point, the result is the least-squares compromise. A set
    that is not convex can trap the run away from a common point; try other starts.

    Parameters
    ----------
    sets : sequence of ClosedSet or callable
        The sets, or the functions that project on them.
    start : array_like, optional
        By default, the origin projected on each set in turn. It is needed if no set says
        how many coordinates a point has. The result need not be the common point nearest to it.
    weights : array_like, optional
        A positive weight for each set. By default, ones.
    tol, max_iter, progress, warn
        As in `solve`. Except in a plain run, `tol` may apply to the objective, not to x.
    accelerate : {"nesterov", "squarem", "quasi-newton", None}
        How to extrapolate, once plain steps have become slow. If that does not reach the
        answer either, Newton's method takes a last step to it, whatever the angles and
        the weights. None gives the plain MM iterates and nothing else.

    Returns
    -------
    FeasibilityTrace
        ``value`` is the weighted sum of squared distances. Read ``feasible`` as well as
        ``status``.

    References
    ----------
    Lange (2018), *Examples of MM Algorithms*.

    Examples
    --------
    >>> from mmviz import Ball
    >>> trace = averaged_projections([Ball([0, 0], 1), Ball([4, 0], 1)])
    >>> print(trace.status, trace.feasible, trace.x.round(6))
    converged False [2. 0.]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = AveragedProjections(sets, weights)
    make = partial(AveragedProjections, weights=problem.weights)
    return solver.report(_search(make, problem.sets, problem.weights, start, solver))


def alternating_projections(
    sets: Iterable[SetLike],
    start: ArrayLike | None = None,
    *,
    tol: float = 1e-10,
    max_iter: int = 10_000,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> FeasibilityTrace:
    """Seek a point of two sets, by projecting on the second and then on the first.

    Every iterate lies in the first set, so put there a constraint that must hold. With more
    than two sets, the projections on all but the first are averaged.

    Parameters
    ----------
    sets, start, tol, max_iter, accelerate, progress, warn
        As in `averaged_projections`. The start is projected on the first set.

    Returns
    -------
    FeasibilityTrace
        ``value`` is the sum of squared distances to the other sets.

    References
    ----------
    Cheney and Goldstein (1959), Proceedings of the American Mathematical Society 10.

    Examples
    --------
    >>> from mmviz import Ball
    >>> trace = alternating_projections([Ball([0, 0], 1), Ball([4, 0], 1)])
    >>> print(trace.status, trace.feasible, trace.x.round(6))
    converged False [1. 0.]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    sets = AlternatingProjections(sets).sets
    weights = [np.inf] + [1.0] * (len(sets) - 1)  # the first set must hold
    return solver.report(_search(AlternatingProjections, sets, weights, start, solver))


def _search(
    method: Callable[
        [Sequence[ClosedSet]], AveragedProjections | AlternatingProjections
    ],
    sets: Sequence[ClosedSet],
    weights: Sequence[float],
    start: ArrayLike | None,
    solver: Solver,
) -> FeasibilityTrace:
    """Run a method on the sets, by the quickest way that gives its iterates."""
    problem = method(sets)
    start = _default_start(sets) if start is None else start
    x, balls = problem.as_start(start), [S for S in sets if type(S) is Ball]
    if len(balls) == len(sets) and x.size > len(sets) + 1:
        hull = AffineHull(balls, x)
        small = Constraints(hull.balls, weights)
        return hull.restore(seek(method(hull.balls), small, hull.start, solver))
    stack = len(balls) > 2 and all(S.dim for S in balls)
    quick = StackedBalls(problem) if stack else problem
    return seek(quick, Constraints(sets, weights), start, solver)


def _default_start(sets: Sequence[ClosedSet]) -> Array:
    """Come from the origin to the neighbourhood of the sets, wherever that is."""
    dims = sorted({each.dim for each in sets if each.dim is not None})
    if not dims:
        raise ValueError(
            "start is needed: no set says how many coordinates a point has"
        )
    if len(dims) > 1:
        raise ValueError(f"the sets differ in their numbers of coordinates: {dims}")
    x = np.zeros(dims[0])
    for each in sets:
        each.require(x.size, "start")
        x = each.nearest(x)
    return x
