"""Solve the optimality conditions of a constrained minimum.

A point x of the set C is stationary if the gradient g of f there is normal to C. For any
t > 0, that says x = P(x - t g) and x = prox(x + t g, t). With z = x - t g, the two become
one equation, whose solutions are the fixed points of Douglas-Rachford splitting:

    R(z) = P(z) - prox(2 P(z) - z, t) = 0.

It holds exactly at a finite t, whereas the penalty is exact only as 1 / t grows without
bound. The splitting itself is cheap, and fast when f is well conditioned. Newton's method
needs a Jacobian, but does not slow down when f is badly conditioned.
"""

import math
from collections.abc import Iterator

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.problems.proximal_distance import ProximalDistance

MAX_SIZE = 1000  # unknowns; a Jacobian takes one call of prox for each
MAX_JACOBIANS = 12  # in one attempt
MAX_STEPS = 200  # in one attempt
RELAXATION = 1.6  # on a convex problem, the splitting converges for any value below 2


class DouglasRachford:
    """The equation R(z) = 0, with t = 1 / rho.

    Attributes
    ----------
    calls : int
        How often R has been evaluated.
    """

    def __init__(self, problem: ProximalDistance) -> None:
        self.problem, self.calls = problem, 0
        self.jacobian = np.eye(1)

    def residual(self, z: Array) -> Array:
        """Evaluate R(z)."""
        self.calls += 1
        x = self.problem.constraint.nearest(z)
        return x - self.problem.prox(2 * x - z, 1 / self.problem.rho)

    def splitting(self, z: Array) -> Iterator[Array]:
        """Yield the relaxed Douglas-Rachford iterates, for as long as they converge fast."""
        lengths = []
        for _ in range(MAX_STEPS):
            lengths.append(norm(r := self.residual(z)))
            if len(lengths) > 4 and not lengths[-1] < lengths[-5] / 2:
                return
            z = z - RELAXATION * r
            yield z

    def newton(self, z: Array, scale: float) -> Iterator[Array]:
        """Yield Newton's iterates from z. They need not converge.

        `scale` is a length over which R may be far from linear.
        """
        inverse, length, jacobians = None, math.inf, 0
        for _ in range(MAX_STEPS):
            r = self.residual(z)
            # The last Jacobian serves again for as long as the steps shrink quickly.
            if inverse is None or norm(step := inverse @ np.ravel(r)) > length / 4:
                if (jacobians := jacobians + 1) > MAX_JACOBIANS:
                    return
                self.jacobian = self._differences(z, r, scale)
                inverse = _invert(self.jacobian)
                step = inverse @ np.ravel(r)
            if not math.isfinite(length := norm(step)):
                return
            z = z - step.reshape(np.shape(z))
            yield z

    def at_saddle(self) -> bool:
        """Say whether the last Jacobian shows a direction along C in which f falls.

        If f and C are convex, no eigenvalue has a negative real part. The splitting
        needs no such test, because it moves away from a saddle.
        """
        return bool(np.linalg.eigvals(self.jacobian).real.min() < -1e-7)

    def _differences(self, z: Array, r: Array, scale: float) -> Array:
        # The geometric mean balances rounding error against the change in the slope.
        # A small coordinate may be in small units, so it gets a shorter step.
        lengths = np.clip(np.abs(np.ravel(z)), 1e-6 * scale, scale)
        steps = 30 * np.sqrt(EPS * max(np.abs(z).max(), scale) * lengths)
        columns = []
        for i, h in enumerate(steps):
            moved = np.array(z)
            moved.flat[i] += math.copysign(h, z.flat[i])
            change = self.residual(moved[()]) - r
            columns.append(change / (moved.flat[i] - z.flat[i]))
        return np.reshape(columns, (z.size, z.size)).T


def _invert(matrix: Array) -> Array:
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:  # the minimizer is not unique
        inverse = np.linalg.pinv(matrix)
    return np.asarray(inverse, float)
