"""Follow the algorithm's own runs, to where they come to rest.

Far from the optimum almost any update is an improvement. A wrong one shows only near
the end of a run, where the right step is shorter than the error.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from mmviz.core.acceleration import MMMap, Update, squarem
from mmviz.core.checking.domain import Domain
from mmviz.core.problem import Array, Surrogate, sense

Step: TypeAlias = tuple[Array, Array]  # an anchor, and its update

PLAIN_STEPS = 150
ACCELERATED_STEPS = 400


class Run(NamedTuple):
    """Some plain steps of a run, the last point that it reached, and whether it rests there."""

    steps: list[Step]
    end: Array
    at_rest: bool


def iterates(domain: Domain, x: Array) -> Iterator[tuple[Array, float]]:
    """Yield x and its iterates, each with its objective, while they stay valid.

    A run may end on a singularity, such as a variance of zero, through no fault of the
    update. So an error in the user's functions only ends it.
    """
    with suppress(Exception):
        while _valid(domain, x):
            g = domain.problem.surrogate(domain.shaped(x))
            if not math.isfinite(g.value):
                return
            yield x, g.value
            x = np.array(g.optimize(), float).ravel()


def follow(
    domain: Domain, start: Array, limit: int = PLAIN_STEPS, accelerate: bool = True
) -> Run:
    """Take up to `limit` plain steps, and then accelerate if the run is not yet at rest.

    Of the steps after the first `PLAIN_STEPS`, only those that worsen f are kept.
    """
    sign, steps, path = sense(domain.problem.maximize), [], [start]
    window = _window(domain)
    pairs = islice(pairwise(iterates(domain, start)), limit)
    n, worsening = 0, False
    for n, ((a, before), (x, after)) in enumerate(pairs, 1):
        worsening = sign * (after - before) > 1e-9 * abs(before)
        if n <= PLAIN_STEPS or sign * (after - before) > 0:
            steps.append((a, x))
        path = [*path[-window:], x]
        if n % window == 0 and _at_rest(domain, np.array(path)):
            return Run(steps, x, True)
    if n < limit or worsening or not accelerate:  # SQUAREM accepts only gains
        return Run(steps, path[-1], False)
    return Run(steps, *_accelerate(domain, path[-1]))


def _accelerate(domain: Domain, x: Array) -> tuple[Array, bool]:
    """Look for the limit of a slow run by SQUAREM, and let plain steps confirm it."""
    mm, window = _KeepingSigns(domain), _window(domain)
    with suppress(Exception):
        steps = squarem(mm, mm.surrogate(domain.shaped(x)))
        for _, g in islice(steps, 24, ACCELERATED_STEPS, 25):
            plain = islice(iterates(domain, np.ravel(g.anchor)), window + 1)
            path = np.array([point for point, _ in plain])
            if len(path) <= window:
                break
            if _at_rest(domain, path):
                return path[-1], True
            x = path[-1]
    return x, False


class _KeepingSigns(MMMap):
    """Extrapolates across zero only where the domain does: x may have to be positive."""

    def __init__(self, domain: Domain) -> None:
        super().__init__(domain.problem)
        self.one_signed = domain.one_signed.reshape(domain.shape)

    def attempt(self, y: Array, rival: Surrogate) -> Update | None:
        crosses = self.one_signed & (np.sign(y) * np.sign(rival.anchor) < 0)
        return super().attempt(np.where(crosses, rival.anchor, y)[()], rival)


def _valid(domain: Domain, x: Array) -> bool:
    return (
        bool(np.all(np.abs(x - domain.centre) < 1e12 * domain.unit))  # NaN fails too
        and domain.accepts(x)
        and domain.problem.degeneracy(domain.shaped(x)) is None
    )


def _window(domain: Domain) -> int:
    """Count the steps that show a rest. An update may move one coordinate at each call."""
    return min(max(10, domain.size), 50)


def _at_rest(domain: Domain, path: Array) -> bool:
    """Say whether some consecutive iterates have stopped, apart from rounding error."""
    moves = np.diff(path, axis=0)
    late = moves[-6:]
    # A run leaves an unstable fixed point by steps that are tiny, but grow steadily.
    if np.any(np.all(late[1:] / late[:-1] > 1 + 1e-9, axis=0)):
        return False
    length = domain.relative(path[-1], moves)
    net = domain.relative(path[-1], path[-1] - path[0])
    # An inner solver or a badly conditioned formula may move to and fro for ever.
    return length < 1e-10 or (length < 1e-6 and net < 2 * length and _turns(late))


def _turns(moves: Array) -> bool:
    return bool(np.any(np.sum(moves[1:] * moves[:-1], axis=1) < 0))
