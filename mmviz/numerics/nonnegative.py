"""Solve many nonnegative least-squares problems that share one matrix."""

import numpy as np

from mmviz.core.problem import Array


def nonnegative_fits(A: Array, rows: Array) -> Array:
    """For each row b, minimize |A x - b| over x >= 0. A has no more columns than rows."""
    from scipy.optimize import nnls

    lengths = np.linalg.norm(A, axis=0)
    lengths[lengths == 0] = 1
    # With A = QR, each problem has only as many equations as unknowns.
    Q, R = np.linalg.qr(A / lengths)
    targets = rows @ Q
    sizes = np.abs(targets).max(axis=1, keepdims=True)
    targets /= np.where(sizes > 0, sizes, 1)
    fits = np.array([nnls(R, b, maxiter=30 * len(R))[0] for b in targets])
    return np.asarray(fits * sizes / lengths)
