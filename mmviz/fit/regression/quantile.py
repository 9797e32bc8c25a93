"""Fit a quantile regression: approach the answer by MM, and then find it exactly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_vector
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import Status, Trace
from mmviz.fit.columns import Columns
from mmviz.fit.regression.linear import RegressionTrace, centred
from mmviz.fit.solver import Solver, ending_at
from mmviz.numerics.design import Design
from mmviz.numerics.medians import nonzero_sizes, sampled_median
from mmviz.numerics.simplex import best_vertex
from mmviz.problems.quantile import (
    SmoothedQuantile,
    as_quantile,
    check_loss,
    smoothed_loss,
)

REACH = 1e4  # a row or a response this many typical sizes away counts as remote
SMOOTHINGS = np.array([0.1, 0.01])  # of each stage, relative to the mean loss
STEPS = 2  # in each stage; more would cost more time than they save the simplex method


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class QuantileTrace(RegressionTrace):
    """A quantile fit: `x` holds the coefficients, and `value` the check loss.

    `parameters` gives the smoothing at which each of `values` was computed. The last is 0.

    Attributes
    ----------
    residuals : ndarray
        y minus its fitted value, for each case.
    """

    residuals: Array


def quantile_regression(
    X: ArrayLike,
    y: ArrayLike,
    q: float = 0.5,
    intercept: bool = True,
    *,
    start: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "nesterov",
    progress: bool = False,
    warn: bool = True,
) -> QuantileTrace:
    """Fit a linear model to a quantile of y, by minimizing the check loss.

    Parameters
    ----------
    X : array_like
        The predictors, one row a case, in up to 5,000 columns.
    y : array_like
        The responses.
    q : float
        The quantile, from 0.0001 to 0.9999. The median gives least absolute deviations.
    intercept : bool
        Fit an intercept, which is then the first coefficient.
    start : array_like, optional
        The first coefficients. By default least squares, moved up or down to the quantile.
    tol, max_iter, accelerate, progress, warn
        As in `anneal`. They govern the MM steps.

    Returns
    -------
    QuantileTrace
        Where several fits share the least loss, `x` is one of them.

    Notes
    -----
    MM steps with a shrinking smoothing (Hunter and Lange, 2000) bring the fit near the
    answer, but would never reach it exactly. The simplex method then exchanges the cases
    through which the fit passes, until it has proved that the fit is optimal.

    Examples
    --------
    >>> fit = quantile_regression([0, 1, 2, 3, 4], [1, 4, 5, 0, 9])
    >>> print(fit.coefficients.round(6), round(fit.value, 6))
    [1. 2.] 4.0
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    design, q = Design(X, intercept, reach=REACH), as_quantile(q)
    rest, level = centred(design, y)
    require_aligned(X=X, y=y)

    known = np.zeros(design.X.shape[1] + design.intercept)  # taken out of `rest`
    while True:
        divisors = 1.0 if design.divisors is None else design.divisors
        z = None
        if start is not None:
            z = design.coordinates(
                as_vector(start, "start", len(known)) - known, level=level
            )
        limit = _limit(rest)
        trace = _fit(design, rest / divisors, q, limit, z, solver)
        if not trace.converged:
            break
        beta = design.coefficients(trace.x)
        if design.divisors is not None and np.any(
            missed := (divisors > 1) & (_residuals(design, rest, beta) != 0)
        ):
            # The design divides a remote row by a factor, so that the other rows keep their
            # digits. That lowers the row's weight in the loss, which is harmless only if
            # the fit passes through it. These rows move back towards their true places.
            design = design.less_divided(missed)
        elif norm(trace.x) > limit * np.sqrt(len(rest)):
            # The fit follows remote responses, and its large terms have rounded away the
            # small ones. So take the large terms out of y, and fit what is left.
            sizes = np.append([1] * design.intercept, np.abs(design.X).max(axis=0))
            beta[np.abs(beta * sizes) < 1e-6 * np.abs(beta * sizes).max()] = 0
            known, rest = known + beta, _residuals(design, rest, beta)
        else:
            break

    residuals = rest - divisors * (design.Q @ trace.x)
    if trace.converged:
        residuals[np.asarray(divisors) > 1] = 0  # they hold only rounding error
    if np.abs(rest).max() > limit or design.divisors is not None:
        assert trace.parameters is not None
        values = trace.values.copy()  # the run saw those cases nearer than they are
        for i, z in zip(trace.kept, trace.iterates, strict=True):
            r = rest - divisors * (design.Q @ z)
            values[i] = smoothed_loss(r, q, trace.parameters[i])
        trace = Trace.of(trace, values=values)
    result = QuantileTrace.of(
        ending_at(trace, trace.x, check_loss(residuals, q), 0),
        lambda zs: design.coefficients(zs, level) + known,
        residuals=residuals,
        _columns=Columns.of(X, design.X.shape[1]),
    )
    return solver.report(result)


def _fit(
    design: Design, y: Array, q: float, limit: float, z: Array | None, solver: Solver
) -> Trace:
    """Take the MM steps in the coordinates of the design, and end at the best vertex."""
    # Only the side of the fit on which a response lies matters. So the MM steps see a
    # remote one, whose loss would hide that of the others, clipped to a limit.
    Q, clipped = design.Q, y.clip(-limit, limit)
    base = clipped @ Q  # least squares; measuring from it keeps digits
    r = clipped - Q @ base
    if design.intercept and design.divisors is None:
        shift = np.partition(r, k := int(q * len(y)))[k]
        base += shift * Q.sum(axis=0)
        r -= shift
    mean_loss = check_loss(r, q) / len(y) + max(EPS * np.abs(clipped).max(), 1e-120)

    enough = STEPS * len(SMOOTHINGS)
    trace = solver.at_most(enough).anneal(
        lambda smoothing: SmoothedQuantile(design, r, q, smoothing),
        mean_loss * SMOOTHINGS,
        0 * base if z is None else z - base,
        steps=STEPS,
    )
    trace = Trace.of(trace, lambda zs: zs + base)
    if trace.n_iter == solver.max_iter < enough:
        message = f"still moving after {trace.n_iter} steps. Raise max_iter."
        return Trace.of(trace, status=Status.MAX_ITER, message=message)
    vertex = best_vertex(Q, y, q, trace.x)
    if vertex is None:
        message = (
            "rounding error kept the simplex method from finding the exact answer."
        )
        return Trace.of(trace, status=Status.MAX_ITER, message=message)
    assert trace.parameters is not None
    return Trace.of(
        ending_at(trace, vertex, trace.value, trace.parameters[-1]),
        status=Status.CONVERGED,
        message=f"after {trace.n_iter} steps the simplex method found an optimal vertex.",
    )


def _limit(y: Array) -> float:
    """Return the size beyond which a centred response is remote."""
    return REACH * float(np.nan_to_num(sampled_median(y, nonzero_sizes), nan=1.0))


def _residuals(design: Design, y: Array, beta: Array) -> Array:
    """Return y - X beta, with 0 wherever that is only the rounding error of its terms."""
    slopes, constant = beta[design.intercept :], beta[: design.intercept].sum()
    r = y - (constant + design.X @ slopes)
    terms = np.abs(y) + np.abs(design.X) @ np.abs(slopes)
    return np.where(np.abs(r) > 32 * EPS * terms, r, 0)
