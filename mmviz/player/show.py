"""A stepping figure for any problem, with no drawing code."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.describe import brief
from mmviz.core.inputs import as_count
from mmviz.core.problem import Array, Problem, iterate
from mmviz.core.solve import solve
from mmviz.core.trace import Status
from mmviz.player.animate import animate
from mmviz.player.controls import Steps
from mmviz.player.figure import Figure
from mmviz.player.views import Contours, Curves, Progress, Slices

MAX_STEPS = 500
MAX_LISTED = 3  # a read-out of more coordinates is only clutter


def show(
    problem: Problem,
    start: ArrayLike,
    steps: int = 12,
    *,
    domain: tuple[ArrayLike, ArrayLike] | None = None,
    name: str = "show",
    caption: str = "",
    description: str = "",
) -> Figure:
    """Step through an MM algorithm: build the bound, then optimize it.

    One variable gives curves; two give contours and the path. In two or more, a panel cuts
    objective and surrogate along the line through the current step. The point is
    read out if it has at most three coordinates.

    Parameters
    ----------
    problem : Problem
        What to optimize.
    start : array_like
        The first anchor.
    steps : int
        The most steps to show, up to 500. A run that ends sooner is shown to its end.
    domain : (low, high), optional
        The window on x, in one or two dimensions. By default it frames the path.
    name, caption, description
        As in `animate`. The defaults suit any problem.

    Returns
    -------
    Figure
        Its control is ``step``, which moves by halves.
    """
    run = solve(
        problem, start, max_iter=as_count(steps, "steps", high=MAX_STEPS), warn=False
    )
    if run.n_iter == 0:
        raise ValueError(f"there is no step to show: {run.message}")
    if run.status != Status.MAX_ITER:
        run.warn()

    def iterates(count: int) -> Iterator[Array]:
        thinned = len(run.kept) <= run.n_iter
        return islice(iterate(problem, start) if thinned else run.iterates, count)

    views: list[Curves | Contours | Slices | Progress]
    if (size := np.size(run.x)) == 1:
        views = [Curves(problem, run, domain), Progress(run)]
    elif size == 2:
        views = [Contours(problem, run, domain), Slices(problem, iterates(run.n_iter))]
    elif domain is None:
        views = [Slices(problem, iterates(run.n_iter)), Progress(run)]
    else:
        raise ValueError(f"domain frames one or two variables, but x has {size}")
    listed = iterates(run.n_iter + 1) if size <= MAX_LISTED else ()
    points = [brief(x, 8 if size == 1 else 5) for x in listed]

    def background(axes: Any) -> None:
        for view, ax in zip(views, axes, strict=True):
            view.background(ax)

    def draw(axes: Any, step: float) -> dict[str, Any]:
        for view, ax in zip(views, axes, strict=True):
            view.draw(ax, step)
        n = int(step)
        point = {"$x_n$": points[n]} if points else {}
        return {"$n$": n, **point, "$f(x_n)$": f"{run.values[n]:.8g}"}

    phases = ("minorize", "maximize") if problem.maximize else ("majorize", "minimize")
    side = "below" if problem.maximize else "above"
    caption = caption or (
        f"Each surrogate should touch the objective at the current point and lie "
        f"{side} it elsewhere. Its optimum is the next point."
    )
    return animate(
        draw,
        background,
        panels=2,
        name=name,
        caption=caption,
        description=description or " ".join(view.description for view in views),
        step=Steps(run.n_iter, phases, value=0.5),
    )
