"""Restart a clustering: how often, from where, and on how many of the rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count, cycle, islice
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.trace import Trace, best
from mmviz.fit.clustering.fast_lloyd import FastKMeans
from mmviz.fit.clustering.seeding import (
    importance_sample,
    kmeans_plus_plus,
    move_one,
    perturb,
    split_one,
)
from mmviz.fit.restarts import Seed, best_few, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.numerics.points import Points

RESTARTS, RESTARTS_IF_LARGE = 30, 20
FINALISTS = 3  # at most so many of the runs on a sample are continued on all the rows
BEHIND = 0.01  # and none whose loss on all the rows exceeds the least by this fraction

Run: TypeAlias = Callable[[Array], Trace]
Move: TypeAlias = Callable[[Points, Array, np.random.Generator], Array]


def best_run(
    run: Run,
    problem: FastKMeans,
    start: ArrayLike | None,
    restarts: int | None,
    seed: Seed,
) -> Trace:
    """Run a clustering method from many starts, and return its best run.

    On large data, the starts are first run by Lloyd's algorithm on a sample. The last three
    arguments are those of `kmeans`.
    """
    points, k, rng = problem.points, problem.k, generator(seed)
    large = len(points) > 2 * _sample_size(k)
    default = 1 if k == 1 else RESTARTS_IF_LARGE if large else RESTARTS
    total = count_starts(restarts, start, default)
    given = None if start is None else problem.as_start(start)
    drawn = total - (given is not None)
    if large and drawn > FINALISTS:
        finalists = _screen(problem, drawn, rng)
        return best(map(run, take_starts(given, finalists, total)))
    seeded = (kmeans_plus_plus(points, k, rng) for _ in count())
    first = take_starts(given, seeded, max(10, total // 3))
    runs = _search(run, points, first, [move_one, move_one, perturb], rng.spawn(1)[0])
    return best(islice(runs, total))


def _screen(problem: FastKMeans, total: int, rng: np.random.Generator) -> list[Array]:
    """Fit a sample from many starts, and return the few fits that may be best on all rows."""
    k = problem.k
    sample = importance_sample(problem.points, k, _sample_size(k), rng)
    run = partial(Solver(max_iter=30).solve, FastKMeans(sample, k))
    first = (kmeans_plus_plus(sample, k, rng) for _ in range(max(6, total // 3)))
    moves: list[Move] = [split_one, partial(move_one, trials=16)]
    runs = islice(_search(run, sample, first, moves, rng), total)
    fits = _distinct(best_few(runs, 2 * FINALISTS), sample)
    if len(fits) == 1:
        return fits
    losses = np.array([problem.surrogate(fit).value for fit in fits])
    order = np.argsort(losses)[:FINALISTS]
    return [fits[i] for i in order if losses[i] <= (1 + BEHIND) * losses.min()]


def _distinct(runs: list[Trace], sample: Points) -> list[Array]:
    """Drop each fit whose centres are all within a standard error of a better fit's."""
    typical = runs[0].value / sample.weights.sum()  # distance from a row to its centre
    error = typical * (len(runs[0].x) / len(sample)) ** (sample.power / 2)

    def same(first: Array, second: Array) -> bool:
        return all(sample.lengths(second - centre).min() <= error for centre in first)

    fits: list[Array] = []
    for run in runs:
        if not any(same(run.x, fit) for fit in fits):
            fits.append(run.x)
    return fits


def _search(
    run: Run,
    points: Points,
    first: Iterable[Array],
    moves: Iterable[Move],
    rng: np.random.Generator,
) -> Iterator[Trace]:
    """Yield runs from the first starts, and then without end from variations on the best.

    Such a variation is more likely to improve the fit than a new start is.
    """
    leader: list[Trace] = []
    varied = (move(points, leader[0].x, rng) for move in cycle(moves))
    for trace in map(run, chain(first, varied)):
        leader[:] = [best([*leader, trace])]
        yield trace


def _sample_size(k: int) -> int:
    return 4000 + 100 * k
