"""Minimize the check loss exactly, by the simplex method, from a fit that is near the best.

The loss is piecewise linear, so it is least at a vertex: a fit that passes through as many
cases as it has coefficients. Those cases are the basis. Every other case has the slope
psi = q if it lies above the fit, and q - 1 if below. The vertex is optimal if slopes between
q - 1 and q can be found for the basis such that the sum of psi_i Q_i over all cases is 0.
"""

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.numerics.medians import nonzero_sizes, sampled_median

NEGLIGIBLE = (
    1e-9  # a slope this small is rounding error; one case has a slope of up to 1
)
ROUNDS = 60


def best_vertex(Q: Array, y: Array, q: float, z: Array) -> Array | None:
    """Minimize the check loss of y - Q z, starting from z. Q has orthonormal columns.

    Cases far from the fit will stay on their side of it, so only the nearest take part in
    the pivots. If the others do not all stay, the next round includes more.

    Returns
    -------
    ndarray or None
        An optimal z, or None if rounding error prevented the proof that it is one.
    """
    n, p = Q.shape
    lengths = np.sqrt(np.einsum("ij,ij->i", Q, Q))
    # Ties could make the pivots cycle, so each residual is perturbed a little.
    noise = np.random.default_rng(0).random(n) - 0.5
    count, share = int(2 * np.sqrt(n * p)) + 200, 1e-9
    r, chosen = y - Q @ z, np.zeros(n, bool)
    for _ in range(ROUNDS):
        typical = np.nan_to_num(sampled_median(r, nonzero_sizes), nan=1.0)
        r += share * typical * noise
        # A case's fitted value can move in proportion to the length of its row.
        with np.errstate(divide="ignore", over="ignore"):
            distances = np.abs(r) / lengths
        chosen[distances.argpartition(min(count, n) - 1)[:count]] = True
        (rows,), psi = chosen.nonzero(), np.where(r < 0, q - 1, q)
        A, slopes = np.asfortranarray(Q[rows]), psi[rows]
        basis = _pivot(A, r[rows], slopes, psi @ Q, q, lengths[rows])
        if basis is not None:
            psi[rows] = slopes
            vertex = np.asarray(np.linalg.solve(A[basis], y[rows[basis]]), float)
            vertex += np.linalg.solve(A[basis], y[rows[basis]] - A[basis] @ vertex)
            r = y - Q @ vertex
            # The vertex is optimal if each case is on the side that its slope assumes.
            (wrong,) = (r * psi < 0).nonzero()
            rounding = 1e3 * EPS * (np.abs(y[wrong]) + lengths[wrong] * norm(vertex))
            wrong = wrong[np.abs(r[wrong]) > rounding]
            if len(wrong) == 0:
                return vertex
            if chosen[wrong].any():  # the perturbation was too large
                share = max(share / 100, 1e-15)
            if len(wrong) < count / 10 or count >= n:
                chosen[wrong], z = True, vertex
                continue
        count, r = 2 * count, y - Q @ z
    return None


def _pivot(
    A: Array, r: Array, psi: Array, total: Array, q: float, lengths: Array
) -> NDArray[np.intp] | None:
    """Exchange cases into the basis until it is optimal, and update r and psi in place.

    `total` is the sum of psi_i Q_i, and includes the cases that are not in A. Cases in the
    basis are given psi = 0. Return the basis, or None if these cases do not bound the loss.
    """
    p = A.shape[1]
    # Column k of `edges` raises the fit by 1 at basis case k, and keeps it at the others.
    # At first the coordinates stand in for the cases, and -1 marks each such place.
    basis, edges = np.full(p, -1), np.eye(p)
    for pivots in range(100 * p + 1000):
        if pivots >= p and pivots % (2 * p + 50) == p:  # clear the accumulated rounding
            edges = np.linalg.inv(A[basis]).astype(float, copy=False)
        u = total @ edges
        # The loss falls at this rate along edge k, in the better of its two directions.
        descent = np.abs(u + (q - 0.5)) - 0.5 if pivots >= p else np.abs(u)
        if pivots < p:
            k = int(np.where(basis < 0, descent, -1).argmax())
        elif descent.max() <= NEGLIGIBLE:
            return basis
        else:  # the steepest edge
            scaled = (descent - NEGLIGIBLE) / np.sqrt(
                np.einsum("ij,ij->j", edges, edges)
            )
            k = int(scaled.argmax())
        sign = 1 if u[k] + (q - 0.5) * (pivots >= p) > 0 else -1
        if descent[k] <= NEGLIGIBLE:  # the loss is flat, so go to the nearest case
            a = A @ edges[:, k]
            nearest = (np.abs(a * psi) / np.abs(r).clip(1e-250)).argmax()
            sign = 1 if a[nearest] * psi[nearest] > 0 else -1
        direction = sign * edges[:, k]

        # Each case that the fit crosses reduces that rate. Stop at the one that ends it.
        a = A @ direction
        (ahead,) = (a * psi > 0).nonzero()
        ahead = ahead[np.abs(a[ahead]) > 1e-11 * norm(direction) * lengths[ahead]]
        ahead = ahead[(r[ahead] / a[ahead]).argsort()]
        stop = np.abs(a[ahead]).cumsum().searchsorted(descent[k] - NEGLIGIBLE / 2)
        if stop == len(ahead):
            return None
        crossed, entering = ahead[:stop], ahead[stop]

        r -= r[entering] / a[entering] * a
        flips = -np.sign(psi[crossed])
        total += flips @ A[crossed] - psi[entering] * A[entering]
        psi[crossed] = q - (flips < 0)
        psi[entering] = 0
        if (leaving := basis[k]) >= 0:
            psi[leaving] = q - (sign > 0)
            total += psi[leaving] * A[leaving]
        basis[k], row = entering, A[entering] @ edges
        column = edges[:, k] / row[k]
        edges -= np.outer(column, row)
        edges[:, k] = column
    return None
