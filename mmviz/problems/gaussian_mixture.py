"""The likelihood of a Gaussian mixture with full covariances, and its M step."""

import math
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.frames import column_name, require_aligned
from mmviz.core.inputs import (
    as_array,
    as_count,
    as_frequencies,
    as_matrix,
    as_number,
    require_moderate,
)
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS
from mmviz.numerics.densities import invert_lower, normal_log_density
from mmviz.problems.families.mixture import Mixture, emptied

MAX_PARAMETERS = 1_000_000
JITTER = 1e-13  # a variance is raised by this share, to cover its rounding error
COLLAPSED = 1e-3  # rounding error is this share of the width of a collapsed component


class GaussianMixture(Mixture):
    """The log-likelihood of k normal components, each with its own covariance.

    With the responsibilities w_ij, and N_j = sum_i w_ij, the M step is::

        pi_j = N_j / sum_l N_l
        mu_j = sum_i w_ij y_i / N_j
        Sigma_j = sum_i w_ij (y_i - mu_j)(y_i - mu_j)' / N_j

    The point x has a row for each component. It holds the weight pi, the mean mu, and the
    lower triangular Cholesky factor L of the covariance Sigma = L L', in the order
    pi; mu_1, L_11; mu_2, L_21, L_22; and so on. With one variable, a row is (weight, mean,
    standard deviation). `pack` and `unpack` convert to and from x.

    Parameters
    ----------
    data : array_like, shape (m, d)
        One row a case. A sequence is one column.
    k : int
        The number of components. They may have up to a million parameters in all.
    counts : array_like, optional
        How many cases each row stands for. By default, one.
    variance_floor : float
        The least variance that a component may have in any direction, once each column is
        scaled to have variance 1. With the default of 0, the likelihood has no upper
        bound, and a component that collapses ends the run as ``degenerate``.
    """

    # A covariance matrix cannot hold a width below this share of its other widths.
    _least_width = 2e-6

    def __init__(
        self,
        data: ArrayLike,
        k: int,
        counts: ArrayLike | None = None,
        variance_floor: float = 0.0,
    ) -> None:
        self.data = as_matrix(data, "data", cases=True)
        m, d = self.data.shape
        self.k = as_count(k, "k", high=m)
        if self.k * (d + 1) * (d + 2) // 2 > MAX_PARAMETERS:
            raise ValueError(
                f"k = {k} with {d} columns needs over {MAX_PARAMETERS:,} parameters"
            )
        counts_or_ones = np.ones(m) if counts is None else counts
        self.counts = as_frequencies(counts_or_ones, "counts", m, cases=True)
        require_aligned(data=data, counts=counts)
        self.variance_floor = as_number(variance_floor, "variance_floor")
        if not 0 <= self.variance_floor < 1:
            raise ValueError(
                "variance_floor is a share of each column's variance, so it must be at "
                f"least 0 and below 1, not {variance_floor}"
            )
        self._names = [column_name(data, a) for a in range(d)]
        sizes = np.maximum(self.data.max(axis=0), -self.data.min(axis=0))
        require_moderate(sizes, "data", 1e120)
        self._rounding = EPS * np.maximum(sizes, 1e-130)  # the error in each column

    def log_joint(self, x: Array) -> Array:
        """Return the log of pi_j p_j(y_i), at [i, j]."""
        pi, mu, L = split(x)  # the covariance of component j is L[j] @ L[j].T
        return np.asarray(np.log(pi) + normal_log_density(self.data, mu, L))

    def m_step(self, w: Array) -> Array:
        """Return each component's share, weighted mean and weighted covariance."""
        y, w = self.data, self.counts[:, None] * w
        N = w.sum(axis=0)
        pi = N / N.sum()
        mu = w.T @ y / N[:, None]
        Sigma = [(w[:, j] * (y - mu[j]).T) @ (y - mu[j]) / N[j] for j in range(self.k)]
        return join(pi, mu, self.cholesky(Sigma))

    def cholesky(self, Sigma: ArrayLike) -> Array:
        """Factor k covariances as L L', after raising them to the variance floor.

        Each variance also gains its own rounding error, so that L is never singular.
        """
        Sigma = np.asarray(Sigma)
        if self.variance_floor:
            # Raising the small eigenvalues gives the exact maximum of Q above the floor.
            values, V = np.linalg.eigh(Sigma / self._units)
            shortfall = np.maximum(self.variance_floor - values, 0)
            Sigma = Sigma + (V * shortfall[:, None]) @ V.mT * self._units
        error = JITTER * Sigma + 4 * self._rounding**2
        return np.asarray(np.linalg.cholesky(Sigma + error * np.eye(len(self._names))))

    def unpack(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the weights (k), means (k, d) and covariances (k, d, d) in x."""
        pi, mu, L = split(x)
        return pi, mu, L @ L.mT

    def pack(
        self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike
    ) -> Array:
        """Build x from k weights, k means and k covariances (variances, if d = 1)."""
        k, d = self.k, self.data.shape[1]
        pi, mu = _shaped(weights, "weights", (k,)), _shaped(means, "means", (k, d))
        Sigma = _shaped(covariances, "covariances", (k, d, d))
        if pi.min() <= 0:
            raise ValueError("weights must be positive")
        try:
            L = np.asarray(np.linalg.cholesky(Sigma), float)
        except np.linalg.LinAlgError:
            raise ValueError("covariances must be positive definite") from None
        sd = np.linalg.norm(L, axis=2, keepdims=True)
        if np.any(np.abs(Sigma - Sigma.mT) > 1e-6 * sd * sd.mT):
            raise ValueError("covariances must be symmetric")
        return join(pi / pi.sum(), mu, L)

    def contains(self, x: Array) -> bool:
        """Say whether the weights and the diagonal of L are positive, and the floor holds."""
        if not x[:, _layout(x.shape[1]).diagonal()].min() > 0:
            return False
        if not self.variance_floor:
            return True
        least = np.linalg.eigvalsh(self.unpack(x)[2] / self._units).min()
        return bool(least >= self.variance_floor - JITTER * len(self._names))

    def repair(self, x: Array) -> Array:
        """Raise the covariances to the variance floor."""
        if not self.variance_floor:
            return x
        _, mu, Sigma = self.unpack(x)
        return join(x[:, 0], mu, self.cholesky(Sigma))

    def degeneracy(self, x: Array) -> str | None:
        """Notice a component that is empty, or not much wider than rounding error."""
        pi, _, L = split(x)
        sd = np.linalg.norm(L, axis=2)
        least = self._rounding / COLLAPSED + self._least_width * sd
        thinness = (np.abs(invert_lower(L)) @ least[:, :, None]).max(axis=(1, 2))
        if thinness.max() < 1:
            return emptied(pi)
        j = thinness.argmax()
        size = round(pi[j] * self.counts.sum())
        tied = np.flatnonzero(sd[j] <= least[j])
        if size == 1:
            row = self.memberships(x)[:, j].argmax()
            cause = f"If row {row} is an outlier, leave it out."
        elif len(tied):
            cause = f"They all have the same value in column {self._names[tied[0]]}."
        elif size <= len(self._names):
            cause = f"A covariance needs at least {len(self._names) + 1} cases."
        else:
            cause = "Among them, one column is a linear function of the others."
        return (
            f"component {j} has collapsed onto {size} of the cases, where the likelihood "
            f"has no upper bound. {cause} To keep the variances above 0, pass "
            "variance_floor=1e-3 or so; or use fewer components, or another start."
        )

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a point such as `pack` returns, and raise it to the variance floor."""
        d = self.data.shape[1]
        x = _shaped(start, "start", (self.k, (d + 1) * (d + 2) // 2))
        return super().as_start(self.repair(x))

    @cached_property
    def _units(self) -> Array:
        """The products of the columns' standard deviations, which scale the floor."""
        y, share = self.data, self.counts / self.counts.sum()
        sd = np.maximum(np.sqrt(share @ (y - share @ y) ** 2), self._rounding)
        return np.outer(sd, sd)


def split(x: Array) -> tuple[Array, Array, Array]:
    """Return the weights pi, scaled to sum to 1, the means mu and the factors L in x."""
    places = _layout(x.shape[1])[1:]
    return x[:, 0] / x[:, 0].sum(), x[:, places[:, 0]], np.tril(x[:, places[:, 1:]])


def join(pi: Array, mu: Array, L: Array) -> Array:
    """Build x from the weights, the means and the factors."""
    d = mu.shape[1]
    rows = np.concatenate([mu[:, :, None], L], axis=2)
    return np.column_stack([pi, rows[:, np.tri(d, d + 1, 1, dtype=bool)]])


@cache
def _layout(length: int) -> NDArray[np.intp]:
    """Give the place in a row of x of each entry of the triangle [[pi, 0], [mu, L]]."""
    side = math.isqrt(2 * length)
    places = np.zeros((side, side), np.intp)
    places[np.tril_indices(side)] = np.arange(length)
    return places


def _shaped(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Array:
    """Check a shape, in which axes of length 1 may be left out."""
    array = as_array(values, name)
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise ValueError(
            f"{name} must have shape {tuple(map(int, shape))}, not {array.shape}"
        )
    return array.reshape(shape)
