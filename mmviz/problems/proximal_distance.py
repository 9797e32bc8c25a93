"""The proximal distance algorithm: minimize f plus a penalty on the distance to a set."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from mmviz.core.inputs import as_positive, returned_number, returned_point
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import norm
from mmviz.problems.families.proximal import ProximalBound
from mmviz.problems.sets import SetLike, as_point, as_set


class ProximalDistance(Problem):
    """The problem of minimizing f(x) + rho dist(x, C)^2 / 2, for one rho.

    The update is x_{n+1} = prox(P(x_n), 1 / rho), where P is the projection on C.

    Parameters
    ----------
    f : callable
        ``f(x)``, the objective. It may be infinite outside its own domain.
    prox : callable
        ``prox(y, t)`` returns the x that minimizes ``f(x) + |x - y|^2 / (2t)``.
    constraint : ClosedSet or callable
        The set C, or the function that projects on it. It need not be convex.
    rho : float
        The weight of the penalty.
    """

    def __init__(
        self,
        f: Callable[[Any], Any],
        prox: Callable[[Any, float], Any],
        constraint: SetLike,
        rho: float,
    ) -> None:
        for name, function in {"f": f, "prox": prox}.items():
            if not callable(function):
                raise TypeError(f"{name} must be a function, not {function!r}")
        self._f, self._prox = f, prox
        self.constraint = as_set(constraint, "constraint")
        self.rho = as_positive(rho, "rho")

    def f(self, x: Array) -> float:
        """Evaluate f, without the penalty."""
        return returned_number(self._f(x.copy()), "f")

    def prox(self, y: Array, t: float) -> Array:
        """Minimize ``f(x) + |x - y|^2 / (2t)``."""
        return returned_point(self._prox(y.copy(), t), y, "prox")

    def objective(self, x: Array) -> float:
        """Evaluate f(x) + rho dist(x, C)^2 / 2."""
        return self.f(x) + self.rho / 2 * norm(x - self.constraint.nearest(x)) ** 2

    def surrogate(self, anchor: Array) -> ProximalBound:
        """Bound dist(x, C) by |x - P(x_n)|, where x_n is the anchor."""
        projection = self.constraint.nearest(anchor)
        return ProximalBound(anchor, projection, self.f, self.prox, self.rho)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a point of the set's dimension. It need not lie in the set."""
        x = super().as_start(as_point(start, "start"))
        self.constraint.require(x.size, "start")
        return x
