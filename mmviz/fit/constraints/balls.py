"""Two quicker ways to compute the same projection iterates, when sets are balls.

The plain step makes several new vectors for each set. If the vectors are long, they no
longer fit in the processor's cache, and much of the time goes on obtaining memory.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.history import MAX_STORED
from mmviz.core.inputs import require_moderate
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.fit.constraints.feasibility import FeasibilityTrace
from mmviz.numerics.vectors import squared_distance
from mmviz.problems.projections import AlternatingProjections, AveragedProjections
from mmviz.problems.sets import Ball


class AffineHull:
    """Orthonormal coordinates in the affine hull of a start and the centres of some balls.

    A projection on a ball moves x towards the centre. So if all sets are balls, the
    iterates never leave this hull.
    """

    def __init__(self, balls: Sequence[Ball], start: Array) -> None:
        from scipy.linalg import qr

        require_moderate(start, "x")
        self.first, self.origin = start, _origin(balls)
        points = np.empty((len(balls) + 1, start.size))
        for row, point in zip(points, [*(S.centre for S in balls), start], strict=True):
            np.subtract(point, self.origin, out=row)
        self.Q, R = qr(points.T, overwrite_a=True, mode="economic", check_finite=False)
        self.balls = [Ball(c, S.radius) for c, S in zip(R.T[:-1], balls, strict=True)]
        self.start = R[:, -1]

    def restore(self, trace: FeasibilityTrace) -> FeasibilityTrace:
        """Return to the original coordinates, with as many iterates as a trace may keep."""
        count = min(len(trace.kept), max(MAX_STORED // self.first.size, 4))
        rows = np.linspace(0, len(trace.kept) - 1, count).round().astype(int)
        iterates = trace.iterates[rows] @ self.Q.T
        iterates += self.origin
        iterates[0] = self.first
        return replace(trace, iterates=iterates, kept=trace.kept[rows])


class StackedBalls(Problem):
    """A problem of projections, whose projections on balls are summed but never formed."""

    def __init__(self, problem: AveragedProjections | AlternatingProjections) -> None:
        self.problem = problem
        if isinstance(problem, AveragedProjections):
            pairs = list(zip(problem.weights, problem.sets, strict=True))
        else:
            pairs = [(1.0, S) for S in problem.others]
        self.total = sum(w for w, _ in pairs)
        self.others = [(w, S) for w, S in pairs if type(S) is not Ball]
        self.balls = [S for _, S in pairs if type(S) is Ball]
        self.weights = np.array([w for w, S in pairs if type(S) is Ball])
        self.radii = np.array([S.radius for S in self.balls])
        self.origin = _origin(self.balls)
        self.centres = np.array([S.centre for S in self.balls])
        self.centres -= self.origin

    def objective(self, x: Array) -> float:
        """Evaluate the problem's own objective."""
        return self.problem.objective(x)

    def surrogate(self, anchor: Array) -> Surrogate:
        """Build the distance bound from its value and its minimum."""
        rho = np.sqrt([squared_distance(anchor, S.centre) for S in self.balls])
        gaps = np.maximum(rho - self.radii, 0)
        # P(x) - x is (gap / rho) (centre - x).
        shares = self.weights / self.total * gaps / np.maximum(rho, self.radii)
        step = self.origin - anchor
        step *= shares.sum()
        step += shares @ self.centres
        value = float(self.weights @ gaps**2)
        for w, S in self.others:
            move = S.nearest(anchor) - anchor
            value += w * float(move @ move)
            move *= w / self.total
            step += move
        step += anchor
        return _MeanBound(self, anchor, value, step)

    def contains(self, x: Array) -> bool:
        """Ask the problem."""
        return self.problem.contains(x)

    def repair(self, x: Array) -> Array:
        """Ask the problem."""
        return self.problem.repair(x)

    def as_start(self, start: ArrayLike) -> Array:
        """Ask the problem."""
        return self.problem.as_start(start)


class _MeanBound(Surrogate):
    """The distance bound, as a constant plus (sum w) |x - mean of the projections|^2."""

    def __init__(
        self, problem: StackedBalls, anchor: Array, value: float, mean: Array
    ) -> None:
        self.problem, self.anchor, self.value, self.mean = problem, anchor, value, mean

    def __call__(self, x: Array) -> float:
        rise = squared_distance(x, self.mean) - squared_distance(self.anchor, self.mean)
        return self.value + self.problem.total * rise

    def optimize(self) -> Array:
        return self.problem.repair(self.mean)  # which projects on a set that must hold


def _origin(balls: Sequence[Ball]) -> Array:
    """Choose the centre of the smallest ball, near which the most digits are needed."""
    return min(balls, key=lambda S: S.radius).centre
