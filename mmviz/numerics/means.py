"""Averages that keep their digits: power means, and means and medians that skip NaN."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_array, as_count, as_number, require_nonnegative
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS


def power_mean(x: ArrayLike, s: float, axis: int = -1) -> Array:
    """Compute M_s(x) = (mean of x^s)^(1/s).

    Parameters
    ----------
    x : array_like
        Nonnegative numbers.
    s : float
        The order. It may be 0, for the geometric mean, or infinite, for the minimum
        (``-inf``) and the maximum (``inf``).
    axis : int
        The axis to average along. By default, a table gives one mean for each row.

    Returns
    -------
    float or ndarray
        The mean. For s <= 0 it is zero if any of the numbers is.

    Examples
    --------
    >>> print(f"{power_mean([1, 4, 9], -1):.6f}")
    2.204082
    """
    values, s = np.atleast_1d(as_array(x, "x")), as_number(s, "s")
    axis = as_count(axis, "axis", -values.ndim, values.ndim - 1)
    require_nonnegative(values, "x", x)
    columns = np.moveaxis(values, axis, 0)
    if len(columns) < 64:  # numpy is slow to reduce along a short, contiguous axis
        columns = np.ascontiguousarray(columns)
    return column_means(columns, s)[()]


@np.errstate(all="ignore")  # a zero has logarithm -inf, which gives the right limits
def column_means(x: Array, s: float) -> Array:
    """Return M_s of each column of x."""
    # After division by this pivot, no power exceeds 1.
    pivot: Array = x.min(axis=0) if s < 0 else x.max(axis=0)
    if math.isinf(s):
        return pivot
    logs = np.log(x)
    logs -= np.log(pivot)
    if abs(s) < EPS**2:
        log_gain = logs.mean(axis=0)
    else:  # expm1 and log1p keep the digits that 1 + (something tiny) would lose
        logs *= s
        log_gain = np.log1p(np.expm1(logs, out=logs).mean(axis=0)) / s
    root = np.exp(log_gain / 2)  # the whole gain could overflow
    return np.where(pivot > 0, pivot * root * root, 0.0)


def observed_mean(y: Array, weights: Array, default: Array) -> Array:
    """Return the weighted mean of each column, skipping NaN, or `default` if all is NaN."""
    seen = ~np.isnan(y)
    counts, mean = weights @ seen, np.zeros(y.shape[1])
    for _ in range(2):  # the second pass corrects the rounding error of the first
        mean += weights @ np.where(seen, y - mean, 0) / np.where(counts, counts, 1)
    return np.where(counts, mean, default)


def observed_median(y: Array, weights: Array, default: Array) -> Array:
    """Return the weighted median of each column, skipping NaN, or `default` if all is NaN."""
    rows = np.fmin(y.T, np.inf, order="C")  # NaN would sort last too, but slowly
    j = np.arange(len(rows))
    if (weights == weights[0]).all():
        rows.sort()
        counts = np.count_nonzero(rows < np.inf, axis=1)
        low, high = (counts - 1) // 2, counts // 2
    else:
        order = rows.argsort()
        rows = rows[j[:, None], order]
        mass = np.cumsum(weights[order] * (rows < np.inf), axis=1)
        half = mass[:, -1:] / 2
        low, high = np.argmax(mass >= half, axis=1), np.argmax(mass > half, axis=1)
    return np.where(rows[:, 0] < np.inf, (rows[j, low] + rows[j, high]) / 2, default)
