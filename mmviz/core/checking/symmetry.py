"""Recognize an update that ends with a rescaling or a shift which leaves f unchanged.

Such a move can worsen g, and yet the algorithm is right: the point before it improves g.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from mmviz.core.checking.domain import Domain
from mmviz.core.checking.judge import Judge, Trial
from mmviz.core.layout import Parts
from mmviz.core.problem import Array

Move: TypeAlias = Callable[[Array, float], Array]  # it leaves x alone at 0


def undoing_move(judge: Judge, losses: list[Trial]) -> Move | None:
    """Find a move that keeps f, and can undo the loss in g of each of these steps."""
    chosen = sorted(losses, key=lambda trial: trial.margin)[:: len(losses) // 30 + 1]
    for move in _moves(judge.domain):
        if all(_undoes(judge, move, loss) for loss in chosen):
            return move
    return None


def drifts(move: Move, anchor: Array, point: Array) -> bool:
    """Say whether a step from the end of a run still goes along the move.

    A normalization holds the scale fixed. A wrong factor changes it at every step.
    """
    along = move(anchor, 1.0) - anchor
    return not abs(along @ (point - anchor)) <= 1e-4 * (along @ along)


def _moves(domain: Domain) -> Iterator[Move]:
    """Yield the rescaling and the shift of all of x, and then of each named part."""
    layout, index = domain.problem.layout, np.arange(domain.size)
    parts = layout.parts.values() if isinstance(layout, Parts) else ()
    for place in [slice(None), *(part.place for part in parts)]:
        yield from _moves_of(np.isin(index, index[place]), domain.unit[place].max())


def _moves_of(chosen: NDArray[np.bool_], unit: float) -> tuple[Move, Move]:
    return lambda x, t: x * np.exp(t * chosen), lambda x, t: x + t * unit * chosen


def _undoes(judge: Judge, move: Move, loss: Trial) -> bool:
    g, sign = judge.surrogate(loss.anchor), judge.sign

    def value(f: Callable[[Array], float], t: float) -> float:
        try:
            found = sign * f(judge.domain.shaped(move(loss.point, t)))
        except Exception:  # the move may leave the set on which the functions work
            return math.inf
        return math.inf if math.isnan(found) else found

    slack = judge.negligible(loss.anchor) + 1e-10 * abs(loss.left)
    f = judge.problem.objective
    if not abs(value(f, 0.5) - value(f, 0)) <= slack:
        return False
    t, width = 0.0, 32.0
    for _ in range(
        30
    ):  # if g has one minimum along the move, it is within `width` of t
        width /= 2
        t = min(t, t - width, t + width, key=lambda t: value(g, t))
    return value(g, t) <= sign * loss.left + slack
