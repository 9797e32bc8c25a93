"""The steps of a logistic fit, taken in orthonormal coordinates z, where X beta = Q z.

There the bound X'X / 4 is the number 1/4, whatever the units of the data. With skewed
predictors or nearly separable classes, the true curvature in some direction can be a
millionth of that. No extrapolation makes up for it, so Newton's method finishes the fit.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mmviz.core.problem import Array, Problem
from mmviz.core.progress import TICKER
from mmviz.core.rounding import EPS, SLACK, norm
from mmviz.core.trace import Status, Trace
from mmviz.fit.solver import Solver
from mmviz.numerics.design import Design
from mmviz.numerics.least_squares import weighted_gram
from mmviz.problems.families.quadratic import QuadraticBound

SMALL_CURVATURE = 1e-8  # below this, forming Q'WQ loses half of the digits


@dataclass(eq=False)
class _Bound(QuadraticBound):
    residuals: Array  # y - p at the anchor


class FixedCurvature(Problem):
    """The problem `Logistic` in the coordinates z, with fewer passes over the cases."""

    maximize = True

    def __init__(self, design: Design, y: Array) -> None:
        self.design, self.sign = design, 2 * y - 1
        self.scale = math.sqrt(len(y))  # such a step changes the log-odds by about 1
        self._latest: _Bound | None = None

    def margins(self, z: Array) -> Array:
        """Return the log-odds of the outcome that each case had."""
        A, inverse = self.design.factors
        margins = A @ (inverse @ z)
        margins *= self.sign
        return margins

    def objective(self, z: Array) -> float:
        """Evaluate the log-likelihood."""
        return -float(np.logaddexp(0, -self.margins(z)).sum())

    @np.errstate(over="ignore", invalid="ignore")
    def surrogate(self, anchor: Array) -> _Bound:
        """Build the quadratic with the gradient Q'(y - p) and the curvature -1/4."""
        A, inverse = self.design.factors
        r = self.margins(-anchor)
        total = np.exp(r, out=r) + 1
        r /= total  # the probability of the outcome that did not happen
        value = -float(np.log(total, out=total).sum())
        if value == -math.inf:  # the exponential overflowed
            value, r = self.objective(anchor), np.nan_to_num(r, nan=1)
        r *= self.sign
        self._latest = _Bound(anchor, value, r @ A @ inverse, -1 / 4, r)
        return self._latest

    def bound_at(self, z: Array) -> _Bound:
        """Return the surrogate at z, and reuse the latest one if it was built there."""
        g = self._latest
        return g if g and np.array_equal(g.anchor, z) else self.surrogate(z)

    def covariance_root(self, z: Array) -> Array:
        """Return C such that C C' is the inverse of the curvature Q'WQ, W = p (1 - p)."""
        A, inverse = self.design.factors
        size = np.abs(self.bound_at(z).residuals)
        weights = size * (1 - size)
        with suppress(np.linalg.LinAlgError):
            curvature = inverse.T @ weighted_gram(A, weights) @ inverse
            C = np.linalg.inv(np.linalg.cholesky(curvature)).T
            if np.vdot(C, C) < 1 / SMALL_CURVATURE:
                return np.asarray(C, float)
        rows = np.sqrt(weights).clip(EPS)[:, None] * self.design.Q
        return np.asarray(np.linalg.inv(np.linalg.qr(rows, mode="r")), float)


def newton(
    problem: FixedCurvature, trace: Trace, solver: Solver
) -> tuple[Trace, Array]:
    """Continue a run by safeguarded Newton steps, until no log-odds changes much.

    If a plane separated the classes, each step would change some log-odds by at least 1,
    for as long as the curvature stayed above zero.

    Returns
    -------
    trace : Trace
        The run, with those steps added.
    root : ndarray
        The `covariance_root` at its end.
    """
    values: list[float] = []
    iterates: list[Array] = []
    z, settled, previous = trace.x, False, math.inf
    small = solver.tol * math.sqrt(len(problem.sign))
    while not settled:
        g, root = problem.bound_at(z), problem.covariance_root(z)
        if trace.broke_down or trace.n_iter + len(values) == solver.max_iter:
            break
        step = root @ (g.slope @ root)
        gain, size = float(g.slope @ step) / 2, math.inf
        if gain < 1e-6 * len(problem.sign) / 4:  # or else `size` would exceed 1e-3
            change = np.abs(problem.margins(step))
            if (size := change.max()) > small:  # large log-odds may change more
                size = (change / np.maximum(np.abs(problem.margins(z)), 1)).max()
        # After the step, the error is about size^2, and that of `root` is about size.
        # A small step that has stopped shrinking consists of rounding error.
        settled = size < 1e-3 and (size <= small or size >= previous / 2)
        if settled:  # the quadratic model is now exact, to rounding
            z, value = z + step, g.value + gain
        else:
            z, previous = _safeguarded(problem, g, step), size
            value = problem.bound_at(z).value
        values.append(value)
        iterates.append(z)
        if solver.progress:
            TICKER.step(trace.n_iter + len(values), value)
    if trace.broke_down:
        return trace, root
    n_iter = trace.n_iter + len(values)
    return Trace.of(
        trace,
        values=np.append(trace.values, values),
        iterates=np.vstack([trace.iterates, *iterates]),
        kept=np.append(trace.kept, np.arange(trace.n_iter, n_iter) + 1),
        n_updates=trace.n_updates + len(values),
        n_evaluations=trace.n_evaluations + len(values),
        status=Status.CONVERGED if settled else Status.MAX_ITER,
        message=f"the iterates settled after {n_iter} steps, the last by Newton's method."
        if settled
        else f"still moving after {n_iter} steps. Raise max_iter.",
    ), root


def _safeguarded(problem: FixedCurvature, g: _Bound, step: Array) -> Array:
    """Halve Newton's step until it gains what the fixed curvature guarantees."""
    if g.value < -len(problem.sign):  # z = 0 is better: it gives -n log 2
        return np.zeros_like(step)
    safe = g.optimize()
    guaranteed = g(safe) - SLACK / 2 * abs(g.value)
    while math.inf > norm(step) > norm(safe - g.anchor):
        if problem.surrogate(g.anchor + step).value >= guaranteed:
            return g.anchor + step
        step = step / 2
    return safe
