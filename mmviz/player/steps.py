"""Draw an MM step in two halves: first the surrogate is built, and then it is optimized."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array, Problem
from mmviz.player import style
from mmviz.player.slices import values


def half_step(step: float) -> tuple[int, int]:
    """Say which iterate and which surrogate are on view.

    Parameters
    ----------
    step : float
        The value of a `Steps` control with two phases: 0, 0.5, 1, and so on.

    Returns
    -------
    current : int
        The number of the current iterate.
    anchor : int
        The number of the iterate at which the surrogate on view was built. At step 0
        there is no surrogate yet, and this is 0.

    Examples
    --------
    >>> [half_step(step) for step in (0.5, 1, 1.5)]
    [(0, 0), (1, 0), (1, 1)]
    """
    return int(step), max(math.ceil(step) - 1, 0)


def draw_step(
    ax: Any,
    problem: Problem,
    iterates: ArrayLike,
    step: float,
    grid: ArrayLike,
    labels: tuple[str, str | None, str | None] = (
        r"$g(x \mid x_n)$",
        "its optimum",
        "$x_n$",
    ),
) -> None:
    """Draw one half-step of a problem in one variable, over a curve of its objective.

    Parameters
    ----------
    ax : axes
        Where to draw.
    problem : Problem
        What is optimized.
    iterates : array_like
        The points of the run, such as `first` returns.
    step : float
        The value of a `Steps` control with two phases.
    grid : array_like
        The values of x at which to draw the surrogate.
    labels : (str, str, str)
        The names, in the legend, of the surrogate, its optimum and the current point.
        None leaves one out.
    """
    xs, grid = np.asarray(iterates, float), np.asarray(grid, float)
    points = grid.reshape(-1, *xs.shape[1:])
    _, n = half_step(step)
    if n > 0:
        ax.plot(
            grid,
            values(problem, problem.surrogate(xs[n - 1]), points),
            **style.previous(),
        )
    path, f = xs.ravel(), values(problem, problem.objective, xs[: n + 2])
    ax.plot(path[:n], f[:n], **style.path(linestyle="none"))
    g = problem.surrogate(xs[n])
    draw_move(
        ax,
        step,
        grid,
        values(problem, g, points),
        path[n : n + 2],
        f[n:],
        g(xs[n + 1]),
        labels,
    )


def draw_move(
    ax: Any,
    step: float,
    x: Array,
    g: Array,
    ends: Any,
    f_ends: Any,
    g_end: float,
    labels: tuple[str, str | None, str | None] = (
        "surrogate $g$",
        "its optimum",
        "$x_n$",
    ),
) -> None:
    """Draw a bound and the move that it leads to. `ends` are the anchor and the next point."""
    moved = int(step > 0 and step % 1 == 0)
    if step > 0:
        ax.plot(x, g, **style.surrogate(label=labels[0]))
        ax.plot(ends[1], g_end, **style.optimum(label=labels[1]))
    if moved:
        ax.plot([ends[1]] * 2, [g_end, f_ends[1]], **style.guide())
        ax.plot(ends[0], f_ends[0], **style.iterate(mfc="none", mec=style.ITERATE))
    ax.plot(ends[moved], f_ends[moved], **style.iterate(label=labels[2]))
