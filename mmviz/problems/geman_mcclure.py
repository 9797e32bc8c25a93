"""Robust regression with the Geman-McClure loss, by reweighted least squares."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_count, as_positive
from mmviz.core.problem import Array
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace
from mmviz.fit.regression.linear import centred
from mmviz.fit.restarts import generator
from mmviz.numerics.design import Design
from mmviz.numerics.medians import sampled_median
from mmviz.problems.families.least_squares import (
    Regression,
    WeightedLeastSquares,
)
from mmviz.problems.robust_start import noise_level, resolution, robust_start


class GemanMcClure(Regression):
    """The problem of minimizing the sum of r^2 / (c + r^2) over the residuals r.

    Parameters
    ----------
    X : array_like or None
        The predictors, one row a case. With None, the fit is a location: one number.
    y : array_like
        The responses.
    c : float
        The squared residual that costs half as much as the wildest outlier.
    intercept : bool
        Fit an intercept, which is then the first coefficient.
    """

    def __init__(
        self,
        X: ArrayLike | Design | None,
        y: ArrayLike,
        c: float = 1.0,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, y, intercept)
        self.c = as_positive(c, "c")

    def objective(self, x: Array) -> float:
        """Evaluate the loss at the coefficients x."""
        return self.surrogate(x).value

    def surrogate(self, anchor: Array) -> WeightedLeastSquares:
        """Replace each h(s) = s / (c + s) by its tangent at s = r^2."""
        r, c = self.residuals(anchor), self.c
        s = r**2
        value = float((s / (c + s)).sum())
        weights = c / (c + s) / (c + s)  # h'(s); the square could overflow
        return WeightedLeastSquares(anchor, value, self.X, r, weights)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RobustTrace(Trace):
    """A Geman-McClure fit: `x` holds the coefficients, and `value` the loss.

    Attributes
    ----------
    c : float
        The constant of the loss, as given or as estimated.
    residuals : ndarray
        y minus its fitted value, for each case.
    weights : ndarray
        Each case's final weight, relative to that of a case fitted exactly: from 1 down
        to nearly 0 for an outlier.
    """

    c: float
    residuals: Array
    weights: Array


def robust_regression(
    X: ArrayLike,
    y: ArrayLike,
    c: float | None = None,
    intercept: bool = True,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> RobustTrace:
    """Fit a linear model that ignores outliers, by minimizing the Geman-McClure loss.

    Parameters
    ----------
    X : array_like
        The predictors, one row a case, in up to 5,000 columns.
    y : array_like
        The responses.
    c : float, optional
        The squared residual that costs half as much as the wildest outlier. By default
        4 sigma^2, where sigma is a robust estimate of the noise, made once. If most
        cases fit exactly, sigma is set just above rounding error.
    intercept : bool
        Fit an intercept, which is then the first coefficient.
    start : array_like, optional
        The first coefficients. By default, the best of many candidates.
    restarts : int, optional
        How many candidates to draw, each an exact fit to a random few cases. By default
        from 20 to 1,000, according to the number of coefficients.
    seed : int
        Seeds that draw.
    **options
        Passed to `solve`. SQUAREM is on unless ``accelerate=None``.

    Returns
    -------
    RobustTrace

    Notes
    -----
    The loss has many local minima, and the start decides which is found. Beyond about 20
    predictors a random subset is rarely free of outliers. The search then relies on two
    more candidates: least squares on all cases, and on those with central predictors.
    They can miss outliers that are remote only in a combination of the predictors.
    A tight clump that holds over a third of the cases can capture the fit, and so can
    a smaller one when there are fewer than about ten cases for each coefficient.

    Examples
    --------
    >>> fit = robust_regression([0, 1, 2, 3, 4, 5], [1, 3, 5, 1000, 9, 11])
    >>> print(fit.x.round(6), fit.weights.round(6))
    [1. 2.] [1. 1. 1. 0. 1. 1.]
    """
    design = Design(X, intercept, robust=True)
    rest, level = centred(design, y)
    if c is not None and not 1e-250 < as_positive(c, "c") < 1e250:
        raise ValueError(f"c must be between 1e-250 and 1e250, not {c}")
    if restarts is not None:
        restarts = as_count(restarts, "restarts", high=1_000_000)
    rng = generator(seed)
    given = None if start is None else design.coordinates(start, level=level)

    # A given start may be a poor fit, so it cannot be trusted to show the noise.
    z = given
    if z is None or c is None:
        z = robust_start(design, rest, restarts, rng)
    if c is None:
        floor = resolution(design, rest + level, z)
        c = 4 * max(noise_level(design, rest, z), floor) ** 2

    # Measure from a close fit, or the rounding of y would be noise in every step.
    r = rest - design.Q @ z
    base, r = (
        (z, r)
        if sampled_median(np.abs(r)) <= sampled_median(np.abs(rest))
        else (0 * z, rest)
    )
    problem = GemanMcClure(design, r, c)
    problem.scale = min(np.sqrt(c), np.abs(r).max() or 1) * np.sqrt(len(r))
    options.setdefault("accelerate", "squarem")
    trace = solve(
        problem, (z if given is None else given) - base, warn=False, **options
    )
    g = problem.surrogate(trace.x)
    return RobustTrace.of(
        trace,
        lambda zs: design.coefficients(zs + base, level),
        c=problem.c,
        residuals=g.residuals,
        weights=c * g.weights,
    ).warn()
