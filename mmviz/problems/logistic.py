"""Logistic regression under the fixed curvature of Böhning and Lindsay (1988)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_vector
from mmviz.core.problem import Array, Problem
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Trace
from mmviz.numerics.design import Design
from mmviz.problems.families.quadratic import QuadraticBound
from mmviz.problems.logistic_newton import solve_or_switch
from mmviz.problems.separation import separating_direction


class Logistic(Problem):
    """The log-likelihood of outcomes that are 1 with probability 1 / (1 + exp(-X beta)).

    X is factored once as Q R, with orthonormal Q, and the variable is z = R beta. The
    curvature bound X'X / 4 then becomes the number 1/4.

    Parameters
    ----------
    X, y, intercept
        As in `logistic_regression`.

    Attributes
    ----------
    design : Design
        Its ``coordinates(beta)`` gives z, and its ``coefficients(z)`` gives beta.
    """

    maximize = True
    scale = 1.0  # a standard error of z is at least 2

    def __init__(self, X: ArrayLike, y: ArrayLike, intercept: bool = True) -> None:
        self.design = Design(X, intercept)
        y = as_vector(y, "y", len(self.design.Q))
        if (other := (y != 0) & (y != 1)).any():
            row = other.argmax()
            raise ValueError(f"y must be 0 or 1, but has {y[row]:g} in row {row}")
        self.sign = 2 * y - 1

    def objective(self, x: Array) -> float:
        """Evaluate the log-likelihood."""
        return self._fit(x)[0]

    def surrogate(self, anchor: Array) -> QuadraticBound:
        """Build the quadratic that bends down as fast as any log-likelihood can."""
        value, residuals = self._fit(anchor)  # the residuals are y - p
        slope = residuals @ self.design.Q
        return QuadraticBound(anchor, value, slope, curvature=-1 / 4)

    def _fit(self, x: Array) -> tuple[float, Array]:
        """Return the log-likelihood and y - p, with no overflow and no cancellation."""
        margin = self.sign * (self.design.Q @ x)  # the log-odds of what happened
        odds = np.exp(-np.abs(margin))  # of the less likely outcome
        value = np.minimum(margin, 0).sum() - np.log1p(odds).sum()
        return float(value), self.sign * np.maximum(odds, margin < 0) / (1 + odds)

    def curvatures(self, x: Array) -> Array:
        """Return each case's p (1 - p), which the bound replaces by 1/4."""
        odds = np.exp(-np.abs(self.design.Q @ x))
        weights: Array = odds / (1 + odds) ** 2
        return weights

    @cached_property
    def separator(self) -> Array | None:
        """A direction in which the log-likelihood rises for ever, if there is one."""
        return separating_direction(self.design.Q, self.sign)

    def degeneracy(self, x: Array) -> str | None:
        """Report separable data, at any x."""
        if self.separator is None:
            return None
        if np.ptp(self.sign) == 0:
            return (
                f"no finite estimate exists, because every y is {self.sign[0] > 0:d}."
            )
        return (
            "no finite estimate exists, because a plane separates the 0s from the 1s "
            "(some cases may lie on it). Drop or merge the predictors responsible, or "
            "use a penalized fit."
        )

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one coordinate for each coefficient."""
        return super().as_start(as_vector(start, "start", self.design.Q.shape[1]))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LogisticTrace(Trace):
    """A `Trace` whose iterates are coefficients, the intercept first.

    Attributes
    ----------
    separator : ndarray or None
        On separable data, coefficients whose fit is nowhere negative where y is 1, and
        nowhere positive where y is 0. They point to the predictors responsible.
    """

    separator: Array | None


def logistic_regression(
    X: ArrayLike,
    y: ArrayLike,
    intercept: bool = True,
    *,
    start: ArrayLike | None = None,
    **options: Unpack[Options],
) -> LogisticTrace:
    """Fit a logistic regression by maximum likelihood, with no penalty.

    Parameters
    ----------
    X : array_like
        One row a case, with up to 5,000 columns, none a combination of the others.
    y : array_like
        Outcomes: 0 and 1, or False and True.
    intercept : bool
        Fit a constant term.
    start : array_like, optional
        Coefficients, the intercept first. By default, zero.
    **options
        Passed to `solve`. By default the steps are accelerated by SQUAREM. Where many
        outcomes are all but certain the fixed curvature can need millions of steps, so
        after 20 a safeguarded Newton's method takes over. Setting `accelerate`, even to
        None, keeps to the fixed curvature throughout.

    Returns
    -------
    LogisticTrace
        `x` holds the coefficients, the intercept first, and `value` is the log-likelihood.
        If a plane separates the classes, even with cases on it, the run ends after one
        step as ``degenerate``, and `x` is no estimate.

    References
    ----------
    Böhning and Lindsay (1988), Monotonicity of quadratic-approximation algorithms, Annals
    of the Institute of Statistical Mathematics 40, 641-663.

    Examples
    --------
    The odds are 1 to 2 in the first group and 2 to 1 in the second, four times as high.

    >>> fit = logistic_regression([0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1])
    >>> np.exp(fit.x).round(4).tolist()
    [0.5, 4.0]
    """
    problem = Logistic(X, y, intercept)
    design = problem.design
    z = np.zeros(design.Q.shape[1]) if start is None else design.coordinates(start)
    if "accelerate" in options:
        trace = solve(problem, z, warn=False, **options)
    else:
        trace = solve_or_switch(problem, z, options)
    direction = problem.separator
    separator = None if direction is None else design.coefficients(direction)
    return LogisticTrace.of(trace, design.coefficients, separator=separator).warn()
