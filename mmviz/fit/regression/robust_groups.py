"""Improve a robust start one category at a time.

A category with coefficients of its own is a small regression inside the large one, with
its own local minima. A search over whole fits rarely gets every category right at once.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.fit.regression.robust_start import best_exact_fits, closeness
from mmviz.numerics.design import Design


def refit_groups(
    design: Design, y: Array, z: Array, c: float, rng: np.random.Generator
) -> Array:
    """Search again within each category that z fits badly, keeping what lowers the loss."""

    def loss(r: Array) -> Array:
        return np.asarray(np.sum(1 - closeness(r, math.sqrt(c)), axis=-1))

    Q, inverse = design.Q, None
    r = y - Q @ z
    for rows in _groups(design.X):
        if 4 * np.sum(np.abs(r[rows]) > math.sqrt(c)) < len(rows):
            continue  # three quarters are close to the fit, so no other fit has more
        if inverse is None:
            # Shrink the extreme rows, and make the basis orthonormal again.
            shrunk = Q / np.abs(Q).max(axis=1, keepdims=True, initial=1)
            inverse = np.linalg.inv(np.linalg.cholesky(shrunk.T @ shrunk)).T
        # A direction with singular value 1 has its whole length in these rows, so it
        # changes the fit of no other case.
        _, s, Vt = np.linalg.svd(shrunk[rows] @ inverse, full_matrices=False)
        own = inverse @ Vt[s > 1 - 1e-10].T * math.sqrt(len(rows))
        if own.size:
            moved = z + own @ best_exact_fits(Q[rows] @ own, r[rows], loss, rng)[0]
            # Judge on all cases, because a huge coefficient costs the others their digits.
            if loss(after := y - Q @ moved) < loss(r):
                z, r = moved, after
    return z


def _groups(X: Array) -> Iterator[NDArray[np.intp]]:
    """Yield the rows of each category that the columns of X encode."""
    indicators, covered = [], np.zeros(len(X), bool)
    for column in X.T:
        if len(np.unique(head := column[:50])) > 3 and head.all():
            continue  # an ordinary measurement
        marked = column == column.max()
        if not np.all(marked | (column == column.min()) | (column == 0)):
            if 2 * np.count_nonzero(column) < len(X):  # an amount that few cases have
                yield np.flatnonzero(column)
            continue
        # The indicators of one factor never overlap. The rest is its reference category.
        if np.any(covered & marked):
            yield np.flatnonzero(~covered)
            covered[:] = False
        covered |= marked
        indicators.append(marked)
        yield np.flatnonzero(marked)
    if indicators:
        yield np.flatnonzero(~covered)
        # If factors interact, each combination of their categories has a coefficient.
        patterns = np.packbits(np.column_stack(indicators), axis=1)
        cells = np.unique(patterns.view(f"V{patterns.shape[1]}"), return_inverse=True)[
            1
        ]
        if cells.max() <= X.shape[1]:
            yield from (np.flatnonzero(cells == k) for k in range(cells.max() + 1))
