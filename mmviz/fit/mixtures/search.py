"""Choose among a mixture's starts by short runs, and take the winner to the end."""

from collections.abc import Iterable

from mmviz.core.problem import Array, Problem
from mmviz.core.solve import Options, solve
from mmviz.core.trace import Status, Trace, best

RESTARTS = 10
SCOUTING = Options(tol=1e-3, max_iter=12, accelerate="squarem")


def search(
    problem: Problem,
    starts: list[Array],
    options: Options,
    sample: Problem | None = None,
) -> Trace:
    """Solve from the most promising start, or from the next if that run collapses.

    Starts are ranked by short runs (Biernacki, Celeux and Govaert, 2003). If those use a
    `sample` of the data, the full run begins where the short one ended.
    """

    def scout(start: Array) -> tuple[bool, float, Array]:
        run = solve(sample or problem, start, warn=False, **SCOUTING)
        if not _sound(run):
            return True, 0.0, start
        if sample is None:
            return False, -run.value, start
        return False, -problem.objective(run.x), run.x.copy()

    def finish(queue: Iterable[Array]) -> Iterable[Trace]:
        for start in queue:
            yield (run := solve(problem, start, warn=False, **options))
            if _sound(run):
                return

    if len(starts) > 1:
        starts = [x for *_, x in sorted(map(scout, starts), key=lambda s: s[:2])]
    return best(finish(starts))


def _sound(run: Trace) -> bool:
    return run.status in (Status.CONVERGED, Status.MAX_ITER)
