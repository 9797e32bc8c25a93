"""Decide when a run has converged.

A short step proves little. At the linear rate r, the remaining error is about
step / (1 - r), and that estimate is what must be small.

Accelerated steps are irregular, and a few may shrink by chance. But an extrapolated step
that is m times as long as a plain update shows that 1 / (1 - r) is about m or more. So a
second estimate must be small too: the latest plain update, times the largest such m.

No rule can see an error whose steps are lost in rounding. That error is about
EPS |x| / (1 - r), so a caller that makes r approach 1 must allow for it.
"""

import math
from collections import deque

import numpy as np

from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.core.rounding import EPS, SLACK, norm


class StoppingRule:
    """The test of convergence for one run of one problem."""

    def __init__(self, problem: Problem, first: Surrogate, tol: float) -> None:
        self.problem, self.tol = problem, tol
        self.start = self._monitored(first)
        # Where f is constant along a line, rounding error alone can move x this far.
        self.noise = 4 * EPS * math.sqrt(self.start.size) * (problem.scale or 0.0)
        self.lengths: deque[float] = deque(maxlen=3)  # of the latest steps
        self.last_step = 0 * self.start
        self.plain_length = math.inf  # of the latest plain update
        self.largest_ratio = 0.0  # m: the length of a step over that of a plain update
        self.reversals = 0

    def arrived(self, old: Surrogate, source: Surrogate, new: Surrogate) -> bool:
        """Record a step from `old` to `new`, and say whether to stop.

        The step ended with a plain update from `source`, which is the extrapolated
        point if there was one, and otherwise `old`.
        """
        x = self._monitored(new)
        step = x - self._monitored(old)
        length, rounding = norm(step), EPS * norm(x)
        if length <= rounding and (abs(step) <= EPS * abs(x)).all():
            return True  # x is a fixed point, to the last bit
        if self.problem.terminates:
            return False  # the estimates below assume a linear rate
        if length <= self.noise:
            return True

        # The ratio m compares distances, so it says nothing about changes in f.
        plain_length = length
        if source is not old and not self.problem.stop_on_objective:
            plain_length = norm(x - source.anchor)
            if unit := max(self.plain_length, plain_length, rounding):
                self.largest_ratio = max(self.largest_ratio, length / unit)
        self.plain_length = plain_length
        # The second estimate leaves out the part of the update that may be rounding error.
        slow_error = self.largest_ratio * (plain_length - max(4 * rounding, self.noise))

        if self.lengths and length >= self.lengths[-1]:
            flat = abs(new.value - old.value) <= SLACK * abs(old.value)
            self._count_reversal(x, step, flat, slow_error)
        self.lengths.append(length)
        self.last_step = step
        return self.reversals >= 3 or self._error_is_small(x, step, slow_error)

    def _monitored(self, g: Surrogate) -> Array:
        return np.asarray(g.value) if self.problem.stop_on_objective else g.anchor

    def _error_is_small(self, x: Array, step: Array, slow_error: float) -> bool:
        """Compare both estimates of the remaining error with the tolerance."""
        if len(self.lengths) < 3:
            return False
        a, b, c = self.lengths
        rate = max(b / a, c / b) if a > 0 and b > 0 else 1.0
        if rate >= 1:
            return False
        error = c / (1 - rate)
        if self.problem.scale is not None:
            return max(error, slow_error) <= self.tol * self.problem.scale

        # The error is relative to |x| or to |x - start|, whichever is smaller: the first
        # is too large if the data have an offset, and the second if the start is far.
        # If the limit is 0, then |x| is replaced by a small fraction of |x - start|.
        size, travelled = norm(x), norm(x - self.start)
        if error > self.tol * min(travelled, max(size, self.tol * travelled)):
            return False
        # Multiplying by m magnifies rounding error, so here that fraction is larger.
        if slow_error > self.tol * min(travelled, max(size, self.tol**0.5 * travelled)):
            return False
        # A norm ignores a coordinate whose values are small, so test each one as well.
        allowed = math.sqrt(self.tol) * (1 - rate) * abs(x - self.start)
        return bool((abs(step) <= allowed + EPS * size).all())

    def _count_reversal(
        self, x: Array, step: Array, flat: bool, slow_error: float
    ) -> None:
        """Count a tiny step that reverses the one before, and is no shorter.

        Such steps come from error in the update, and more of them would gain nothing.
        """
        if np.vdot(step, self.last_step) > 0:
            return
        length, travelled = norm(step), norm(x - self.start)
        size = max(norm(x), travelled, self.problem.scale or 0.0)
        if length > (1e-6 if flat else 64 * EPS) * size:
            self.reversals = 0
        # A long extrapolation may reverse in order to correct a real error.
        elif length <= 4 * self.plain_length or slow_error <= self.tol * travelled:
            self.reversals += 1
