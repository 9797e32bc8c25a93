"""Robust regression with the Geman-McClure loss, by reweighted least squares."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_positive
from mmviz.core.problem import Array
from mmviz.numerics.design import Design
from mmviz.problems.families.least_squares import Regression, WeightedLeastSquares


class GemanMcClure(Regression):
    """The Geman-McClure loss: f(beta) = sum of r_i^2 / (c + r_i^2), with r = y - X beta.

    The function h(s) = s / (c + s) is concave, so it lies below its tangent at s = r_i^2.
    That gives a weighted sum of squares with the weights w_i = c / (c + r_i^2)^2.

    Parameters
    ----------
    X : array_like or None
        The predictors, one row a case. With None, the fit is a location: one number.
    y : array_like
        The responses.
    c : float
        The squared residual at which the loss of a case is 1/2. No loss exceeds 1.
    intercept : bool
        Fit an intercept, which is then the first coefficient.
    scale : float, optional
        As in `Problem`.
    """

    def __init__(
        self,
        X: ArrayLike | Design | None,
        y: ArrayLike,
        c: float = 1.0,
        intercept: bool = True,
        *,
        scale: float | None = None,
    ) -> None:
        super().__init__(X, y, intercept)
        self.c = as_positive(c, "c")
        self.scale = None if scale is None else as_positive(scale, "scale")

    def objective(self, x: Array) -> float:
        """Evaluate the loss at the coefficients x."""
        r = self.residuals(x)
        return float(np.sum(r**2 / (self.c + r**2)))

    def surrogate(self, anchor: Array) -> WeightedLeastSquares:
        """Replace each h(s) = s / (c + s) by its tangent at s = r^2."""
        r, c = self.residuals(anchor), self.c
        s = r**2
        f = float(np.sum(s / (c + s)))
        w = c / (c + s) / (c + s)  # h'(s), in two divisions to avoid overflow
        return WeightedLeastSquares(anchor, f, self.X, r, w)
