"""Find each row's nearest centre cheaply, with a proof that it is the nearest.

A row's margin is its Euclidean distance to the second nearest centre, minus that to the
nearest. A positive lower bound on it proves the row's label, so most rows need only single
precision, which is twice as fast.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.numerics.points import Labels, Points
from mmviz.numerics.threads import for_each

SINGLE = np.finfo(np.float32)


def assign(
    points: Points, centres: Array, rows: Labels | None = None
) -> tuple[Labels, Array]:
    """Label these rows, or all, with their nearest centre, and bound their margins from below."""
    count = len(points if rows is None else rows)
    coefficients, single = points.coefficients(centres), points.single
    if (
        single is None or not coefficients.max() < 1e30
    ):  # out of single precision's range
        return points.nearest(centres, rows), np.zeros(count)
    short = coefficients.astype(np.float32)
    labels, margins = np.empty(count, np.intp), np.empty(count)

    def estimate(part: slice) -> None:
        terms = single[part] if rows is None else single.take(rows[part], 0)
        labels[part], own, rival = _two_least(short @ terms.T)
        margins[part] = _sure_margins(own, rival, terms)

    for_each(estimate, points.shares(len(centres), count))
    close = np.flatnonzero(~(margins > 0))
    labels[close] = points.nearest(centres, close if rows is None else rows[close])
    return labels, margins


def _two_least(x: NDArray[Any]) -> tuple[Labels, Array, Array]:
    """Return the index of each column's least entry, that entry, and the next. It changes x."""
    least, (k, m) = x.min(axis=0), x.shape
    # This is argmin, several times faster. In a tie it may differ, but the margin is then 0.
    places = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
    labels = ((x == least).view(np.uint8) * places).max(axis=0).astype(np.intp)
    flat = x.reshape(-1)
    flat[labels * m + np.arange(m)] = np.inf
    return labels, least, flat.reshape(k, m).min(axis=0)


def _sure_margins(own: Array, rival: Array, terms: NDArray[np.float32]) -> Array:
    """Bound margins from below, given squared distances found in single precision."""
    # A dot product of w terms errs by under w eps (|z| + |c|)^2 <= w eps (8 |z|^2 + 2 x).
    unit = (terms.shape[1] + 6) * SINGLE.eps  # the 6 covers the other roundings
    error = 8 * unit * terms[:, -1] + SINGLE.tiny / unit
    low = np.maximum((1 - 2 * unit) * rival - error, 0)
    return np.asarray(np.sqrt(low) - np.sqrt((1 + 2 * unit) * own + error))
