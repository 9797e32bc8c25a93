"""The tangent plane of a power mean, which lies above it if s <= 1."""

import numpy as np

from mmviz.core.problem import Array
from mmviz.numerics.means import power_mean


@np.errstate(all="ignore")  # 0 and infinity are the right limits of the weights
def tangent(x: Array, s: float) -> tuple[Array, Array]:
    """Return M_s of each column of x, and its slopes w = (x / M_s)^(s - 1) / K.

    Parameters
    ----------
    x : ndarray
        Nonnegative numbers, in K rows.
    s : float
        The order, at most 1. It may be ``-inf``.

    Returns
    -------
    M : ndarray
        The power mean of each column.
    w : ndarray
        The derivative of that mean with respect to each entry of x.
    """
    K = len(x)
    M = power_mean(x, s, axis=0)
    ratio = x / M
    if not M.all():  # a centre lies on a point: replace 0 / 0 by its limit
        limit = np.mean(x == 0, axis=0) ** (-1 / s if s < 0 else np.inf)
        ratio = np.where(np.isnan(ratio), limit, ratio)
    w = ratio ** (s - 1) / K
    if s < -100:  # this divisor is 1, but for rounding error that the power magnifies
        w /= np.mean(ratio**s, axis=0)
    return M, w
