"""Quantile regression, by the quadratic bound of Hunter and Lange (2000)."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_number, as_positive
from mmviz.core.problem import Array
from mmviz.numerics.design import Design
from mmviz.problems.families.least_squares import Regression, WeightedLeastSquares


class SmoothedQuantile(Regression):
    """The problem of minimizing the check loss, with its corner rounded.

    A residual r costs ``(|r| - eps log(1 + |r| / eps)) / 2 + (q - 1/2) r``, which rises
    to the check loss as the smoothing eps falls to zero.

    Parameters
    ----------
    X : array_like or None
        The predictors, one row a case. With None, the fit is a location: one number.
    y : array_like
        The responses.
    q : float
        The quantile, from 0.0001 to 0.9999.
    smoothing : float
        eps, in the units of y.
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
        self.q, self.smoothing = as_quantile(q), as_positive(smoothing, "smoothing")

    def objective(self, beta: Array) -> float:
        """Evaluate the smoothed loss at the coefficients beta."""
        return smoothed_loss(self.residuals(beta), self.q, self.smoothing)

    def surrogate(self, anchor: Array) -> WeightedLeastSquares:
        """Bound each term by [r + (2q - 1) a]^2 / 4a, plus a constant."""
        r, q, eps = self.residuals(anchor), self.q, self.smoothing
        a = eps + np.abs(r)
        shifted, weights = r + (2 * q - 1) * a, 1 / (4 * a)
        value = smoothed_loss(r, q, eps)
        return WeightedLeastSquares(anchor, value, self.X, shifted, weights)


def check_loss(r: Array, q: float) -> float:
    """Add up q r over the positive residuals, and (q - 1) r over the negative ones."""
    return float(r @ (q - (r < 0)))


def smoothed_loss(r: Array, q: float, eps: float) -> float:
    """Evaluate the check loss with |r| replaced by |r| - eps log(1 + |r| / eps)."""
    return check_loss(r, q) - eps / 2 * float(np.log1p(np.abs(r) / eps).sum())


def as_quantile(q: float) -> float:
    """Check the level of a quantile."""
    if not 1e-4 <= as_number(q, "q") <= 0.9999:
        raise ValueError(f"q must be between 0.0001 and 0.9999, not {q}")
    return float(q)
