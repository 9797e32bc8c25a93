"""Decide whether a plane separates two classes, by nonnegative least squares."""

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import norm

OVERLAP = 1e-11  # classes that overlap by a smaller share of their spread only touch


def separating_direction(Q: Array, sign: Array) -> Array | None:
    """Find a unit vector d such that no margin ``sign * (Q @ d)`` is negative, or None.

    Let z_i be row i of Q times its sign, and take the shortest sum r of w_i z_i with all
    weights w_i >= 1. Its optimality conditions say that every z_i'r >= 0, so r separates
    unless it is zero. And if some d separates, then ``|r| >= d'r >= |Q d| = 1``, because
    the columns of Q are orthonormal. So the length is either 0 or at least 1, and
    rounding error cannot confuse the two.
    """
    from scipy.optimize import nnls

    n, p = Q.shape
    total = np.append(sign @ Q, 0.0)
    # Few rows need a weight above 1, so only the violated rows are given a free weight.
    r, free = total, np.zeros(n, bool)
    while norm(r) > 0.5:
        margins = np.where(free, np.inf, sign * (Q @ r[:p]))
        wrong = np.flatnonzero(margins < -OVERLAP * norm(r))
        if len(wrong) == 0:
            return np.asarray(r[:p] / norm(r[:p]))
        batch = min(len(wrong), 4 * p + np.count_nonzero(free))
        free[wrong[np.argpartition(margins[wrong], batch - 1)[:batch]]] = True
        # The last row penalizes the weights slightly, so that huge weights cannot turn
        # rounding error into an overlap.
        Z = np.vstack(
            [sign[free] * Q[free].T, np.full(np.count_nonzero(free), OVERLAP)]
        )
        r = total + Z @ nnls(Z, -total, maxiter=30 * Z.shape[1] + 100)[0]
    return None
