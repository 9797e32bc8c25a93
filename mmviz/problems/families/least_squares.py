"""The weighted-least-squares surrogate: one parabola for each residual."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_vector
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.numerics.design import Design
from mmviz.numerics.least_squares import weighted_fit


@dataclass(eq=False)
class WeightedLeastSquares(Surrogate):
    """The surrogate f(a) + sum of w (r(x)^2 - r(a)^2), where r(x) = r(a) - X (x - a).

    Parameters
    ----------
    anchor, value
        The coefficients a, and f(a).
    X : ndarray
        The predictors, one row a case.
    residuals, weights : ndarray
        r(a) and w, one for each case.
    """

    anchor: Array
    value: float
    X: Array
    residuals: Array
    weights: Array

    def __call__(self, x: Array) -> float:
        """Evaluate the quadratic."""
        change = self.X @ np.ravel(x - self.anchor)
        return self.value + float(
            self.weights @ (change * (change - 2 * self.residuals))
        )

    def optimize(self) -> Array:
        """Regress the residuals on X with these weights, and add that fit."""
        step = weighted_fit(self.X, self.residuals, self.weights)
        return self.anchor + step.reshape(np.shape(self.anchor))


class Regression(Problem):
    """A problem whose objective depends on coefficients through the residuals y - X beta.

    Parameters
    ----------
    X : array_like, Design or None
        The predictors, one row a case. With None, the fit is a location: one number.
        With a `Design`, the iterates are its orthonormal coordinates.
    y : array_like
        The responses.
    intercept : bool
        Put a column of ones before those of an array X.
    """

    def __init__(
        self, X: ArrayLike | Design | None, y: ArrayLike, intercept: bool = True
    ) -> None:
        require_aligned(X=X, y=y)
        if X is None:
            self.X = np.ones((len(as_vector(y, "y", cases=True)), 1))
        elif isinstance(X, Design):
            self.X = X.Q
        else:
            given = Design(X, intercept, robust=True).X
            self.X = np.insert(given, 0, 1, axis=1) if intercept else given
        self.y = as_vector(y, "y", len(self.X), cases=True)

    def residuals(self, beta: Array) -> Array:
        """Return y - X beta."""
        return self.y - self.X @ np.ravel(beta)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one number for each coefficient."""
        beta = as_vector(start, "start", self.X.shape[1])
        return super().as_start(beta if np.ndim(start) else beta[0])
