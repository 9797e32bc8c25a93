"""Quantile regression, by the quadratic bound of Hunter and Lange (2000)."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_number, as_positive
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS
from mmviz.core.solve import Options, anneal
from mmviz.core.trace import Status, Trace
from mmviz.fit.regression.linear import centred
from mmviz.numerics.design import Design
from mmviz.numerics.medians import sampled_median
from mmviz.problems.families.least_squares import (
    Regression,
    WeightedLeastSquares,
)
from mmviz.problems.quantile_corner import is_balanced, nearest_corner

FENCE = 1e4  # a response this many typical deviations away counts as wild


class SmoothedQuantile(Regression):
    """The problem of minimizing the check loss, with its corner rounded.

    A residual r costs ``(|r| - e log(1 + |r| / e)) / 2 + (q - 1/2) r``, which rises to
    the check loss as the smoothing e falls to zero.

    Parameters
    ----------
    X : array_like or None
        The predictors, one row a case. With None, the fit is a location: one number.
    y : array_like
        The responses.
    q : float
        The quantile, from 0.0001 to 0.9999.
    smoothing : float
        e, in the units of y.
    intercept : bool
        Fit an intercept, which is then the first coefficient.
    """

    stop_on_objective = True  # a whole segment of fits may be best

    def __init__(
        self,
        X: ArrayLike | Design | None,
        y: ArrayLike,
        q: float,
        smoothing: float,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, y, intercept)
        self.q, self.smoothing = _as_quantile(q), as_positive(smoothing, "smoothing")

    def objective(self, x: Array) -> float:
        """Evaluate the smoothed loss at the coefficients x."""
        return self.surrogate(x).value

    def surrogate(self, anchor: Array) -> WeightedLeastSquares:
        """Bound each term by a parabola in its residual, and complete the square."""
        r, q, e = self.residuals(anchor), self.q, self.smoothing
        size = np.abs(r)
        value = check_loss(r, q) - e / 2 * float(np.log1p(size / e).sum())
        a = e + size
        shifted, weights = r + (2 * q - 1) * a, 0.25 / a
        return WeightedLeastSquares(anchor, value, self.X, shifted, weights)


def check_loss(r: Array, q: float) -> float:
    """Charge q for each unit of positive residual, and 1 - q for each negative unit."""
    return float(r @ (q - (r < 0)))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class QuantileTrace(Trace):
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
    **options: Unpack[Options],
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
    **options
        Passed to `anneal`. Nesterov's acceleration is on unless ``accelerate=None``.

    Returns
    -------
    QuantileTrace
        Where several fits share the least loss, `x` is one of them.

    Notes
    -----
    The smoothing shrinks in stages (Hunter and Lange, 2000). After each, the exact fit to
    the nearest cases is tested, and ends the run if it is provably optimal. Otherwise
    the run ends when the loss has settled.

    Examples
    --------
    >>> fit = quantile_regression([0, 1, 2, 3, 4], [1, 4, 5, 0, 9])
    >>> print(fit.x.round(6), round(fit.value, 6))
    [1. 2.] 4.0
    """
    design, q = Design(X, intercept), _as_quantile(q)
    rest, level = centred(design, y)
    given = None if start is None else design.coordinates(start, level=level)
    options.setdefault("accelerate", "nesterov")

    # Only the side of the fit on which a response lies matters. So a wild one, whose loss
    # would swamp the rest, is pulled in to a fence, unless the fit then reaches it.
    sizes = np.abs(rest[rest != 0])
    fence = FENCE * (sampled_median(sizes) if sizes.size else 1.0)
    while True:
        tame = rest.clip(-fence, fence)
        trace = _fit(design, tame, q, given, options)
        fitted = design.Q @ trace.x
        if np.all((np.sign(rest) * fitted)[tame != rest] < fence / 2):
            break
        fence *= FENCE

    assert trace.parameters is not None
    values = trace.values + check_loss(rest - tame, q)
    if np.any(tame != rest):  # the smoothing, too, depends a little on the wild ones
        for i, z in zip(trace.kept, trace.iterates, strict=True):
            values[i] = SmoothedQuantile(
                design, rest, q, trace.parameters[i]
            ).objective(z)
    return QuantileTrace.of(
        trace,
        lambda zs: design.coefficients(zs, level),
        values=np.append(values[:-1], check_loss(rest - fitted, q)),
        parameters=np.append(trace.parameters[:-1], 0),
        residuals=rest - fitted,
    ).warn()


def _fit(
    design: Design, y: Array, q: float, start: Array | None, options: Options
) -> Trace:
    """Shrink the smoothing until the nearest corner is optimal, or the loss settles."""
    Q, base = design.Q, y @ design.Q  # measure from least squares, to keep digits
    if design.intercept:
        k = int(q * len(y))
        base += np.partition(y - Q @ base, k)[k] * Q.sum(axis=0)
    r = y - Q @ base
    tail, rounding = min(q, 1 - q), max(EPS * np.abs(y).max(), 1e-120)
    # The loss there, and what it would be with every residual on its cheap side.
    high, low = check_loss(r, q) + rounding, tail * np.abs(r).sum() + rounding
    schedule = np.geomspace(0.005 * high, 1e-9 * low, 8) / len(y)
    proved: list[Array] = []

    def problem_at(smoothing: float) -> SmoothedQuantile:
        problem = SmoothedQuantile(design, r, q, smoothing)
        problem.scale = 1e-3 * low  # the loss must settle well beyond its sixth digit
        return problem

    def solved(z: Array) -> bool:
        corner = nearest_corner(Q, r, z)
        if is_balanced(Q, r - Q @ corner, q, blur=schedule[-1]):
            proved.append(corner)
        return bool(proved)

    z = 0 * base if start is None else start - base
    steps = round(7 / np.sqrt(tail))  # an extreme quantile pulls weakly
    trace = anneal(
        problem_at, schedule, z, steps=steps, until=solved, warn=False, **options
    )
    if proved:
        trace = Trace.of(
            trace,
            iterates=np.vstack([trace.iterates[:-1], *proved]),
            status=Status.CONVERGED,
            message=f"after {trace.n_iter} steps the nearest corner proved optimal.",
        )
    return Trace.of(trace, lambda zs: zs + base)


def _as_quantile(q: float) -> float:
    if not 1e-4 <= as_number(q, "q") <= 0.9999:
        raise ValueError(f"q must be between 0.0001 and 0.9999, not {q}")
    return float(q)
