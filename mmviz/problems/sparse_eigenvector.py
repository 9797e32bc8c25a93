"""Maximize x'Ax over the unit vectors with at most k nonzero coordinates."""

import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_count, as_positive, as_symmetric, as_vector
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import norm
from mmviz.problems.families.proximal import ProximalBound
from mmviz.problems.sets import SparseSphere

MAX_SIZE = 5000  # rows of A; the eigendecomposition takes time like their cube


class SparseEigenvector(Problem):
    """The problem of minimizing -x'Ax / 2 + rho dist(x, S)^2 / 2, for one rho.

    S is the set of unit vectors with at most k nonzero coordinates. With P the
    projection on S, the update is x_{n+1} = rho (rho I - A)^-1 P(x_n).

    Parameters
    ----------
    A : array_like
        A symmetric matrix of up to 5,000 rows.
    k : int
        The most nonzero coordinates.
    rho : float, optional
        The weight of the penalty. It must exceed the top eigenvalue of A, or the
        surrogate has no minimum. By default, 1.5 times the largest in magnitude.
    """

    def __init__(self, A: ArrayLike, k: int, rho: float | None = None) -> None:
        self.A = symmetric_matrix(A)
        self.k = as_count(k, "k", high=len(self.A))
        self.constraint = SparseSphere(self.k)
        self.eigenvalues, self.eigenvectors = np.linalg.eigh(self.A)
        if rho is None:
            rho = 1.5 * (np.abs(self.eigenvalues).max() or 1.0)
        self.rho = self._checked(rho)

    def at(self, rho: float) -> Self:
        """Return the problem for another rho, without decomposing A again."""
        other = copy.copy(self)
        other.rho = self._checked(rho)
        return other

    def f(self, x: Array) -> float:
        """Evaluate -x'Ax / 2."""
        return -float(x @ self.A @ x) / 2

    def prox(self, y: Array, t: float) -> Array:
        """Return (I - tA)^-1 y, where A = V diag(eigenvalues) V'."""
        V = self.eigenvectors
        x: Array = V @ ((V.T @ y) / (1 - t * self.eigenvalues))
        return x

    def objective(self, x: Array) -> float:
        """Evaluate -x'Ax / 2 + rho dist(x, S)^2 / 2."""
        return self.f(x) + self.rho / 2 * norm(x - self.constraint.nearest(x)) ** 2

    def surrogate(self, anchor: Array) -> ProximalBound:
        """Bound dist(x, S) by |x - P(x_n)|, where x_n is the anchor."""
        projection = self.constraint.nearest(anchor)
        return ProximalBound(anchor, projection, self.f, self.prox, self.rho)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a vector with one value for each row of A."""
        return super().as_start(as_vector(start, "start", len(self.A)))

    def _checked(self, rho: float) -> float:
        if as_positive(rho, "rho") <= self.eigenvalues[-1]:
            raise ValueError(
                f"rho must exceed the top eigenvalue of A, {self.eigenvalues[-1]:.6g}, "
                f"or the surrogate has no minimum; it is {rho:.6g}"
            )
        return float(rho)


def symmetric_matrix(given: ArrayLike) -> Array:
    """Accept the matrix A, or refuse it."""
    hint = "for a table of data, pass its covariance matrix"
    return as_symmetric(given, "A", MAX_SIZE, hint)
