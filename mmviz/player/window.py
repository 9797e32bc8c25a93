"""Choose the range of x that `show` draws."""

import math
from typing import Any

import numpy as np

from mmviz.core.box import read_box
from mmviz.core.problem import Array, Problem
from mmviz.player.slices import values


def window(
    problem: Problem, path: Array, framed: Array, domain: Any, margin: float
) -> Array:
    """Return the low and the high end of each coordinate, as two rows.

    Unless the user gave a `domain`, the window holds the rows of `framed` with a margin,
    but ends where the problem's own domain does.
    """
    if domain is not None:
        return _given(problem, domain, framed.shape[1])
    span = np.ptp(framed, axis=0)
    span = np.where(span > 0, span, span.max() or np.abs(framed).max() or 1.0)
    wide = np.array([framed.min(0) - margin * span, framed.max(0) + margin * span])
    ends, flat = wide.copy(), path.reshape(len(path), -1)
    for j in range(len(span)):
        ends[0, j] = _last_inside(problem, path[flat[:, j].argmin()], j, wide[0, j])
        ends[1, j] = _last_inside(problem, path[flat[:, j].argmax()], j, wide[1, j])
    return np.where(ends[1] - ends[0] > 1e-3 * span, ends, wide)


def _last_inside(problem: Problem, x: Array, j: int, goal: float) -> float:
    """Move coordinate j of x towards a goal, and find by bisection where the domain ends."""

    def defined(place: float) -> bool:
        moved = np.array(x)
        moved.flat[j] = place
        return math.isfinite(values(problem, problem.objective, [moved[()]])[0])

    if defined(goal):
        return goal
    inside, outside = float(np.ravel(x)[j]), goal
    for _ in range(20):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if defined(middle) else (inside, middle)
    return inside


def _given(problem: Problem, domain: Any, size: int) -> Array:
    if isinstance(domain, dict):  # a range for each named part
        boxes = {k: read_box(box, f"domain[{k!r}]") for k, box in domain.items()}
        corners = ({k: box[end] for k, box in boxes.items()} for end in (0, 1))
        return np.array([problem.layout.pack(corner, "domain") for corner in corners])
    ends = np.reshape(read_box(domain, "domain"), (2, -1))
    if ends.shape[1] not in (1, size):
        raise ValueError(f"domain has {ends.shape[1]} variables, but x has {size}")
    return ends + np.zeros(size)
