"""Remember a run in bounded memory, and report its progress."""

import numpy as np

from mmviz.core.problem import Array, Surrogate
from mmviz.core.progress import TICKER
from mmviz.core.rounding import EPS, norm

MAX_STORED = 2_000_000  # numbers kept in iterates: 16 MB


class History:
    """Every objective value, and as many evenly spaced iterates as fit."""

    def __init__(self, progress: bool) -> None:
        self.values: list[float] = []
        self.parameters: list[float] = []
        self.kept: dict[int, Array] = {}
        self.stride = 1
        self.step_length = self.rate = float("nan")
        self.longest = 0.0
        self.progress = progress
        if progress:
            TICKER.begin()

    def add(self, g: Surrogate, parameter: float) -> None:
        """Record the anchor of g as the newest iterate."""
        n = len(self.values)
        self.values.append(g.value)
        self.parameters.append(parameter)
        if n > 0:
            self._measure_rate(self.kept[n - 1], g.anchor)
            if (n - 1) % self.stride:
                del self.kept[n - 1]  # it was kept only for being the newest
        if len(self.kept) > 4 and len(self.kept) * g.anchor.size > MAX_STORED:
            self.stride *= 2
            self.kept = {i: x for i, x in self.kept.items() if i % self.stride == 0}
        self.kept[n] = g.anchor
        if self.progress:
            TICKER.step(n, g.value)

    def forget_rate(self) -> None:
        """Begin the measurement again, because the map that makes the steps has changed."""
        self.step_length = self.rate = float("nan")

    def iterates(self) -> Array:
        """Stack the kept iterates."""
        return np.array(list(self.kept.values()))

    def _measure_rate(self, old: Array, new: Array) -> None:
        length = norm(new - old)
        self.longest = max(self.longest, length)
        # Shorter steps are mostly rounding error, even if x itself is heading for zero.
        if length > 1e5 * EPS * max(norm(new), self.longest):
            self.rate, self.step_length = length / self.step_length, length
