"""Solve a weighted least-squares problem."""

from contextlib import suppress

import numpy as np

from mmviz.core.problem import Array

BLOCK = 50_000  # numbers handled at a time, so that they stay in the processor's cache


def weighted_fit(X: Array, y: Array, weights: Array) -> Array:
    """Minimize the sum of w (y - X b)^2 over b."""
    root, p = np.sqrt(weights), X.shape[1]
    gram, rows = np.zeros((p, p)), max(BLOCK // p, 4 * p)
    sides = np.eye(p, p + 1)  # X'Wy goes last; the rest gives the inverse, as a check
    y = root * y
    for i in range(0, len(X), rows):
        block = X[i : i + rows].T * root[i : i + rows]
        gram += block @ block.T
        sides[:, p] += block @ y[i : i + rows]
    with suppress(np.linalg.LinAlgError):
        solved = np.linalg.solve(gram, sides)
        if np.abs(solved.diagonal()) @ gram.diagonal() < 1e11:
            return np.asarray(solved[:, p], float)
    # The normal equations would lose too many digits, so use the rows themselves.
    lengths = np.sqrt(gram.diagonal())
    lengths[lengths == 0] = 1
    fit = np.linalg.lstsq(X * root[:, None] / lengths, y, rcond=1e-14)[0]
    return np.asarray(fit / lengths)


def weighted_gram(X: Array, weights: Array) -> Array:
    """Return X'WX, where W is the diagonal matrix of the weights."""
    root, p = np.sqrt(weights), X.shape[1]
    gram, rows = np.zeros((p, p)), max(BLOCK // 4 // p, 8 * p)
    buffer = np.empty((p, min(rows, len(X))))  # one small array, reused, is the fastest
    for i in range(0, len(X), rows):
        part = X[i : i + rows].T
        block = np.multiply(part, root[i : i + rows], out=buffer[:, : part.shape[1]])
        gram += block @ block.T
    return gram
