"""Make new starts from a fitted Gaussian mixture, by dividing one component's cases in two.

EM never carries a component across the data, from where there are too many to where there
are too few. Each function here returns responsibilities, from which an M step gives a start.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.numerics.densities import invert_lower, log_sum_exp
from mmviz.problems.gaussian_mixture import GaussianMixture, split


def divide_at_random(
    problem: GaussianMixture, x: Array, rng: np.random.Generator
) -> Array:
    """Divide a random component of x, which has one component too few."""
    y, (pi, mu, L), w = problem.data, split(x), problem.memberships(x)
    j = rng.choice(len(pi), p=pi)
    share = problem.counts * w[:, j] / (problem.counts @ w[:, j])
    u = (y - mu[j]) @ invert_lower(L[j]).T
    case = u[rng.choice(len(y), p=share)]
    # Order the cases by their distance from a random one, or along a long axis.
    nearby = rng.random() < 0.5
    key = np.sum((u - case) ** 2, axis=1) if nearby else (y - mu[j]) @ (L[j] @ case)
    cut = np.quantile(key, rng.uniform(0.1, 0.5), weights=share, method="inverted_cdf")
    return _divide(w, j, key <= cut)


def drop_and_divide(problem: GaussianMixture, x: Array) -> Iterator[Array]:
    """Drop the least useful component, and divide those whose cases look least normal.

    This is a form of split-and-merge EM.
    """
    y, n, (pi, mu, L) = problem.data, problem.counts, split(x)
    d, log_joint = y.shape[1], problem.log_joint(x)
    without = np.array([log_sum_exp(np.delete(log_joint, j, 1)) for j in range(len(x))])
    # The last term scales the weights that remain, so that they add up to 1.
    spare = np.argmax(without @ n - n.sum() * np.log1p(-pi))
    kept = np.delete(np.arange(len(x)), spare)
    w = np.exp(log_joint[:, kept] - without[spare, :, None])
    own = n[:, None] * np.exp(log_joint - log_sum_exp(log_joint)[:, None])
    misfits, halves = [], []
    for j in kept:
        r, N = y - mu[j], own[:, j].sum()
        u = r @ invert_lower(L[j]).T
        q = np.vecdot(u, u) - d  # for normal cases, this has mean 0 and variance 2 d
        skewness, kurtosis = (own[:, j] * q) @ u / N, own[:, j] @ q**2 / N - 2 * d
        # Each term is divided by its variance under normality, apart from a common factor.
        misfits.append(N * (skewness @ skewness / 2 + kurtosis**2 / (8 * d)))
        longest = np.linalg.eigh(L[j] @ L[j].T)[1][:, -1]
        halves.append([r @ longest > 0, u @ skewness > 0, q > 0])
    worst, *others = np.argsort(misfits)[::-1]
    yield from (_divide(w, worst, half) for half in halves[worst])
    yield from (_divide(w, j, halves[j][0]) for j in others)


def _divide(w: Array, j: int | np.intp, moved: NDArray[np.bool_]) -> Array:
    """Give a new component the responsibilities that j had for these cases."""
    divided = np.column_stack([w, w[:, j] * moved])
    divided[moved, j] = 0
    return divided
