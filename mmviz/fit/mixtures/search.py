"""Find a mixture's best maximum: make short runs from many starts, and finish the best.

Short runs are the advice of Biernacki, Celeux and Govaert (2003).
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from mmviz.core.problem import Array
from mmviz.core.trace import Trace, best
from mmviz.fit.restarts import best_few
from mmviz.fit.solver import Solver
from mmviz.problems.families.mixture import Mixture

SHORT_TOL = 1e-3
CANDIDATES = 20  # short runs that are kept, in case the better ones go on to collapse


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How hard a search works.

    Attributes
    ----------
    least, most : int
        The number of starts. Between these two, the search ends as soon as `confirmations`
        later rounds have confirmed the best run so far.
    each_round : int
        How many starts are compared at a time.
    margin : float
        Two runs agree if their log-likelihoods per case are this close.
    first_steps : int
        The length of the run from every start.
    promoted, more_steps : int
        How many starts of each round get a longer run, and its length.
    """

    least: int
    most: int
    confirmations: int = 0
    each_round: int = 10
    margin: float = 1e-5
    first_steps: int
    promoted: int
    more_steps: int


def search(
    problem: Mixture,
    starts: Iterator[Array],
    solver: Solver,
    effort: Effort,
    sample: Mixture | None = None,
    variations: Callable[[Array], Iterable[Array]] | None = None,
    finish: Callable[[Array], Trace] | None = None,
) -> Trace:
    """Solve from the most promising start, or from the next if that run collapses.

    If a `sample` of the cases is given, the short runs use it, and each longer run begins
    where the one before it ended. Otherwise the result records the whole run from its start.

    Whenever there is a new best run, the next round takes its starts from the `variations`
    of that run. A round confirms the best run if it reaches the same value, or if it tried
    such variations and none did better.

    The last run is made by `finish`, if that is given.
    """
    if effort.most == 1:
        return solver.solve(problem, next(starts))
    short = solver.but(tol=SHORT_TOL)
    first, more = short.at_most(effort.first_steps), short.at_most(effort.more_steps)
    screen = sample or problem

    def points(runs: list[Trace]) -> Iterator[Array]:
        return (r.x if sample and not r.broke_down else r.iterates[0] for r in runs)

    leaders: list[Trace] = []
    goal, confirmed, margin = -math.inf, -1, effort.margin * screen.counts.sum()
    for tried in range(0, effort.most, effort.each_round):
        size = min(effort.each_round, effort.most - tried)
        varied = variations(leaders[0].x) if variations and confirmed == 0 else None
        batch = islice(chain(varied or [], starts), size)
        runs = best_few((first.solve(screen, x) for x in batch), size)
        # Variations are given up if they would still be behind with three times their gain.
        if not varied or any(3 * r.value - 2 * r.values[0] > goal for r in runs):
            runs = _solve_each(
                partial(more.solve, screen), points(runs), effort.promoted
            )
        leaders = best_few(leaders + runs, CANDIDATES)
        value = -math.inf if best(runs).broke_down else best(runs).value
        if value > goal + margin:
            goal, confirmed = value, 0
        elif varied or value > goal - margin:
            confirmed += 1
        if confirmed >= effort.confirmations and tried + size >= effort.least:
            break
    finish = finish or partial(solver.solve, problem)
    return best(_solve_each(finish, points(leaders), 1))


def _solve_each(
    solve: Callable[[Array], Trace], starts: Iterable[Array], count: int
) -> list[Trace]:
    """Solve from the starts in order, until `count` of the runs have not collapsed."""
    runs = []
    for start in starts:
        runs.append(solve(start))
        if sum(not run.broke_down for run in runs) == count:
            break
    return runs
