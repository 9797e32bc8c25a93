"""Evaluate a problem along a line, for drawing."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_array
from mmviz.core.problem import Array, Problem, flatten

SLICE = np.arange(-12, 45) / 20  # from -0.6 to 2.2, through 0 and 1 exactly


def along_step(
    problem: Problem, anchor: ArrayLike, t: ArrayLike = SLICE
) -> tuple[Array, Array]:
    """Cut the objective and its surrogate along the line of one MM step.

    Parameters
    ----------
    problem : Problem
        What is optimized.
    anchor : array_like
        Where the step begins.
    t : array_like
        Places on the line: 0 is the anchor, and 1 is the next iterate. By default, 57
        evenly spaced places from -0.6 to 2.2.

    Returns
    -------
    f, g : ndarray
        Their values at each place, or NaN outside the domain.
    """
    problem, x = flatten(problem, anchor, "anchor")
    g = problem.surrogate(x)
    end = g.optimize()
    points = [
        end if place == 1 else g.anchor + place * (end - g.anchor)  # may be on an edge
        for place in as_array(t, "t").ravel()
    ]
    return values(problem, problem.objective, points), values(problem, g, points)


@np.errstate(all="ignore")
def values(
    problem: Problem, f: Callable[[Array], float], points: Iterable[Array]
) -> Array:
    """Evaluate f at each point, with NaN where there is nothing to draw."""

    def value(x: Array) -> float:
        try:
            return f(x) if problem.contains(x) else math.nan
        except (ValueError, ArithmeticError):  # such as math.log, outside its domain
            return math.nan

    found = np.array([value(x) for x in points])
    return np.where(np.isfinite(found), found, np.nan)
