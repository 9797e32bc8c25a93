"""What `seed`, `start` and `restarts` mean, for every fit that tries several starts."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from numbers import Number
from typing import TypeAlias, TypeVar

import numpy as np

from mmviz.core.inputs import as_count
from mmviz.core.trace import TIE, Trace, best

MAX_RESTARTS = 1_000_000

Seed: TypeAlias = int | np.random.Generator | None
Start = TypeVar("Start")
T = TypeVar("T", bound=Trace)


def generator(seed: Seed) -> np.random.Generator:
    """Check a seed. A generator is used as it is, and None gives new numbers each time."""
    if isinstance(seed, Number):
        return np.random.default_rng(as_count(seed, "seed", low=0))
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    raise TypeError(
        f"seed must be a whole number, a numpy Generator or None, not {seed!r}"
    )


def count_starts(restarts: int | None, start: object, default: int) -> int:
    """Say how many starts to try. A given `start` is the first, and by default the only one."""
    if restarts is None:
        return default if start is None else 1
    return as_count(restarts, "restarts", high=MAX_RESTARTS)


def take_starts(
    start: Start | None, others: Iterable[Start], count: int
) -> Iterator[Start]:
    """Yield `count` starts: the user's if there is one, and then the others."""
    return islice(chain([] if start is None else [start], others), count)


def best_few(traces: Iterable[T], count: int) -> list[T]:
    """Keep the best runs that ended at different values, in the order that `best` gives."""
    leaders: list[T] = []
    for run in traces:
        if not any(math.isclose(run.value, v.value, rel_tol=TIE) for v in leaders):
            ahead = sum(best([leader, run]) is leader for leader in leaders)
            leaders.insert(ahead, run)
            del leaders[count:]
    return leaders
