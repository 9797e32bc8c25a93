"""Restart a clustering: how often, from where, and on how many of the rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import cycle, islice
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.solve import solve
from mmviz.core.trace import Trace, best
from mmviz.fit.clustering.partition import Partition
from mmviz.fit.clustering.seeding import (
    TIE,
    importance_sample,
    kmeans_plus_plus,
    move_one,
    shake,
)
from mmviz.fit.restarts import count_starts, generator
from mmviz.numerics.points import Points
from mmviz.problems.lloyd import KMeans

T = TypeVar("T", bound=Trace)

RESTARTS, RESTARTS_IF_LARGE = 30, 20
FRESH = 10  # so many starts, or a third of all, owe nothing to an earlier fit
FINALISTS = 3  # so many of the starts screened on a sample go on to all the rows


def best_run(
    run: Callable[[Array], T],
    points: Points,
    k: int,
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    restarts: int | None = None,
) -> T:
    """Run a method from many starts, and return its best run.

    The first runs are from `starts`, which explains the arguments. Each later one begins at
    the best centres so far, with one moved or all shaken: that gains more than a fresh start.
    """
    count = _count(points, k, start, restarts)
    fresh = count if _is_large(points, k) else _fresh(count)
    first = starts(points, k, start=start, seed=seed, restarts=fresh)
    moves = islice(cycle([move_one, move_one, shake]), count - fresh)
    return _search(run, points, first, moves, generator(seed).spawn(1)[0])


def starts(
    points: Points,
    k: int,
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    restarts: int | None = None,
) -> Iterator[Array]:
    """Yield the starts from which a clustering method should run on all the points.

    Parameters
    ----------
    points, k
        The rows, and a number of centres that ``points.check_k`` has passed.
    start : array_like, optional
        The user's centres. They are the first start, and by default the only one.
    seed : int
        Seeds the random choices.
    restarts : int, optional
        How many starts to try. On large data they are first run by Lloyd's algorithm on a
        sample, and only the best few results are yielded.
    """
    count, rng = _count(points, k, start, restarts), generator(seed)
    if start is not None:
        yield points.as_centres(start, k)
        if (count := count - 1) == 0:
            return
    if _is_large(points, k) and count > FINALISTS:
        yield from _screened(points, k, count, rng)
    else:
        yield from (kmeans_plus_plus(points, k, rng) for _ in range(count))


def _screened(
    points: Points, k: int, count: int, rng: np.random.Generator
) -> list[Array]:
    """Fit a sample many times, and keep the fits that suit all the rows best."""
    sample = importance_sample(points, k, _sample_size(k), rng)
    fits: list[Array] = []
    values: list[float] = []

    def run(centres: Array) -> Trace:
        trace = solve(KMeans(sample, k), centres, max_iter=100, warn=False)
        if not any(math.isclose(trace.value, v, rel_tol=TIE) for v in values):
            fits.append(trace.x.copy())
            values.append(trace.value)
        return trace

    first = (kmeans_plus_plus(sample, k, rng) for _ in range(_fresh(count)))
    _search(run, sample, first, [move_one] * (count - _fresh(count)), rng)
    promising = [fits[i] for i in np.argsort(values)[: 2 * FINALISTS]]
    return sorted(promising, key=lambda fit: Partition(points, fit).loss)[:FINALISTS]


def _search(
    run: Callable[[Array], T],
    points: Points,
    first: Iterable[Array],
    moves: Iterable[Callable[[Points, Array, np.random.Generator], Array]],
    rng: np.random.Generator,
) -> T:
    """Run from the first starts, and then from variations on the leader."""
    leader = reduce(_winner, map(run, first))
    for move in moves:
        leader = _winner(leader, run(move(points, leader.x, rng)))
    return leader


def _winner(leader: T, rival: T) -> T:
    """Let the leader keep a tie, or rounding would decide how the clusters are numbered."""
    tie = math.isclose(leader.value, rival.value, rel_tol=TIE)
    return leader if tie and leader.status == rival.status else best([leader, rival])


def _count(
    points: Points, k: int, start: ArrayLike | None, restarts: int | None
) -> int:
    default = RESTARTS_IF_LARGE if _is_large(points, k) else RESTARTS
    return count_starts(restarts, start, default if k > 1 else 1)


def _fresh(count: int) -> int:
    return min(count, max(FRESH, count // 3))


def _sample_size(k: int) -> int:
    return 4000 + 100 * k


def _is_large(points: Points, k: int) -> bool:
    return len(points) > 3 * _sample_size(k)
