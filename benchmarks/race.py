"""Time one of our fits beside a peer's."""

import math
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Fit = Callable[[Any], Any]
Clock = Callable[[], float]
REACHED = (
    1e-9  # in a matched run, an objective this close, relatively, counts as reached
)


class Shape(NamedTuple):
    """The size of a job. One that is not a table derives its own size from these."""

    rows: int
    columns: int = 1
    k: int = 1  # clusters


def large_shapes(seed: int) -> list[Shape]:
    """Draw three shapes, so that each third of each range is used once."""
    rng = np.random.default_rng(seed)
    places = (rng.permuted([[0, 1, 2]] * 3, axis=1) + rng.random((3, 3))) / 3
    return [
        Shape(int(round(10_000 * 20**a, -2)), round(5 + 75 * b), round(5 + 45 * c))
        for a, b, c in places.T
    ]


@dataclass(kw_only=True)
class Race:
    """A job, a peer, and the ways to run both. Every fit takes the data first.

    Attributes
    ----------
    job, peer : str
        Their names in the table.
    target : float or None
        The speed ratio hoped for at large sizes.
    classroom : Shape or None
        The small size, or None if another race covers it.
    large : Shape, optional
        The one large size of a job that cannot take the drawn ones.
    data : callable
        ``data(shape, rng)`` makes the input.
    size : callable
        ``size(shape)`` describes it.
    loss : callable
        ``loss(data, fit)`` scores what any of the fits returns; smaller is better. It must
        use neither library, and is not timed.
    ours : callable
        The call that a user writes.
    theirs : dict
        The peer's calls by name, from its default to its most careful. The first that
        reaches our loss is timed.
    slack : float or None
        A loss this close to ours, relatively, is of the same quality. None marks a job that
        fixes the work, such as 20 steps, and not the quality.
    matched : (callable, callable), optional
        The peer's fit and ``ours(data, max_iter)``, with one start each: the same start, if
        the peer takes one. Ours gets the fewest steps that reach the peer's loss.
    """

    job: str
    peer: str
    target: float | None = 2
    classroom: Shape | None
    large: Shape | None = None
    data: Callable[[Shape, np.random.Generator], Any]
    size: Callable[[Shape], str] = lambda shape: f"{shape.rows:,} x {shape.columns}"
    loss: Callable[[Any, Any], float]
    ours: Fit
    theirs: dict[str, Fit]
    slack: float | None = 1e-6
    matched: tuple[Fit, Callable[[Any, int], Any]] | None = None


class Result(NamedTuple):
    """One race on one input."""

    ratio: float  # the peer's time over ours
    seconds: float  # ours
    setting: str  # of the peer
    excess: float  # the peer's loss minus ours, relative to ours
    shape: Shape


def timed(fit: Callable[[], Any], clock: Clock) -> tuple[float, Any]:
    """Run a fit once, and return its time and its result."""
    begin = clock()
    result = fit()
    seconds = clock() - begin
    if seconds > 0.015:  # idle threads spin for a while, and would slow the rival
        time.sleep(0.1)
    return seconds, result


def interleaved(
    fits: list[Callable[[], Any]], clock: Clock, first: list[float] | None = None
) -> list[float]:
    """Run fits in turn, for 15 rounds or 3 seconds, and give each one's median time."""
    rounds = [] if first is None else [first]
    while len(rounds) < 15 and np.sum(rounds) < 3:
        rounds.append([timed(fit, clock)[0] for fit in fits])
    return list(np.median(rounds, axis=0))


def fewest_steps(reaches: Callable[[int], bool], limit: int = 8192) -> int | None:
    """Find, to within 5%, the least number of steps that is enough."""
    high = 1
    while not reaches(high):
        if (high := 2 * high) > limit:
            return None
    low = high // 2
    while high - low > max(1, high // 20):
        middle = (low + high) // 2
        low, high = (low, middle) if reaches(middle) else (middle, high)
    return high


def peak_megabytes(fit: Callable[[], Any]) -> float:
    """Measure the most memory that Python and numpy hold for a fit, beyond its input."""
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compete(race: Race, shape: Shape, seed: int, clock: Clock) -> Result:
    """Time our call against the first of the peer's that is as good.

    If none is, the rival is the first that is as good as the peer's own best.
    """
    data = race.data(shape, np.random.default_rng(seed))
    ours = partial(race.ours, data)
    our_time, fit = timed(ours, clock)
    goal, slack = race.loss(data, fit), math.inf if race.slack is None else race.slack
    tried = []
    for setting, theirs in race.theirs.items():
        their_time, fit = timed(partial(theirs, data), clock)
        tried.append((setting, their_time, (race.loss(data, fit) - goal) / abs(goal)))
        if tried[-1][2] <= slack:
            break
    least = max(0, min(excess for *_, excess in tried))
    setting, their_time, excess = next(t for t in tried if t[2] <= least + slack)
    fits = [partial(race.theirs[setting], data), ours]
    slow, fast = interleaved(fits, clock, [their_time, our_time])
    return Result(slow / fast, fast, setting, excess, shape)


def run(race: Race, large: bool, seed: int, clock: Clock) -> dict[str, str]:
    """Run one race, and return its row of the table: at large size, the worst of three."""
    warnings.simplefilter("ignore")  # a capped run warns, and so do some peers
    shapes = [race.large] if race.large else large_shapes(seed)
    results = sorted(
        compete(race, shape, seed, clock)
        for shape in (shapes if large else [race.classroom])
    )
    worst = results[0]
    data = race.data(worst.shape, np.random.default_rng(seed))
    row = {
        "Job": race.job,
        "Peer": f"{race.peer}, {worst.setting}" if worst.setting else race.peer,
        "Size": race.size(worst.shape),
        "Ratio": f"**{_round(worst.ratio, 2)}x** ({_round(1000 * worst.seconds, 3)} ms)",
        "Peer's loss": _quality(worst.excess, race.slack),
        "Matched": _matched(race, data, clock),
    }
    if large:
        row |= {
            "Target": f"{_round(race.target, 2)}x" if race.target else "",
            "Other shapes": ", ".join(
                f"{_round(r.ratio, 2)}x{'*' if r.excess < -(race.slack or math.inf) else ''}"
                for r in results[1:]
            ),
            "Peak MB": f"{peak_megabytes(partial(race.ours, data)):.0f}",
        }
    return row


def _matched(race: Race, data: Any, clock: Clock) -> str:
    if race.matched is None:
        return ""
    theirs, ours = (partial(fit, data) for fit in race.matched)
    goal = race.loss(data, theirs())
    steps = fewest_steps(
        lambda n: race.loss(data, ours(n)) <= goal + REACHED * abs(goal)
    )
    if steps is None:
        return "not reached"
    slow, fast = interleaved([theirs, partial(ours, steps)], clock)
    return f"{_round(slow / fast, 2)}x"


def _quality(excess: float, slack: float | None) -> str:
    if slack is None:
        return ""
    return "equal" if abs(excess) <= slack else f"{100 * excess:+.2g}%"


def _round(number: float, digits: int) -> str:
    return f"{float(f'{number:.{digits}g}'):,g}"
