"""The two objects of the MM principle, and the algorithm that they make."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.describe import describe
from mmviz.core.inputs import as_array, as_count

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
    """

    maximize: bool = False
    scale: float | None = None
    stop_on_objective: bool = False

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

    def __repr__(self) -> str:
        return describe(self)


def sense(maximize: bool) -> float:
    """Return the sign that makes smaller better."""
    return -1.0 if maximize else 1.0


def iterate(problem: Problem, start: ArrayLike) -> Iterator[Array]:
    """Yield the start, and then the MM iterates without end.

    Parameters
    ----------
    problem : Problem
        What to optimize.
    start : array_like
        The first anchor.

    Yields
    ------
    float or ndarray
        A fresh copy of each iterate.
    """
    x = problem.as_start(start)
    while True:
        yield np.copy(x)[()]
        g = problem.surrogate(x)  # majorize
        x = g.optimize()  # minimize


def first(problem: Problem, start: ArrayLike, count: int) -> Array:
    """Collect the first few points that `iterate` yields.

    Parameters
    ----------
    problem, start
        As in `iterate`.
    count : int
        How many points to take, the start included.

    Returns
    -------
    ndarray
        One row for each point.

    Examples
    --------
    >>> import mmviz
    >>> first(mmviz.Cosine(), 2, 3).round(4).tolist()
    [2.0, 2.9093, 3.1395]
    """
    return np.array(list(islice(iterate(problem, start), as_count(count, "count"))))
