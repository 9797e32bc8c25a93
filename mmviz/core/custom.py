"""Make a problem from plain functions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.box import read_box
from mmviz.core.inputs import as_array, returned_number, returned_point
from mmviz.core.layout import Layout, Parts, Point, layout_of
from mmviz.core.numerical import minimize
from mmviz.core.problem import Array, Problem, Surrogate, flatten, sense

Bounds: TypeAlias = tuple[ArrayLike, ArrayLike]


def custom(
    objective: Callable[[Any], Any],
    surrogate: Callable[[Any, Any], Any] | None = None,
    update: Callable[[Any], Any] | None = None,
    maximize: bool = False,
    bounds: Bounds | Mapping[str, Bounds] | None = None,
    *,
    contains: Callable[[Any], Any] | None = None,
    add_constant: bool = False,
) -> "Custom":
    """Make a problem from an objective, with its surrogate, its update or both.

    The functions get x in the form of the start: a number, a real or complex array, or a
    dict of those, such as ``{"mu": mu, "Sigma": Sigma}``. They get copies, which they may change.

    Parameters
    ----------
    objective : callable
        ``f(x)``, which returns one real number.
    surrogate : callable, optional
        ``g(x, anchor)``, with its constants, so that ``g(a, a) == f(a)``. Without it, the
        update can still be run and accelerated, but `check` and `show` can say less.
    update : callable, optional
        ``update(anchor)``, the next iterate. Without it, SciPy optimizes the surrogate
        numerically, which is slower and good to about eight digits, or five at a kink.
    maximize : bool
        Whether to maximize. The surrogate must then lie below the objective.
    bounds : (low, high) or dict, optional
        A box that holds x. Each end is a number, or has the shape of x, and may be
        infinite. A list with one range (low, high) for each variable also works. If x
        has named parts, give a dict such as ``{"nu": (0, np.inf)}``.
    contains : callable, optional
        ``contains(x)`` says whether x lies in a domain that is not a box, such as the
        probability simplex or the positive definite matrices. Allow for rounding error
        in an equality, as `numpy.isclose` does.
    add_constant : bool
        Accept a surrogate that omits terms free of x, as papers usually print it. The
        constant ``f(a) - g(a, a)`` is then added to it.

    Returns
    -------
    Problem

    Examples
    --------
    >>> problem = custom(lambda x: x**2, lambda x, a: x**2 + (x - a) ** 2, lambda a: a / 2)
    >>> print(problem.surrogate(4.0).optimize())
    2.0
    """
    if not callable(objective):
        raise TypeError(f"objective must be a function, not {objective!r}")
    optional = {"surrogate": surrogate, "update": update, "contains": contains}
    for name, function in optional.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function or None, not {function!r}")
    if surrogate is None and update is None:
        raise TypeError("custom needs a surrogate g(x, anchor), an update, or both")
    problem = Custom(
        objective,
        surrogate,
        update,
        maximize,
        inside=contains,
        add_constant=add_constant,
    )
    if isinstance(bounds, Mapping):
        boxes = {
            key: read_box(box, f"bounds[{key!r}]", infinite=True)
            for key, box in bounds.items()
        }
        return replace(problem, boxes=boxes)
    if bounds is None:
        return problem
    low, high = read_box(bounds, "bounds", infinite=True)
    return replace(problem, low=low, high=high)


@dataclass(repr=False, eq=False)
class Custom(Problem):
    """The problem that `custom` returns.

    Its methods take points as the user writes them. Those of the copy that `laid_out`
    makes take real arrays, and translate them with its `layout`.
    """

    f: Callable[[Any], Any]
    g: Callable[[Any, Any], Any] | None = None
    update: Callable[[Any], Any] | None = None
    maximize: bool = False
    low: Array | float = -np.inf
    high: Array | float = np.inf
    boxes: Mapping[str, Bounds] | None = None  # bounds on named parts
    inside: Callable[[Any], Any] | None = None
    add_constant: bool = False
    layout: Layout = Problem.layout

    def __post_init__(self) -> None:
        self.has_surrogate = self.g is not None

    def objective(self, x: Point) -> float:
        """Evaluate f(x)."""
        return returned_number(self.f(self.given(x)), "objective")

    def surrogate(self, anchor: Point) -> Surrogate:
        """Fix the second argument of g."""
        return _CustomSurrogate(self, _copy(anchor))

    def contains(self, x: Point) -> bool:
        """Say whether x is within the bounds, and passes the user's own test."""
        if not _is_real(x):
            flat = self.laid_out(layout_of(x, "x"))
            return flat.contains(flat.layout.pack(x, "x"))
        if not np.logical_and(self.low <= x, x <= self.high).all():
            return False
        return self.inside is None or bool(np.all(self.inside(self.given(x))))

    def as_start(self, start: ArrayLike) -> Array:
        """Refuse a start whose shape does not fit the bounds."""
        shape = as_array(start, "start").shape
        if self.boxes:
            raise ValueError(
                f"bounds names the parts {list(self.boxes)}, so start must be a dict"
            )
        try:
            np.broadcast_to(self.high - self.low, shape)
        except ValueError:
            raise ValueError(
                f"start has shape {shape}, but bounds has {np.shape(self.high - self.low)}"
            ) from None
        return super().as_start(start)

    def given(self, x: Point) -> Point:
        """Return a copy of x, in the form that the user's functions take."""
        return self.layout.unpack(x) if isinstance(self.layout, Parts) else _copy(x)

    def laid_out(self, layout: Layout) -> "Custom":
        """Make the copy that works on real vectors, with a bound for each coordinate."""
        if not isinstance(layout, Parts):
            return self
        boxes = self.boxes or dict.fromkeys(layout.parts, (self.low, self.high))
        ends = np.full((2, len(layout.labels())), [[-np.inf], [np.inf]])
        for key, box in boxes.items():
            if (part := layout.parts.get(key)) is None:
                raise ValueError(
                    f"bounds names the part {key!r}, but x has only {list(layout.parts)}"
                )
            if not np.isfinite(np.array(box)).any():
                continue
            if part.is_complex:
                raise ValueError(
                    f"{key} is complex, so it cannot have bounds; use contains instead"
                )
            try:
                ends[:, part.place] = [np.broadcast_to(e, part.shape).flat for e in box]
            except ValueError:
                raise ValueError(
                    f"{key} has shape {part.shape}, but its bounds have {np.shape(box[0])}"
                ) from None
        return replace(self, low=ends[0], high=ends[1], boxes=None, layout=layout)

    def __repr__(self) -> str:
        functions = {"objective": self.f, "surrogate": self.g, "update": self.update}
        names = [
            f"{role}={getattr(function, '__name__', function)}"
            for role, function in functions.items()
            if function is not None
        ]
        return f"custom({', '.join(names)}, maximize={self.maximize})"


