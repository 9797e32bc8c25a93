"""Power k-means: the falling orders, and the order above which the centres collapse.

Each step is one of `PowerClustering`, at the next order of the schedule.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_number
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.numerics.points import Points

DENSE = (
    400  # up to this size, computing all eigenvalues is the fastest way to the largest
)


def schedule(s0: float) -> list[float]:
    """List the orders of power k-means: s0, then s_(n+1) = eta s_n, and at last -inf.

    Parameters
    ----------
    s0 : float
        The first order, at most -1e-6.

    Returns
    -------
    list of float
        The finite orders end before -100, or before 10 s0 if that is lower.
    """
    s, eta, orders = as_number(s0, "s0"), 1.05, []
    if s > -1e-6:
        raise ValueError(f"s0 must be negative, and at most -1e-06, not {s:g}")
    last = min(-100, 10 * s)
    while s > last:
        orders.append(s)
        s = eta * s
    return [*orders, -math.inf]


def collapse_threshold(data: ArrayLike | Points) -> float:
    """Find the order s above which centres that come near the grand mean collapse onto it.

    It is 1 - 1 / (2 lambda), where lambda is the top eigenvalue of the mean of u u', and u is
    the direction from the grand mean to a row. Rows at the grand mean are skipped.

    Parameters
    ----------
    data : array_like
        One row a point, with at least two distinct rows.

    Returns
    -------
    float
        At most 1/2, and about 1 - d / 2 for data spread evenly over d dimensions.
    """
    points = data if isinstance(data, Points) else Points(data)
    u = points.terms[:, :-2] - points.terms[:, :-2].mean(axis=0)
    lengths = np.sqrt(points.lengths(u))
    if not lengths.any():
        raise ValueError(
            "data has only 1 distinct point, so it has no collapse threshold"
        )
    rounding = 4 * EPS * (norm(points.origin) + lengths.max())
    away = lengths > min(rounding, lengths.max() / 2)
    u /= np.where(away, lengths, np.inf)[:, None]
    return 1 - int(away.sum()) / (2 * _top_eigenvalue(u))


def _top_eigenvalue(u: Array) -> float:
    """Return the largest eigenvalue of u'u, which is also that of u u'."""
    u = u if len(u) >= u.shape[1] else u.T
    if u.shape[1] <= DENSE:
        return float(np.linalg.eigvalsh(u.T @ u)[-1])
    from scipy.sparse.linalg import svds

    start = np.random.default_rng(0).normal(size=len(u.T))
    return float(svds(u, 1, tol=1e-5, v0=start, return_singular_vectors=False)[0] ** 2)
