"""Solve a split feasibility problem, and solve it again with other sets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.fit.constraints.feasibility import FeasibilityTrace, seek
from mmviz.fit.constraints.linearize import Constraints
from mmviz.fit.solver import Solver
from mmviz.problems.maps import SmoothMap
from mmviz.problems.split import Sets, SplitFeasibility


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SplitTrace(FeasibilityTrace):
    """The record of `split_feasibility`. Its `distances` list the domain sets first.

    Attributes
    ----------
    image : ndarray
        h(x).
    problem : SplitFeasibility
        What was solved. It holds the factor, for `replan`. A pickle leaves the factor
        out, and the first `replan` after loading computes it again.
    """

    image: Array
    problem: SplitFeasibility

    def replan(
        self,
        domain_sets: Sets | None = None,
        range_sets: Sets | None = None,
        *,
        start: ArrayLike | None = None,
        tol: float = 1e-10,
        max_iter: int = 10_000,
        accelerate: str | None = "nesterov",
        progress: bool = False,
        warn: bool = True,
    ) -> "SplitTrace":
        """Solve again with other sets, keeping h, the weights and the factor.

        Parameters
        ----------
        domain_sets, range_sets : optional
            As many sets as before. By default, the same ones.
        start : array_like, optional
            By default, where this run ended.
        tol, max_iter, accelerate, progress, warn
            As in `split_feasibility`.
        """
        solver = Solver(tol, max_iter, accelerate, progress, warn)
        problem = self.problem.with_sets(domain_sets, range_sets)
        start = self.x if start is None else start
        return solver.report(_search(problem, start, solver))


def split_feasibility(
    h: Any,
    domain_sets: Sets,
    range_sets: Sets,
    *,
    jacobian: Callable[[Array], Any] | None = None,
    start: ArrayLike | None = None,
    domain_weights: ArrayLike | None = None,
    range_weights: ArrayLike | None = None,
    tol: float = 1e-10,
    max_iter: int = 10_000,
    accelerate: str | None = "nesterov",
    progress: bool = False,
    warn: bool = True,
) -> SplitTrace:
    """Seek x in some sets, such that h(x) lies in some others.

    If no point meets every constraint, the result is a least-squares compromise, and may
    break the domain constraints too. Project it on one that must hold: for intensities,
    ``trace.x.clip(0)``. A nonlinear h, or a set that is not convex, can trap the run.

    Parameters
    ----------
    h : array_like, sparse matrix or callable
        A matrix A, for h(x) = Ax, or a smooth function from vectors to vectors. Its rows or
        its columns may number at most 15,000: a dense matrix of that order is factored.
    domain_sets, range_sets : ClosedSet or callable, or a sequence of them
        The sets for x, of which there may be none, and the sets for h(x).
    jacobian : callable, optional
        Needed if h is a function. ``jacobian(x)`` returns a dense or sparse matrix, with a row
        for each value of h.
    start : array_like, optional
        By default, the origin. It is needed if h is a function.
    domain_weights, range_weights : array_like, optional
        A positive weight for each set. By default, ones; but if the rows of a matrix have a
        typical length s above 1,000 or below 0.01, the range sets get 1 / s^2, since
        otherwise one kind of constraint would be negligible. The weights and the units
        decide the compromise, but not whether a feasible point is found.
    tol, max_iter, accelerate, progress, warn
        As in `averaged_projections`.

    Returns
    -------
    SplitTrace
        ``value`` is the proximity: half the weighted sum of squared distances. Read
        ``feasible`` as well as ``status``. ``replan`` solves again with other sets.

    References
    ----------
    Censor and Elfving (1994), Numerical Algorithms 8. Xu, Chi, Yang and Lange (2018),
    Computational Optimization and Applications 71.

    Examples
    --------
    >>> from mmviz import Box
    >>> limits = Box([2, -np.inf], [np.inf, 1])
    >>> trace = split_feasibility([[1, 1], [1, 2]], Box(0), limits)
    >>> print(trace.status, trace.feasible, trace.x.round(4), round(trace.value, 4))
    converged False [ 2.     -0.3333] 0.1667
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = SplitFeasibility(
        h,
        domain_sets,
        range_sets,
        jacobian=jacobian,
        domain_weights=domain_weights,
        range_weights=range_weights,
    )
    start = _origin(problem) if start is None else start
    return solver.report(_search(problem, start, solver))


def _search(problem: SplitFeasibility, start: ArrayLike, solver: Solver) -> SplitTrace:
    h = problem.h
    constraints = Constraints(
        problem.domain_sets, problem.v, h, problem.range_sets, problem.w
    )
    trace = seek(problem, constraints, start, solver)
    if isinstance(h, SmoothMap) and not trace.feasible and not h.agrees_at(trace.x):
        raise ValueError(
            "jacobian is not the derivative of h: it disagrees with finite differences "
            f"at x = {trace.x}"
        )
    return SplitTrace.of(
        trace,
        feasible=trace.feasible,
        distances=trace.distances,
        image=h(trace.x),
        problem=problem,
    )


def _origin(problem: SplitFeasibility) -> Array:
    if isinstance(problem.h, SmoothMap):
        raise ValueError("start is needed when h is a function")
    return np.zeros(problem.h.matrix.shape[1])
