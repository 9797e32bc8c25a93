"""Find each row's nearest centre cheaply, with a proof that it is the nearest.

A row's margin is the length to its nearest rival centre less the length to its own. A
positive lower bound on it settles the row's label, so estimates with known errors will do.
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
    coefficients = points.coefficients(centres)
    # Single precision is twice as fast, if the numbers are well within its range.
    single = points.single if coefficients.max() < 1e30 else None
    short = coefficients if single is None else coefficients.astype(np.float32)
    count = len(points if rows is None else rows)
    labels, margins = np.empty(count, np.intp), np.empty(count)

    def estimate(part: slice) -> None:
        if single is None:
            x = points.distances(centres, part if rows is None else rows[part]).T
            labels[part], own, rival = _two_least(x)
            root = 1 / points.power
            margins[part] = (1 - 1e-8) * rival**root - own**root
        else:
            terms = single[part] if rows is None else single.take(rows[part], 0)
            labels[part], own, rival = _two_least(short @ terms.T)
            margins[part] = _sure_margins(own, rival, terms)

    for_each(estimate, points.shares(len(centres), count))
    close = np.flatnonzero(~(margins > 0))
    labels[close] = points.nearest(centres, close if rows is None else rows[close])
    return labels, margins


def _two_least(x: NDArray[Any]) -> tuple[Labels, Array, Array]:
    """Return the place of each column's least entry, that entry, and the next. It spoils x."""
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
