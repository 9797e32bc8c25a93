"""Look around the end of a run for a point at which the surrogate is better.

The update need not optimize g: generalized EM and block updates only improve it. But
where such an update stops, no short move within the constraints may improve g.

The constraints may be known only to the update, which projects on them. A move is sure to
keep to them if it heads for a point of the domain, or for a point that the update returned.
"""

import math
from contextlib import suppress
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from mmviz.core.checking.domain import Box, mix
from mmviz.core.checking.judge import Judge, Trial
from mmviz.core.checking.runs import Run, Step, iterates
from mmviz.core.custom import Custom
from mmviz.core.problem import Array, Surrogate


def no_better(g: Surrogate, x: Array) -> tuple[float, float]:
    """Claim that g is no better at x than at the anchor."""
    return g(x), g(g.anchor)


class Surroundings:
    """What lies close to the last point of one run."""

    def __init__(self, judge: Judge, run: Run) -> None:
        self.judge, self.domain, self.run, self.end = judge, judge.domain, run, run.end

    @cached_property
    def neighbours(self) -> list[Array]:
        """Points a short way from the end, towards random samples."""
        shares = self.domain.zoom(self.end) * np.tile([0.3, 0.03, 0.003], 8)
        return [mix(self.end, self.domain.pick(), share) for share in shares]

    @cached_property
    def steps(self) -> list[Step]:
        """The first steps from each neighbour, and from the better point if there is one."""
        starts = self.neighbours + ([self.better.point] if self.better else [])
        return [step for x in starts for step in pairwise(self._path(x))]

    @property
    def last_step(self) -> Step:
        """The step from the end, or the one to it if the run can go no further."""
        return next(pairwise(self._path(self.end)), self.run.steps[-1])

    @cached_property
    def better(self) -> Trial | None:
        """A nearby point that keeps to the constraints, and at which g is better."""
        domain = self.domain
        # Updates keep to a curved boundary, and keep the zeros or the rank of the end.
        returned = [x for near in self.neighbours for x in self._updates(near)]
        returned += [x for _, x in self.run.steps[-50::5]]
        found = self._best(returned + ([] if domain.thin else domain.targets(self.end)))
        if found or not self.beyond:
            return found
        outside = [trial.point for trial in self.beyond]
        if isinstance(domain.problem, Custom) and domain.problem.inside:
            return self._best(outside)  # the problem has stated its constraints
        # A projection would undo these moves, so see whether the update does. A damped
        # one would not, but the samples of its constraint set would come close to the end.
        close = not isinstance(domain, Box) and domain.spans(self.end, 0.25)
        if close and self._may_be_damped():
            return None
        return self._best([x for point in outside[:20] for x in self._updates(point)])

    @cached_property
    def beyond(self) -> list[Trial]:
        """Nearby points at which g is better, but which an unstated constraint may forbid."""
        domain, end = self.domain, self.end
        if domain.thin or (isinstance(domain, Box) and domain.spans(end, 1e-6)):
            return []
        moves = [domain.step(axis) for axis in np.eye(domain.size)]
        moves += [-move for move in moves] + list(end - domain.samples[:50])
        found = self._gains([end + move for move in moves], keep_signs=True)
        return found if self.judge.worst(no_better, found) else []

    def _may_be_damped(self) -> bool:
        """Say whether many steps would go on improving g if they were half as long again."""
        short = 0
        for anchor in self.domain.samples[:20]:
            for x in self._path(anchor)[1:2]:
                points = (mix(anchor, x, t) for t in (1, 1.01, 1.1, 1.5))
                trials = (self.judge.attempt(no_better, anchor, y) for y in points)
                short += all(
                    a and b and b.margin < a.margin for a, b in pairwise(trials)
                )
        return short >= 4

    def _path(self, x: Array) -> list[Array]:
        return [point for point, _ in islice(iterates(self.domain, x), 4)]

    def _updates(self, x: Array) -> list[Array]:
        if self.domain.thin:  # x is off the set, but the update may lead back to it
            with suppress(Exception):
                g = self.domain.problem.surrogate(self.domain.shaped(x))
                return self._path(np.ravel(g.optimize()))
        return self._path(x)[1:]

    def _best(self, targets: list[Array]) -> Trial | None:
        """Return a large gain. One along a single coordinate is preferred: it says more."""
        gains = self._gains(targets)
        simple = [
            trial
            for trial in gains
            if np.sum(trial.point != self.end) == 1
            and trial.margin < gains[0].margin / 2
        ]
        return self.judge.worst(no_better, simple) or self.judge.worst(no_better, gains)

    def _gains(self, targets: list[Array], keep_signs: bool = False) -> list[Trial]:
        """Move towards each target, and list the gains that matter, the largest first."""
        found = filter(None, (self._descend(target, keep_signs) for target in targets))
        least = self.judge.negligible(self.end)
        return sorted((t for t in found if t.margin < -least), key=lambda t: t.margin)

    def _descend(self, target: Array, keep_signs: bool) -> Trial | None:
        """Head for a target by ever longer moves, until g gets worse."""
        domain, end, best = self.domain, self.end, None
        length = domain.relative(end, target - end)
        if length < self.judge.short:
            return None
        shares = 0.25 ** np.arange(int(math.log(length / self.judge.short, 4)), -1, -1)
        if domain.thin:  # there is no path, so only a close target will do
            shares = np.ones(int(np.all(np.abs(target - end) < 0.05 * domain.unit)))
        for share in shares:
            x = mix(end, target, share)
            if keep_signs and np.any((x * end <= 0) & (x != end) & domain.one_signed):
                break
            trial = self.judge.attempt(no_better, end, x)
            if trial is None:
                break
            if best is not None and trial.margin >= best.margin and best.margin < 0:
                break
            best = trial
            change = self.judge.sign * (trial.left - trial.right)
            if (
                change > trial.margin - change
            ):  # the margin is the change plus its rounding
                break
        return best
