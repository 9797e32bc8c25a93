"""The likelihood of a Poisson mixture, and its E and M steps."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_count, as_frequencies, as_vector
from mmviz.core.problem import Array
from mmviz.problems.families.mixture import Mixture, emptied

MAX_VALUE = 1e10  # past this, y log y - log y! is mostly rounding error
MAX_COMPONENTS = 100
TINY = np.finfo(float).tiny  # stands for a mean of 0, so that 0 log 0 is 0


class PoissonMixture(Mixture):
    """The log-likelihood of k Poisson components, log y! included.

    Component j has the probabilities p_j(y) = lambda_j^y exp(-lambda_j) / y!. If the
    value y_i was seen n_i times and has the responsibilities w_ij, the M step is::

        N_j = sum_i n_i w_ij,  pi_j = N_j / sum_l N_l,  lambda_j = sum_i n_i w_ij y_i / N_j

    The point x holds every weight but the last, and then the k means. So for k = 2 it
    is (pi, lambda_1, lambda_2).

    Parameters
    ----------
    values : array_like
        The observations: whole numbers from 0 to 1e10.
    k : int
        The number of components: at most 100, and at most the number of distinct values.
    counts : array_like, optional
        How often each value was seen. By default, once.

    Attributes
    ----------
    values, counts : ndarray
        The distinct values in order, and how often each was seen.
    """

    def __init__(
        self, values: ArrayLike, k: int, counts: ArrayLike | None = None
    ) -> None:
        self.values, self.counts = _tabulate(values, counts)
        self.k = as_count(k, "k", high=MAX_COMPONENTS)
        if self.k > len(self.values):
            raise ValueError(
                f"k is {k}, but values has only {len(self.values)} distinct values"
            )
        self.log_factorials = np.array([math.lgamma(y + 1) for y in self.values])

    def unpack(self, x: Array) -> tuple[Array, Array]:
        """Split x into the k weights and the k means."""
        weights = np.array(x[: self.k], float)
        weights[-1] = 1 - weights[:-1].sum()
        return weights, x[self.k - 1 :]

    def log_joint(self, x: Array) -> Array:
        """Return the log of pi_j p_j(y_i), at [i, j]."""
        pi, lam = np.maximum(self.unpack(x), TINY)[:, :, None]
        log_p = self.values * np.log(lam) - lam - self.log_factorials
        return np.asarray(np.log(pi) + log_p).T

    def m_step(self, w: Array) -> Array:
        """Return each component's share of the cases, and its weighted mean."""
        y, n = self.values, self.counts
        N = n @ w
        pi = N / N.sum()
        lam = (n * y) @ w / N
        return np.concatenate([pi[:-1], lam])

    def contains(self, x: Array) -> bool:
        """Say whether the weights and the means are nonnegative."""
        return bool(x.min() >= 0 and x[: self.k - 1].sum() <= 1)

    def degeneracy(self, x: Array) -> str | None:
        """Notice an empty component."""
        return emptied(self.unpack(x)[0])

    def as_start(self, start: ArrayLike) -> Array:
        """Accept k - 1 weights and then k means."""
        return super().as_start(as_vector(start, "start", 2 * self.k - 1))


def as_whole_numbers(values: ArrayLike, name: str) -> Array:
    """Check observations that a Poisson distribution could have given."""
    y = as_vector(values, name, cases=True)
    bad = (y < 0) | (y > MAX_VALUE) | (y != np.floor(y))
    if bad.any():
        raise ValueError(
            f"{name} must be whole numbers from 0 to {MAX_VALUE:g}, but has "
            f"{y[bad.argmax()]} in row {bad.argmax()}"
        )
    return y


def _tabulate(values: ArrayLike, counts: ArrayLike | None) -> tuple[Array, Array]:
    """Merge equal values, so that a step costs the same for any size of sample."""
    y = as_whole_numbers(values, "values")
    n = None if counts is None else as_frequencies(counts, "counts", len(y), cases=True)
    require_aligned(values=values, counts=counts)
    if (top := y.max()) <= 2 * len(y):  # small enough to count without sorting
        distinct, index = np.arange(top + 1), y.astype(np.intp)
    else:
        distinct, index = np.unique(y, return_inverse=True)
    totals = np.bincount(index, n).astype(float)
    return distinct[totals > 0], totals[totals > 0]
