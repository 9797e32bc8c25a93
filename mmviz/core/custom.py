"""Make a problem from plain functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.box import read_box
from mmviz.core.inputs import as_array, returned_number, returned_point
from mmviz.core.numerical import minimize
from mmviz.core.problem import Array, Problem, Surrogate, sense


def custom(
    objective: Callable[[Any], Any],
    surrogate: Callable[[Any, Any], Any],
    update: Callable[[Any], Any] | None = None,
    maximize: bool = False,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> "Custom":
    """Make a problem from an objective and its surrogate.

    Parameters
    ----------
    objective : callable
        ``f(x)``, where x is a number or an array like the start.
    surrogate : callable
        ``g(x, anchor)``, with its constants, so that ``g(a, a) == f(a)``.
    update : callable, optional
        ``update(anchor)``, the next iterate. Without it, SciPy optimizes the surrogate
        numerically, which is slower and good to about eight digits.
    maximize : bool
        Whether to maximize. The surrogate must then lie below the objective.
    bounds : (low, high), optional
        The domain. Each end is a number, or has the shape of x, and may be infinite.
        A list with one range (low, high) for each variable also works.

    Returns
    -------
    Problem

    Examples
    --------
    >>> problem = custom(lambda x: x**2, lambda x, a: x**2 + (x - a) ** 2, lambda a: a / 2)
    >>> print(problem.surrogate(4.0).optimize())
    2.0
    """
    for name, function in {"objective": objective, "surrogate": surrogate}.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}")
    if update is not None and not callable(update):
        raise TypeError(f"update must be a function or None, not {update!r}")
    low, high = read_box(
        (None, None) if bounds is None else bounds, "bounds", infinite=True
    )
    return Custom(objective, surrogate, update, maximize, low, high)


@dataclass(repr=False, eq=False)
class Custom(Problem):
    """The problem that `custom` returns. Its functions get copies, which they may change."""

    f: Callable[[Any], Any]
    g: Callable[[Any, Any], Any]
    update: Callable[[Any], Any] | None
    maximize: bool = False
    low: Array | float = -np.inf
    high: Array | float = np.inf

    def objective(self, x: Array) -> float:
        """Evaluate f(x)."""
        return returned_number(self.f(_copy(x)), "objective")

    def surrogate(self, anchor: Array) -> Surrogate:
        """Fix the second argument of g."""
        return _CustomSurrogate(self, _copy(anchor))

    def contains(self, x: Array) -> bool:
        """Say whether x is within the bounds."""
        return bool(np.logical_and(self.low <= x, x <= self.high).all())

    def as_start(self, start: ArrayLike) -> Array:
        """Refuse a start whose shape does not fit the bounds."""
        shape = as_array(start, "start").shape
        try:
            np.broadcast_to(self.high - self.low, shape)
        except ValueError:
            raise ValueError(
                f"start has shape {shape}, but bounds has {np.shape(self.high - self.low)}"
            ) from None
        return super().as_start(start)


class _CustomSurrogate(Surrogate):
    def __init__(self, problem: Custom, anchor: Array) -> None:
        self.problem, self.anchor, self.value = (
            problem,
            anchor,
            problem.objective(anchor),
        )

    def __call__(self, x: Array) -> float:
        return returned_number(
            self.problem.g(_copy(x), _copy(self.anchor)), "surrogate"
        )

    def optimize(self) -> Array:
        problem = self.problem
        if problem.update is None:
            sign = sense(problem.maximize)
            return minimize(
                lambda x: sign * self(x), self.anchor, problem.low, problem.high
            )
        return returned_point(problem.update(_copy(self.anchor)), self.anchor, "update")


def _copy(x: ArrayLike) -> Array:
    copy: Array = np.array(x, dtype=float)[()]
    return copy
