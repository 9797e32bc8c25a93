"""The two objects of the MM principle, and the algorithm that they make."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.describe import describe
from mmviz.core.inputs import as_array, as_count
from mmviz.core.layout import Layout, Parts, Point, layout_of

Array: TypeAlias = NDArray[np.float64]


class Surrogate(ABC):
    """A function g(x | anchor) that bounds the objective and touches it at the anchor.

    Attributes
    ----------
    anchor : ndarray
        The point of contact.
    value : float
        The objective at the anchor, which is also ``g(anchor)``.
    """

    anchor: Array
    value: float

    @abstractmethod
    def __call__(self, x: Array) -> float:
        """Evaluate g(x | anchor), constants included."""

    @abstractmethod
    def optimize(self) -> Array:
        """Return a new point at which g is best, or at least no worse than at the anchor."""


class Problem(ABC):
    """An objective, with a rule that builds a surrogate at any point.

    A subclass writes `objective` and `surrogate`. The rest has defaults.

    Attributes
    ----------
    maximize : bool
        Whether larger is better. Surrogates then lie below the objective.
    scale : float or None
        A length that counts as large for x, such as the spread of the data. `solve`
        measures the remaining error against it, or else against the run itself.
    stop_on_objective : bool
        Judge arrival by the objective rather than by x. This suits a problem whose
        optimum is not one point, such as a factorization.
    terminates : bool
        Whether the iterates reach a fixed point in finitely many steps, as Lloyd's do.
        `solve` then stops only at that point, whatever its `tol`.
    has_surrogate : bool
        False if only the update is known. Evaluating a surrogate then gives NaN.
    """

    maximize: bool = False
    scale: float | None = None
    stop_on_objective: bool = False
    terminates: bool = False
    has_surrogate: bool = True
    layout: Layout = Layout()  # how the x of its methods relates to the user's points

    @abstractmethod
    def objective(self, x: Array) -> float:
        """Evaluate f(x)."""

    @abstractmethod
    def surrogate(self, anchor: Array) -> Surrogate:
        """Build g(. | anchor)."""

    def contains(self, x: Array) -> bool:
        """Say whether x lies in the domain, where the surrogate is valid."""
        return True

    def repair(self, x: Array) -> Array:
        """Mend a point that acceleration proposes, before `contains` judges it."""
        return x

    def degeneracy(self, x: Array) -> str | None:
        """Describe a collapse at x, with its remedy, or return None if there is none."""
        return None

    def as_start(self, start: ArrayLike) -> Array:
        """Return a float copy of a start, or refuse it. Extend this to check its shape."""
        x: Array = as_array(start, "start").copy()[()]  # [()] keeps a number a number
        if not self.contains(x):
            raise ValueError(
                f"start lies outside the domain of this {type(self).__name__} problem"
            )
        return x

    def laid_out(self, layout: Layout) -> "Problem":
        """Return a copy whose methods take the real vectors of this layout.

        Only a `custom` problem can have named or complex parts.
        """
        if isinstance(layout, Parts):
            raise TypeError(
                f"start must be a real number or array for a {type(self).__name__} "
                "problem. Only mmviz.custom takes a dict or complex numbers."
            )
        return self

    def __repr__(self) -> str:
        return describe(self)


def flatten(
    problem: Problem, start: Point, name: str = "start"
) -> tuple[Problem, Array]:
    """Check a problem and its start, and state both in terms of one real array."""
    if not isinstance(problem, Problem):
        raise TypeError(
            "problem must be a Problem; mmviz.custom makes one from functions"
        )
    layout = layout_of(start, name)
    if isinstance(layout, Parts):
        problem, start = problem.laid_out(layout), layout.pack(start, name)
    return problem, problem.as_start(start)


def sense(maximize: bool) -> float:
    """Return the sign that makes smaller better."""
    return -1.0 if maximize else 1.0


def iterate(problem: Problem, start: Point) -> Iterator[Point]:
    """Yield the start, and then the MM iterates without end.

    Parameters
    ----------
    problem : Problem
        What to optimize.
    start : array_like
        The first anchor.

    Yields
    ------
    float, ndarray or dict
        A fresh copy of each iterate.
    """
    problem, x = flatten(problem, start)
    while True:
        yield problem.layout.unpack(np.copy(x)[()])
        g = problem.surrogate(x)  # majorize
        x = g.optimize()  # minimize


def first(problem: Problem, start: Point, count: int) -> Point:
    """Collect the first few points that `iterate` yields.

    Parameters
    ----------
    problem, start
        As in `iterate`.
    count : int
        How many points to take, the start included.

    Returns
    -------
    ndarray or dict
        One row for each point. If x has named parts, each name has its own array of rows.

    Examples
    --------
    >>> import mmviz
    >>> first(mmviz.Cosine(), 2, 3).round(4).tolist()
    [2.0, 2.9093, 3.1395]
    """
    points = list(islice(iterate(problem, start), as_count(count, "count")))
    if isinstance(points[0], dict):
        return {key: np.array([x[key] for x in points]) for key in points[0]}
    return np.array(points)
