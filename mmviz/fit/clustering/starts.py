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
)
from mmviz.fit.restarts import Seed, best_few, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.numerics.points import Points

RESTARTS, RESTARTS_IF_LARGE = 30, 20
INDEPENDENT = 10  # so many starts, or a third of all, do not depend on an earlier fit
FINALISTS = 3  # so many of the runs on a sample are continued on all the rows

Move: TypeAlias = Callable[[Points, Array, np.random.Generator], Array]


def best_run(
    run: Callable[[Array], Trace],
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
    large = len(points) > 3 * _sample_size(k)
    default = 1 if k == 1 else RESTARTS_IF_LARGE if large else RESTARTS
    total = count_starts(restarts, start, default)
    given = None if start is None else problem.as_start(start)
    drawn = total - (given is not None)
    if large and drawn > FINALISTS:
        starts = take_starts(given, _screen(problem, drawn, rng), total)
        return best(map(run, starts))
    moves = [move_one, move_one, perturb]
    return best(_search(run, problem, given, total, moves, rng, rng.spawn(1)[0]))


def _screen(problem: FastKMeans, total: int, rng: np.random.Generator) -> list[Array]:
    """Fit a sample many times, and keep the fits that suit all the rows best."""
    k, solver = problem.k, Solver(max_iter=100)
    sample = FastKMeans(importance_sample(problem.points, k, _sample_size(k), rng), k)
    runs = _search(
        partial(solver.solve, sample), sample, None, total, [move_one], rng, rng
    )
    fits = [run.x for run in best_few(runs, 2 * FINALISTS)]
    return sorted(fits, key=lambda fit: problem.surrogate(fit).value)[:FINALISTS]


def _search(
    run: Callable[[Array], Trace],
    problem: FastKMeans,
    given: Array | None,
    total: int,
    moves: Iterable[Move],
    rng: np.random.Generator,
    rng_of_moves: np.random.Generator,
) -> Iterator[Trace]:
    """Yield runs from independent starts, and then from variations on the best so far.

    Such a variation is more likely to improve the fit than a new start is.
    """
    points, k = problem.points, problem.k
    independent = min(total, max(INDEPENDENT, total // 3))
    seeded = (kmeans_plus_plus(points, k, rng) for _ in count())
    leader: list[Trace] = []
    varied = (move(points, leader[0].x, rng_of_moves) for move in cycle(moves))
    for start in islice(chain(take_starts(given, seeded, independent), varied), total):
        yield (trace := run(start))
        leader[:] = [best([*leader, trace])]


def _sample_size(k: int) -> int:
    return 4000 + 100 * k
