"""Test each claim of the MM principle in turn."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mmviz.core.checking.domain import Domain, mix
from mmviz.core.checking.judge import Claim, Judge, Trial
from mmviz.core.checking.rest import Surroundings, no_better
from mmviz.core.checking.runs import Run, Step, follow
from mmviz.core.checking.search import Search
from mmviz.core.checking.symmetry import Move, drifts, undoing_move
from mmviz.core.custom import Custom
from mmviz.core.problem import Array, Surrogate
from mmviz.core.rounding import SLACK
from mmviz.core.settings import MAX_ITER


class Slopes(NamedTuple):
    """The slopes of f and g along one line, and a nearby trial if they differ."""

    f: float
    g: float
    mismatch: Trial | None


class Inquiry:
    """The evidence about one problem. Each finding is the worst failure, or None."""

    def __init__(self, domain: Domain, start: Array | None) -> None:
        self.problem, self.domain, self.start = domain.problem, domain, start
        self.judge = Judge(self.problem, domain)
        #: Whether each update is a whole numerical optimization, and so costly.
        self.numerical = (
            isinstance(self.problem, Custom) and self.problem.update is None
        )

    # The claims. Each gives two numbers, and says that the first is no better.

    def bound(self, g: Surrogate, x: Array) -> tuple[float, float]:
        """Claim that g bounds f."""
        return g(x), self.problem.objective(x)

    def reverse_bound(self, g: Surrogate, x: Array) -> tuple[float, float]:
        """Claim that g bounds f from the wrong side."""
        return self.problem.objective(x), g(x)

    def shifted_bound(self, g: Surrogate, x: Array) -> tuple[float, float]:
        """Claim that g would bound f if a constant made them touch."""
        constant = self.problem.objective(g.anchor) - g(g.anchor)
        return g(x) + constant, self.problem.objective(x)

    def shifted_reverse_bound(self, g: Surrogate, x: Array) -> tuple[float, float]:
        """Claim that g would bound f from the wrong side if a constant made them touch."""
        return self.shifted_bound(g, x)[::-1]

    def surrogate_gain(self, g: Surrogate, x: Array) -> tuple[float, float]:
        """Claim that g is no worse at x than at the anchor."""
        return g(g.anchor), g(x)

    def objective_gain(self, g: Surrogate, x: Array) -> tuple[float, float]:
        """Claim that f is no worse at x than at the anchor."""
        return self.problem.objective(g.anchor), self.problem.objective(x)

    # Where they are tried.

    @cached_property
    def starts(self) -> list[Array]:
        """The samples at which the objective is not infinite."""
        count = 600 if self.domain.size == 1 else 200
        starts = [
            x
            for x in self.domain.samples[:count]
            if not math.isinf(self.judge.surrogate(x).value)
        ]
        if not starts:
            raise ValueError(
                "the objective is infinite at every point drawn from domain"
            )
        return starts

    @cached_property
    def steps(self) -> list[Step]:
        """Anchors with their updates: a few short runs, and many single steps."""
        size = self.domain.size
        given = [] if self.start is None else self._run(self.start)
        own = self.own_run
        if own and own.steps and not own.at_rest and own.end is own.steps[-1][1]:
            given.append(self._step(own.end))  # this step may be what ended the run
        if self.numerical:
            return given + [self._step(a) for a in self.starts[: max(2, 12 // size)]]
        runs = [step for start in self.starts[:3] for step in self._run(start)]
        singles = self.starts[3 : 400 if size == 1 else 60]
        # Gains elsewhere hide a wrong coordinate, so upset each alone after a run.
        for j in range(size if size > 1 and not self.domain.thin else 0):
            p, q, _ = self.domain.chord(runs[-1][0], np.eye(1, size, j)[0])
            upset = [mix(p, q, t) for t in self.domain.rng.random(2)]
            singles += filter(self._can_anchor, upset)
        return given + runs + [self._step(anchor) for anchor in singles]

    def _step(self, anchor: Array) -> Step:
        return anchor, self.judge.update(anchor)

    def _run(self, start: Array) -> list[Step]:
        steps = [self._step(start)]
        while len(steps) < 8 and self._can_anchor(steps[-1][1]):
            steps.append(self._step(steps[-1][1]))
        return steps

    @cached_property
    def anchors(self) -> list[Array]:
        """The samples, and the iterates of the runs, which come close to the optima."""
        sampled = set(map(id, self.starts))
        near = [x for end in self.ends for x in end.neighbours[:12]]
        return (
            self.starts
            + [a for a, _ in self.steps if id(a) not in sampled]
            + [
                x
                for x in near
                if self.domain.covers(x) and self.judge.attempt(self.bound, x, x)
            ]
        )

    @cached_property
    def own_run(self) -> Run | None:
        """The run from the user's start, for as long as `solve` would follow it."""
        if self.start is None:
            return None
        if self.numerical:
            return follow(self.domain, self.start, 40, accelerate=False)
        return follow(self.domain, self.start, MAX_ITER)

    @cached_property
    def runs(self) -> list[Run]:
        """The runs from the user's start and from a few samples."""
        if self.numerical or self.idle:
            return []
        runs = [self.own_run, *(follow(self.domain, x) for x in self.starts[:4])]
        return [run for run in runs if run and run.steps]

    @cached_property
    def ends(self) -> list[Surroundings]:
        """The different places at which those runs end."""
        ends: list[Surroundings] = []
        for run in sorted(self.runs, key=lambda run: not run.at_rest):
            gaps = (self.domain.relative(run.end, e.end - run.end) for e in ends)
            if all(gap > self.judge.short for gap in gaps):
                ends.append(Surroundings(self.judge, run))
        return ends

    @cached_property
    def late_steps(self) -> list[Step]:
        """The steps of those runs, and from points near their ends, unless they are tiny."""
        steps = [step for run in self.runs for step in run.steps]
        steps += [step for end in self.ends for step in end.steps]
        # A run that drifts away for ever is best examined before it leaves the domain.
        for run in self.runs:
            inside = [x for _, x in run.steps if self.domain.spans(x, 0)]
            if inside and not (run.at_rest or self.domain.spans(run.end, 0)):
                steps += Surroundings(self.judge, run._replace(end=inside[-1])).steps
        return [
            (a, x)
            for a, x in steps
            if self.domain.relative(a, x - a) > self.judge.short
        ]

    def _worst_step(self, claim: Claim, exact: list[Step]) -> Trial | None:
        """Find the worst failure among all steps. A late one must be more than negligible."""
        judge = self.judge
        late = filter(None, (judge.attempt(claim, *step) for step in self.late_steps))
        trials = [
            t for t in late if t.margin < 0 and -t.margin > judge.negligible(t.anchor)
        ]
        trials += filter(None, (judge.attempt(claim, *step) for step in exact))
        return judge.worst(
            claim, trials + [judge.trial(claim, *s) for s in self.landed]
        )

    def _can_anchor(self, x: Array) -> bool:
        """Refuse a point where a run has landed exactly on a singularity, such as 1 / 0."""
        return (
            bool(np.isfinite(x).all())
            and self.domain.covers(x)
            and self.problem.degeneracy(self.domain.shaped(x)) is None
            and math.isfinite(self.judge.trial(self.bound, x, x).margin)
            and bool(np.isfinite(self.judge.update(x)).all())
        )

    def _worst(self, claim: Claim, pairs: list[Step]) -> Trial | None:
        return self.judge.worst(
            claim, [self.judge.trial(claim, *pair) for pair in pairs]
        )

    def _apart(self, claim: Claim) -> Trial | None:
        """Find an anchor at which the two sides of a claim differ, either way."""
        anchors = self.anchors + [a for a, _ in self.setback]
        trials = [self.judge.trial(claim, a, a) for a in anchors]
        flipped = [
            t._replace(margin=t.margin - 2 * self.judge.sign * (t.left - t.right))
            for t in trials
            if math.isfinite(t.margin)
        ]
        infinite = [
            t._replace(margin=-math.inf) for t in trials if math.isinf(t.margin)
        ]
        return self.judge.worst(claim, trials + flipped + infinite)

    def holds(self, claim: Claim) -> bool:
        """Say whether a claim survives a few pairs of samples, and then a whole search."""
        pairs = [(anchor, self.domain.pick()) for anchor in self.starts[:20]]
        search = Search(self.judge, claim, self.anchors)
        return not (self._worst(claim, pairs) or search.run([]))

    # The findings.

    @cached_property
    def apart(self) -> Trial | None:
        """An anchor at which g is not f."""
        return self._apart(self.bound)

    @cached_property
    def misreported(self) -> Trial | None:
        """An anchor at which ``g.value`` is not f."""
        return self._apart(lambda g, x: (g.value, self.problem.objective(x)))

    @cached_property
    def crossing(self) -> Trial | None:
        """A point at which g is on the wrong side of f."""
        taken = [(a, x) for a, x in self.landed if self.domain.covers(x)]
        hints = [self._worst(self.bound, taken + self.setback), self.mismatch]
        search = Search(self.judge, self.bound, self.anchors)
        return search.run([hint for hint in hints if hint]) or hints[0]

    @cached_property
    def slopes(self) -> list[Slopes]:
        """The slopes at each anchor where they could be measured."""
        if self.domain.thin:
            return []
        return list(filter(None, map(self._slopes_at, self.starts[:24])))

    @cached_property
    def mismatch(self) -> Trial | None:
        """A point just beside an anchor at which the slopes differ."""
        suspects = [s.mismatch for s in self.slopes if s.mismatch]
        found = self.judge.worst(self.shifted_bound, suspects)
        return found and self.judge.trial(self.bound, found.anchor, found.point)

    def _slopes_at(self, near: Array) -> Slopes | None:
        """Close in on an anchor from both sides, to see whether g - f is a sloping line.

        At a kink it is a corner instead, and when the slopes agree it is a parabola.
        """
        p, q, s = self.domain.chord(near, self.domain.rng.normal(size=self.domain.size))
        anchor, found = mix(p, q, s), None
        length = float((q - p)[0]) if len(p) == 1 else math.dist(p, q)
        for h in min(s, 1 - s) * 0.03 ** np.arange(2, 7):
            moves = h * np.array([-1, -0.25, 0, 0.25, 1])
            points = [mix(p, q, s + move) for move in moves]
            if h * length == 0 or not all(map(self.domain.accepts, points)):
                continue
            trials = [self.judge.trial(self.bound, anchor, x) for x in points]
            g, f = np.array([(t.left, t.right) for t in trials]).T
            excess = np.diff(g - f) / np.diff(moves) / length
            if not np.isfinite(excess).all():
                continue
            if found and found.mismatch:  # it stands, unless a closer look refutes it
                expected = abs(found.g - found.f)
                visible = expected * h * abs(length) > SLACK * abs(f[2])
                if not (visible and np.ptp(f) and abs(excess.mean()) < expected / 10):
                    continue
            run = 2 * h * length
            found = Slopes((f[-1] - f[0]) / run, (g[-1] - g[0]) / run, None)
            if np.ptp(excess) < 0.2 * abs(excess.mean()):
                wrong_side = 0 if self.judge.sign * excess.mean() * length > 0 else -1
                trial = self.judge.trial(self.shifted_bound, anchor, points[wrong_side])
                found = found._replace(mismatch=trial if trial.margin < 0 else None)
        return found

    @cached_property
    def landed(self) -> list[Step]:
        """The steps that end at a point where the problem is defined."""
        return [
            (a, x)
            for a, x in self.steps
            if np.isfinite(x).all() and self.domain.accepts(x)
        ]

    @cached_property
    def stray(self) -> Trial | None:
        """A step that ends anywhere else."""
        landed = {id(x) for _, x in self.landed}
        strays = (step for step in self.steps if id(step[1]) not in landed)
        return next((Trial(*s, math.nan, math.nan, -math.inf) for s in strays), None)

    @cached_property
    def idle(self) -> Trial | None:
        """A point that improves g, if the update never moves at all."""
        if any(np.any(a != x) for a, x in self.steps):
            return None
        pairs = [
            (a, mix(a, self.domain.pick(), t)) for a, _ in self.steps for t in (1, 0.01)
        ]
        return self._worst(
            no_better, [(a, x) for a, x in pairs if self.domain.accepts(x)]
        )

    @cached_property
    def surrogate_loss(self) -> Trial | None:
        """A step that worsens g."""
        return self._worst_step(self.surrogate_gain, self.setback)

    @cached_property
    def objective_loss(self) -> Trial | None:
        """A step that worsens f."""
        return self._worst_step(self.objective_gain, self.own_steps)

    @cached_property
    def setback(self) -> list[Step]:
        """The step that worsens f most on the user's run, and the worst within the domain.

        The surrogate must fail to touch there, fail to bound, or be worsened.
        """
        claim, loss = self.objective_gain, self.objective_loss
        own = self._worst(claim, self.own_steps)
        inside = (
            loss
            and math.isfinite(loss.margin)
            and all(map(self.domain.covers, loss[:2]))
        )
        return [(t.anchor, t.point) for t in (own, loss if inside else None) if t]

    @property
    def own_steps(self) -> list[Step]:
        """The steps from the user's start. Like `solve`, allow them only rounding error."""
        return self.own_run.steps if self.own_run else []

    @cached_property
    def false_rest(self) -> Trial | None:
        """A point at which a run rests, and a nearby point at which g is better."""
        for end in self.ends:
            if not (end.run.at_rest and end.better):
                continue
            # A right update can rest at a saddle, or at a zero that it cannot leave. So
            # disturb the run, and see whether it comes to a false rest again.
            start = end.better.point
            if not self.domain.thin:
                start = mix(start, self.domain.pick(), 0.01 * self.domain.zoom(start))
            again = Surroundings(self.judge, follow(self.domain, start))
            if again.run.at_rest and again.better:
                # Where f is very flat, a slow run may only seem to rest.
                clear = -again.better.margin > 1e-9 * self.judge.spread
                if clear or self.surrogate_loss:
                    return again.better
        return None

    @cached_property
    def symmetry(self) -> Move | None:
        """A rescaling or a shift that leaves f unchanged, and explains every loss in g."""
        if not (self.problem.has_surrogate and self.surrogate_loss):
            return None
        if self.objective_loss or self.false_rest or self.stray:
            return None
        steps = self.landed + self.late_steps
        trials = (self.judge.attempt(self.surrogate_gain, *step) for step in steps)
        losses = [trial for trial in trials if trial and trial.margin < 0]
        return undoing_move(self.judge, losses) if losses else None

    @cached_property
    def normalizes(self) -> bool:
        """Whether the update's only fault is to fix a scale, such as a trace, that f ignores."""
        if self.symmetry is None:
            return False
        last = [end.last_step for end in self.ends]
        return bool(last) and not any(drifts(self.symmetry, *step) for step in last)
