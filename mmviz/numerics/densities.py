"""Compute with probability densities through their logarithms, which do not underflow."""

import numpy as np

from mmviz.core.problem import Array


def log_sum_exp(a: Array) -> Array:
    """Return the log of the sum of exp(a) in each row."""
    top = a.max(axis=1)  # subtracted first, so that exp cannot overflow
    total: Array = top + np.log(np.exp(a - top[:, None]).sum(axis=1))
    return total


def normal_log_density(y: Array, mu: Array, L: Array) -> Array:
    """Return, at [i, j], the log density of y[i] with mean mu[j] and covariance L[j] L[j]'."""
    squares = np.empty((len(mu), len(y)))
    for j, inverse in enumerate(invert_lower(L)):
        u = inverse @ (y - mu[j]).T
        squares[j] = np.einsum("ai,ai->i", u, u)
    return normal_log_peak(L) - squares.T / 2


def normal_log_peak(L: Array) -> Array:
    """Return the log density at the mean, for each covariance L[j] L[j]'."""
    diagonals = L.diagonal(axis1=1, axis2=2)
    return np.asarray(-np.log(np.sqrt(2 * np.pi) * diagonals).sum(axis=1))


def invert_lower(L: Array) -> Array:
    """Invert lower triangular matrices by substitution, which keeps the zeros exact."""
    # LAPACK has no rows to swap in an upper triangle, so it is given the transpose.
    return np.ascontiguousarray(np.linalg.inv(L.mT).mT, dtype=float)
