"""Solve a system of linear inequalities in the least-squares sense.

References
----------
Han (1980), Least-squares solution of linear inequalities, report 2141 of the Mathematics
Research Center, University of Wisconsin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmviz.core.problem import Array
from mmviz.numerics.gram import (
    Cholesky,
    Matrix,
    Woodbury,
    gram,
    is_wide,
    scaled,
    stacked,
)

MAX_STEPS = 500
SVD_WORK = (
    2e7  # multiplications; past this, the less accurate normal equations are used
)
RANK = 1e-13  # a singular value below this share of the largest counts as zero


@dataclass(frozen=True)
class Inequalities:
    """The system low <= (Gd, d, ..., d) <= high, in an unknown vector d.

    The copies of d, of which there may be none, carry bounds on single unknowns.

    Attributes
    ----------
    G : ndarray or sparse array
        It may have no rows.
    low, high, weights, tolerance : ndarray
        For each inequality: its two ends, the weight of its squared violation, and the
        violation that rounding error explains.
    """

    G: Matrix
    low: Array
    high: Array
    weights: Array
    tolerance: Array

    @property
    def violations(self) -> Array:
        """By how much d = 0 is above `high` (positive) or below `low` (negative)."""
        return _excess(0.0, self.low, self.high)

    def apply(self, d: Array) -> Array:
        """Return (Gd, d, ..., d)."""
        copies = (self.low.size - self.G.shape[0]) // d.size
        return np.concatenate([self.G @ d, *[d] * copies])

    def split(self, values: Array) -> tuple[Array, Array]:
        """Return the values for the rows of G, and the sum of those for each unknown."""
        m, n = self.G.shape
        return values[:m], values[m:].reshape(-1, n).sum(axis=0)

    def damped(self, weights: Array) -> "Inequalities":
        """Add the equations d = 0, with these weights, to favour a short d."""
        zero = 0 * weights
        return Inequalities(
            self.G,
            np.append(self.low, zero),
            np.append(self.high, zero),
            np.append(self.weights, weights),
            np.append(self.tolerance, zero),
        )

    def with_equations(self, R: Array) -> "Inequalities":
        """Add the equations Rd = 0, which add |Rd|^2 to the sum of squares."""
        zero = np.zeros(len(R))
        return Inequalities(
            stacked([R, self.G]),
            np.append(zero, self.low),
            np.append(zero, self.high),
            np.append(zero + 1, self.weights),
            np.append(zero, self.tolerance),
        )

    def is_contradictory(self) -> bool:
        """Say whether the violations at d = 0 prove that there is no solution.

        By Farkas' lemma they do if they weight the rows so that the rows add up to zero.
        Each column must cancel by itself, so that the units do not matter.
        """
        excess = self.violations
        real = np.where(np.abs(excess) > self.tolerance, self.weights * excess, 0.0)
        (y, z), (size_y, size_z) = self.split(real), self.split(np.abs(real))
        total, size = self.G.T @ y + z, abs(self.G).T @ size_y + size_z
        return bool(real.any() and np.all(np.abs(total) <= 1e-11 * size))

    def column_units(self) -> Array:
        """Return units for the unknowns that give each weighted column the length 1."""
        w, v = self.split(self.weights)
        return _reciprocal((self.G**2).T @ w + v) ** 0.5

    def balanced_units(self) -> Array:
        """Return units in which rows of equal length give columns of equal length too.

        This is the scaling of Sinkhorn and Knopp, applied to the squares of G.
        """
        squares, c = self.G**2, np.ones(self.G.shape[1])
        for _ in range(30):
            c = _reciprocal(squares.T @ _reciprocal(squares @ c))
            c /= np.exp(np.log(c).mean())
        return c**0.5

    def even_weights(self, units: Array) -> Array:
        """Return the weights that turn violations into distances, in the given units."""
        squares = self.apply(units) ** 2
        squares[: self.G.shape[0]] = self.G**2 @ units**2
        return _reciprocal(squares)

    def solve(self, units: Array) -> tuple[Array, bool]:
        """Minimize the weighted sum of squared violations, by Han's method.

        Each step treats the violated inequalities as equations, and searches the line to
        their least-squares solution. Where that is not unique, the step is short in the
        given units of the unknowns. Return d, and whether the steps settled.
        """
        d, low, high, w = np.zeros(units.size), self.low, self.high, self.weights
        active, small_gains = None, 0
        for _ in range(MAX_STEPS):
            excess = _excess(0.0, low, high)
            if np.all(np.abs(excess) <= self.tolerance / 1000):
                return d, True
            previous, active = active, (low >= 0) | (high <= 0)
            if previous is None or not np.array_equal(active, previous):
                newton = None  # frees the last factor before the next one is made
                newton = self._least_squares(w * active, units)
            assert newton is not None
            step = newton(excess)
            change = self.apply(step)
            t = _line_search(change, low, high, w)
            # Moving the origin to d keeps small violations clear of the rounding in Gd.
            d, low, high = d + t * step, low - t * change, high - t * change
            gain = -(w * excess) @ change  # twice what the full step would gain at most
            small_gains = small_gains + 1 if t * gain <= 1e-14 * (w @ excess**2) else 0
            if small_gains > (0 if t > 0.5 else 5):
                return d, True
        return d, False

    def _least_squares(self, weights: Array, units: Array) -> Callable[[Array], Array]:
        """Return the map from e to a d that minimizes sum weights (e + apply(d))^2."""
        w, v = self.split(weights)
        rows, held = np.flatnonzero(w), np.flatnonzero(v)
        root, v = np.sqrt(w[rows]), v * units**2
        B = scaled(self.G[rows], root, units)
        m, n = rows.size + held.size, units.size
        inverse: Array | None = None
        if m * n * min(m, n) <= SVD_WORK:
            bounds = np.zeros((held.size, n))
            bounds[np.arange(held.size), held] = np.sqrt(v[held])
            dense = B if isinstance(B, np.ndarray) else B.toarray()
            inverse = np.linalg.pinv(np.vstack([dense, bounds]), RANK)
        elif is_wide(B):
            factor: Cholesky | Woodbury = Woodbury(B, v, 1.0)
        else:
            H = gram(B)
            H[np.diag_indices_from(H)] += v
            factor = Cholesky(H)

        def step(excess: Array) -> Array:
            y, z = self.split(weights * excess)
            y, z = y[rows] / root, z * units
            if inverse is None:
                return -units * factor.solve(B.T @ y + z)
            return -units * (inverse @ np.append(y, z[held] / np.sqrt(v[held])))

        return step


def _line_search(change: Array, low: Array, high: Array, w: Array) -> float:
    """Find the t in [0, 1] at which t * change has the least sum of squared violations."""
    from scipy.optimize import brentq

    matters = (low > np.minimum(change, 0)) | (high < np.maximum(change, 0))
    change, low, high, w = change[matters], low[matters], high[matters], w[matters]

    def slope(t: float) -> float:
        return float((w * change) @ _excess(t * change, low, high))

    if slope(0) >= 0:
        return 0.0
    if slope(1) <= 0:
        return 1.0
    t = brentq(slope, 0, 1, xtol=1e-300, rtol=1e-15, maxiter=200, disp=False)
    # Step just past the root, so that an inequality which blocks the step becomes active.
    return min(float(t) * (1 + 1e-14), 1.0)


def _excess(values: Array | float, low: Array, high: Array) -> Array:
    return np.asarray(values - np.minimum(np.maximum(values, low), high))


def _reciprocal(values: Array) -> Array:
    return np.asarray(1 / np.where(values > 0, values, 1.0))
