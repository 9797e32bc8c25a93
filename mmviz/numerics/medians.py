"""A cheap median, for choosing an origin or a unit of length that outliers cannot move."""

from collections.abc import Callable

import numpy as np

from mmviz.core.problem import Array

SAMPLE = 255  # rows

# Multiples of the golden ratio spread evenly, but never fall in step with a pattern
# that repeats down the rows, as every tenth row could.
_PLACES = np.sort(np.arange(SAMPLE) * (np.sqrt(5) - 1) / 2 % 1)


def sampled_median(rows: Array, of: Callable[[Array], Array] = np.asarray) -> Array:
    """Return the median of each column of ``of(rows)``, estimated from 255 rows.

    NaN is skipped. If a column has no number in the sample, all rows are used; if it has
    none at all, its median is NaN. `of` must treat each row by itself.
    """
    if len(rows) > SAMPLE:
        median = _median(of(rows[(_PLACES * len(rows)).astype(np.intp)]))
        if not np.isnan(median).any():
            return median
    return _median(of(rows))


def nonzero_sizes(values: Array) -> Array:
    """Return the absolute values, with NaN for each zero so that a median skips it."""
    return np.where(values == 0, np.nan, np.abs(values))


def _median(values: Array) -> Array:
    """Do what ``np.nanmedian`` does along the rows, many times faster and with no warning."""
    ordered = np.sort(values, axis=0)  # NaN sorts last
    if not np.isnan(ordered[-1]).any():
        low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    else:
        counts = np.sum(~np.isnan(ordered), axis=0)
        low, high = np.take_along_axis(ordered, np.array([counts - 1, counts]) // 2, 0)
    median: Array = low / 2 + high / 2
    return median