class _CustomSurrogate(Surrogate):
    def __init__(self, problem: Custom, anchor: Point) -> None:
        self.problem, self.anchor = problem, anchor
        self.value = problem.objective(anchor)

    def __call__(self, x: Point) -> float:
        if self.problem.add_constant:
            return self.value + (self._as_written(x) - self._at_anchor)
        return self._as_written(x)

    def optimize(self) -> Point:
        problem, anchor = self.problem, self.anchor
        if not _is_real(anchor):
            flat, x = flatten(problem, anchor)
            return flat.layout.unpack(flat.surrogate(x).optimize())
        if problem.update is None:
            sign = sense(problem.maximize)

            def g(x: Array) -> float:
                inside = problem.inside is None or problem.contains(x)
                return sign * self(x) if inside else math.inf

            return minimize(g, anchor, problem.low, problem.high)
        result = problem.update(problem.given(anchor))
        if isinstance(problem.layout, Parts):
            return problem.layout.join(result, "update returned")
        return returned_point(result, anchor, "update")

    @cached_property
    def _at_anchor(self) -> float:
        return self._as_written(self.anchor)

    def _as_written(self, x: Point) -> float:
        """Evaluate the user's g, or return NaN if there is none."""
        g, given = self.problem.g, self.problem.given
        if g is None:
            return math.nan
        return returned_number(g(given(x), given(self.anchor)), "surrogate")


def _is_real(x: Point) -> bool:
    return not (isinstance(x, Mapping) or np.iscomplexobj(x))


def _copy(x: Point) -> Point:
    if isinstance(x, Mapping):
        return {key: _copy(part) for key, part in x.items()}
    array = np.asarray(x)
    return array.astype(complex if array.dtype.kind == "c" else float)[()]
