"""Put one claim to the test at one anchor and one point, and allow for rounding."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mmviz.core.checking.domain import Domain, mix
from mmviz.core.problem import Array, Problem, Surrogate, sense
from mmviz.core.rounding import SLACK, noise, norm

#: Given g and x, the two sides of an inequality: left >= right when minimizing.
Claim: TypeAlias = Callable[[Surrogate, Array], tuple[float, float]]

# Even paces can keep time with a staircase, and make it look like a smooth slope.
PACES = np.arange(1, 18) + np.sqrt(np.arange(17) + 0.3) * 1000 % 0.6


class Trial(NamedTuple):
    """The outcome of one comparison. The claim fails where `margin` is negative."""

    anchor: Array
    point: Array
    left: float
    right: float
    margin: float


class _Itself(Surrogate):
    """Stands in for a missing surrogate, since f is a surrogate for itself."""

    def __init__(self, problem: Problem, g: Surrogate) -> None:
        self.problem, self.g, self.anchor, self.value = problem, g, g.anchor, g.value

    def __call__(self, x: Array) -> float:
        return self.problem.objective(x)

    def optimize(self) -> Array:
        return self.g.optimize()


class Judge:
    """Evaluates claims about one problem, at flat points."""

    def __init__(self, problem: Problem, domain: Domain) -> None:
        self.problem, self.domain = problem, domain
        self.sign = sense(problem.maximize)
        self.count = 0
        self.latest = (
            domain.samples[0],
            domain.samples[0],
        )  # to say where an error arose
        self._built: tuple[bytes, Surrogate] | None = None

    def surrogate(self, anchor: Array) -> Surrogate:
        """Build g at an anchor, unless that was the last one built."""
        key = anchor.tobytes()
        if self._built is None or self._built[0] != key:
            self.latest = anchor, anchor
            g = self.problem.surrogate(self.domain.shaped(anchor))
            self._built = (
                key,
                g if self.problem.has_surrogate else _Itself(self.problem, g),
            )
        return self._built[1]

    def update(self, anchor: Array) -> Array:
        """Take one step of the algorithm."""
        self.latest = anchor, anchor
        return np.array(self.surrogate(anchor).optimize(), float).ravel()

    @cached_property
    def spread(self) -> float:
        """The typical difference in f between two points of the domain."""
        values = np.array([self.surrogate(x).value for x in self.domain.samples[:40]])
        values = values[np.isfinite(values)]
        return float(np.median(np.abs(np.diff(values)))) if len(values) > 1 else 0.0

    @cached_property
    def pace(self) -> float:
        """How far a typical step goes, as a share of a tenth of the domain, and at most 1."""
        lengths = [
            np.max(np.abs(self.update(x) - x) / self.domain.unit)
            for x in self.domain.samples[:5]
            if math.isfinite(self.surrogate(x).value)
        ]
        share = 10 * float(np.median(lengths)) if lengths else 1.0
        return share if 0 < share < 1 else 1.0

    @property
    def short(self) -> float:
        """A relative move that an inner solver, or a guard against 1 / 0, could explain."""
        return 1e-4 * self.pace

    def negligible(self, x: Array) -> float:
        """Return a change in f near x that they could explain."""
        return 1e-9 * self.pace * self.spread * self.domain.zoom(x) ** 2

    def trial(self, claim: Claim, anchor: Array, point: Array) -> Trial:
        """Compare the two sides, granting the rounding that their size implies."""
        g = self.surrogate(anchor)
        self.count, self.latest = self.count + 1, (anchor, point)
        left, right = map(float, claim(g, self.domain.shaped(point)))
        margin = 0.0 if left == right else self.sign * (left - right)
        if math.isfinite(margin):
            margin += SLACK / 10 * max(abs(left), abs(right), abs(g.value))
        return Trial(
            anchor, point, left, right, -math.inf if math.isnan(margin) else margin
        )

    def attempt(self, claim: Claim, anchor: Array, point: Array) -> Trial | None:
        """Make a trial at points that may be singular, or return None if it has no value."""
        try:
            if not self.domain.accepts(point):
                return None
            trial = self.trial(claim, anchor, point)
        except Exception:  # the user did not promise that the functions work here
            return None
        return trial if math.isfinite(trial.margin) else None

    def worst(self, claim: Claim, trials: Iterable[Trial]) -> Trial | None:
        """Return the largest failure that rounding cannot explain, if there is one."""
        explained = 0.0
        for trial in sorted(trials, key=lambda trial: trial.margin):
            if trial.margin >= 0:
                break
            # Measuring is costly, so pass over what is on a par with a known false alarm.
            if not explained / 1e3 <= -trial.margin <= explained:
                explained = self.rounding(claim, trial)
                if -trial.margin > explained:
                    return trial
        return None

    def rounding(self, claim: Claim, trial: Trial) -> float:
        """Measure how far rounding can move a margin.

        Cancellation inside a function, as in 1 - cos x, makes its values a staircase
        whose steps are far larger than their size suggests. So walk anchor and point
        along a line, at ever longer strides, and see how rough each side is.
        """
        if not math.isfinite(trial.margin):
            return 0.0
        if self.domain.thin:
            return 8 * noise(
                lambda pair: self.trial(claim, *pair).margin, np.array(trial[:2])
            )
        # Head somewhere far off, or the whole walk may stay on one stair.
        towards = max(
            (mix(self.domain.pick(), self.domain.pick(), 0.4) for _ in range(8)),
            key=lambda x: norm((x - trial.anchor) / self.domain.unit),
        )
        roughness, settled = np.zeros(2), np.zeros(2, bool)
        for stride in 0.05 / 16.0 ** np.arange(12, -1, -1):
            sides = self._walk(claim, trial, towards, stride)
            if sides is None:
                break
            wiggles = _fourth_differences(sides)
            typical = np.median(np.abs(wiggles), axis=0)  # a lone kink does not count
            turns = np.sum(np.diff(np.sign(wiggles), axis=0) != 0, axis=0)
            settled |= (typical > 0) & (turns < 4)  # the true curve has come into view
            roughness = np.where(settled, roughness, np.maximum(roughness, typical))
            # At long strides, many kinks look like noise. Go on only along a flat stair.
            settled |= (stride > 1e-5) & np.all(np.diff(sides, axis=0) != 0, axis=0)
            if settled.all():
                break
        return 4 * float(roughness.sum())

    def _walk(
        self, claim: Claim, trial: Trial, towards: Array, stride: float
    ) -> Array | None:
        sides = []
        for t in stride * PACES:
            pair = mix(trial.anchor, towards, t), mix(trial.point, towards, t)
            step = self.attempt(claim, *pair) if self.domain.accepts(pair[0]) else None
            if step is None:
                return None
            sides.append((step.left, step.right))
        return np.array(sides) if np.isfinite(sides).all() else None


def _fourth_differences(values: Array) -> Array:
    """Remove any cubic trend from values taken at `PACES`, scaled as if those were even."""
    for order in range(1, 5):
        spans = (PACES[order:] - PACES[:-order]) / order
        values = np.diff(values, axis=0) / spans[:, None]
    return values
