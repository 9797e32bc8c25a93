"""Logistic regression under the fixed curvature of Böhning and Lindsay (1988)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_vector
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.numerics.design import DesignMatrix
from mmviz.numerics.separation import separating_direction


@dataclass(eq=False)
class LogisticBound(Surrogate):
    """The surrogate f(beta_n) + r'X d - d'(X'X / 4) d / 2, where d = beta - beta_n.

    Parameters
    ----------
    anchor, value
        The coefficients beta_n, and f(beta_n).
    design : DesignMatrix
        The predictors X, as `Logistic` holds them, with X'X factored once.
    r : ndarray
        The residuals y - p at the anchor.
    """

    anchor: Array
    value: float
    design: DesignMatrix
    r: Array

    def __call__(self, beta: Array) -> float:
        """Evaluate the quadratic, whose Hessian is -X'X / 4 at every anchor."""
        Xd = self.design.X @ (beta - self.anchor)
        return self.value + float(self.r @ Xd - Xd @ Xd / 8)

    def optimize(self) -> Array:
        """Add 4 (X'X)^-1 X'r: regress the residuals on X, and move four times as far."""
        return self.anchor + 4 * self.design.regress(self.r)


class Logistic(Problem):
    """The log-likelihood of outcomes that are 1 with probability p = 1 / (1 + exp(-X beta)).

    The variable is beta, the intercept first, and the objective is
    f(beta) = sum of y_i x_i'beta - log(1 + exp(x_i'beta)).
    Since p (1 - p) <= 1/4, its curvature never exceeds X'X / 4.

    Parameters
    ----------
    X, y, intercept
        As in `logistic_regression`.

    Attributes
    ----------
    design : DesignMatrix
        The predictors, with X'X factored once. The problem works in the units of the
        data, so ``coordinates(beta)`` and ``coefficients(beta)`` both return beta.
    """

    maximize = True

    def __init__(self, X: ArrayLike, y: ArrayLike, intercept: bool = True) -> None:
        self.design = DesignMatrix(X, intercept)
        self.X, self.y = self.design.X, as_outcomes(y, len(self.design.X))
        require_aligned(X=X, y=y)

    def objective(self, beta: Array) -> float:
        """Add up log p where y is 1, and log(1 - p) where y is 0."""
        return -float(np.logaddexp(0, (1 - 2 * self.y) * (self.X @ beta)).sum())

    def surrogate(self, anchor: Array) -> LogisticBound:
        """Find the residuals r = y - p, which are all that changes from step to step."""
        p = expit(self.X @ anchor)  # 1 / (1 + exp(-X beta))
        return LogisticBound(anchor, self.objective(anchor), self.design, r=self.y - p)

    @cached_property
    def separator(self) -> Array | None:
        """A direction of beta in which the log-likelihood rises for ever, if there is one."""
        basis = self.design.orthonormal
        direction = separating_direction(basis.Q, 2 * self.y - 1)
        return None if direction is None else basis.coefficients(direction)

    def degeneracy(self, beta: Array) -> str | None:
        """Report separable data, at any beta."""
        return None if self.separator is None else no_estimate(self.y)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one number for each coefficient."""
        return super().as_start(self.design.coordinates(start))


def expit(t: Array) -> Array:
    """Return 1 / (1 + exp(-t)), without overflow."""
    p: Array = np.exp(-np.logaddexp(0, -t))
    return p


def as_outcomes(y: ArrayLike, length: int) -> Array:
    """Check that each outcome is 0 or 1."""
    y = as_vector(y, "y", length, cases=True)
    if (other := (y != 0) & (y != 1)).any():
        row, levels = other.argmax(), np.unique(y)
        remedy = (
            "To model the probability of the larger value, pass "
            f"np.asarray(y) == {levels[-1].item()!r}".removesuffix(".0")
            if len(levels) <= 2
            else f"It has {len(levels)} different values. To model the probability that "
            "y exceeds some value c, pass np.asarray(y) > c"
        )
        raise ValueError(
            f"y must be 0 or 1, but has {y[row]:g} in row {row}. {remedy}."
        )
    return y


def no_estimate(y: Array) -> str:
    """Explain why separable data have no maximum likelihood estimate."""
    if y.min() == y.max():
        return f"no finite estimate exists, because every y is {y[0]:.0f}."
    return (
        "no finite estimate exists, because a plane separates the 0s from the 1s "
        "(some cases may lie on it). Drop or merge the predictors responsible, or "
        "use a penalized fit."
    )
