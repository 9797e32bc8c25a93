"""A stepping figure for any problem, with no drawing code."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from mmviz.core.describe import brief
from mmviz.core.inputs import as_count
from mmviz.core.layout import Point
from mmviz.core.problem import Array, Problem, flatten
from mmviz.core.settings import Settings
from mmviz.core.solve import solve_flat
from mmviz.core.trace import Trace
from mmviz.player.animate import animate
from mmviz.player.controls import Steps
from mmviz.player.figure import Figure
from mmviz.player.progress import Accelerated, Progress
from mmviz.player.views import Contours, Curves, Slices

MAX_STEPS = 500
MAX_LISTED = 3  # a read-out of more coordinates is only clutter


def show(
    problem: Problem,
    start: Point,
    steps: int = 12,
    *,
    accelerate: str | None = None,
    domain: Any = None,
    name: str = "show",
    title: str = "",
    caption: str = "",
    description: str = "",
) -> Figure:
    """Step through an MM algorithm: build the bound, then optimize it.

    One variable gives curves; two give contours and the path. In two or more, a panel cuts
    objective and surrogate along the line through the current step. The point is
    read out if it has at most three coordinates. A problem with no surrogate gets the
    same figure without the bounds.

    Parameters
    ----------
    problem : Problem
        What to optimize.
    start : array_like or dict
        The first anchor.
    steps : int
        The most steps to show, up to 500. A run that ends sooner is shown to its end.
    accelerate : {None, "squarem", "quasi-newton", "nesterov"}
        Draw an accelerated run beside the plain one. At every step, both have been
        allowed the same number of MM updates.
    domain : (low, high) or dict, optional
        The window on x, in one or two dimensions, written like the `bounds` of `custom`.
        By default it frames the path, and stays inside the problem's domain.
    name, title, caption, description
        As in `animate`. The defaults suit any problem.

    Returns
    -------
    Figure
        Its control is ``step``, which moves by halves if there is a surrogate.
    """
    steps = as_count(steps, "steps", high=MAX_STEPS)
    settings = Settings(max_iter=steps, accelerate=accelerate)
    problem, x = flatten(problem, start)
    if domain is not None and x.size > 2:
        raise ValueError(f"domain frames one or two variables, but x has {x.size}")
    run = solve_flat(problem, x, replace(settings, accelerate=None))
    if run.n_iter == 0:
        raise ValueError(f"there is no step to show: {run.message}")
    if run.broke_down:
        run.warn()
    rival = Accelerated.run(problem, x, accelerate, run.n_iter) if accelerate else None

    views: list[Curves | Contours | Slices | Progress] = []
    if x.size <= 2:
        views.append((Curves if x.size == 1 else Contours)(problem, run, domain, rival))
    if problem.has_surrogate and (x.size > 2 or (x.size == 2 and not rival)):
        views.append(Slices(problem, islice(_iterates(problem, run), run.n_iter)))
    if len(views) < 2:
        views.append(Progress(problem, run, rival))
    listed = _iterates(problem, run) if x.size <= MAX_LISTED else ()
    points = [brief(problem.layout.unpack(y), 8 if x.size == 1 else 5) for y in listed]

    def background(axes: Any) -> None:
        for view, ax in zip(views, axes if len(views) > 1 else [axes], strict=True):
            view.background(ax)

    def draw(axes: Any, step: float) -> dict[str, Any]:
        for view, ax in zip(views, axes if len(views) > 1 else [axes], strict=True):
            view.draw(ax, step)
        n = int(step)
        readouts = {"$n$": n, **({"$x_n$": points[n]} if points else {})}
        readouts["$f(x_n)$"] = f"{run.values[n]:.8g}"
        if rival:
            value = rival.values[rival.reached(step) - 1]
            readouts[f"$f$ with {rival.name}"] = f"{value:.8g}"
        return readouts

    phases = ("minorize", "maximize") if problem.maximize else ("majorize", "minimize")
    # An accelerated run needs a few updates before it draws ahead.
    opening = (
        math.ceil(run.n_iter / 2) if rival else 0.5 if problem.has_surrogate else 1
    )
    return animate(
        draw,
        background,
        panels=len(views),
        name=name,
        title=title,
        caption=caption or _caption(problem, rival),
        description=description or " ".join(view.description for view in views),
        step=Steps(run.n_iter, phases if problem.has_surrogate else (), value=opening),
    )


def _iterates(problem: Problem, run: Trace) -> Iterator[Array]:
    """Yield every iterate of a run, computing again those that its record dropped."""
    kept, x = dict(zip(run.kept, run.iterates, strict=True)), run.iterates[0]
    for n in range(run.n_iter + 1):
        yield (x := kept[n] if n in kept else problem.surrogate(x).optimize())


def _caption(problem: Problem, rival: Accelerated | None) -> str:
    side, worse = ("below", "fall") if problem.maximize else ("above", "rise")
    caption = (
        f"Each surrogate should touch the objective at the current point and lie "
        f"{side} it elsewhere. Its optimum is the next point."
        if problem.has_surrogate
        else f"Each step applies the update once, and the objective should never {worse}. "
        "No surrogate was given, so none is drawn."
    )
    if rival:
        caption += f" The {rival.name} run is shown after the same number of updates."
    return caption
