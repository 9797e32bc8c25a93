"""An objective kept whole, plus a bound on its distance penalty."""

from collections.abc import Callable

import numpy as np

from mmviz.core.problem import Array, Surrogate


class ProximalBound(Surrogate):
    """The bound ``f(x) + rho |x - P(a)|^2 / 2`` on f(x) + rho dist(x, C)^2 / 2, at a.

    Parameters
    ----------
    anchor : ndarray
        The point a.
    projection : ndarray
        P(a), a point of the set C that is nearest to a.
    f, prox : callable
        ``f(x)``, and ``prox(y, t)``, which minimizes ``f(x) + |x - y|^2 / (2t)``.
    rho : float
        The weight of the penalty.
    """

    def __init__(
        self,
        anchor: Array,
        projection: Array,
        f: Callable[[Array], float],
        prox: Callable[[Array, float], Array],
        rho: float,
    ) -> None:
        self.anchor, self.projection = anchor, projection
        self.f, self.prox, self.rho = f, prox, rho
        self.value = self(anchor)

    def __call__(self, x: Array) -> float:
        """Evaluate ``g(x | x_n) = f(x) + rho |x - P(x_n)|^2 / 2``."""
        gap = x - self.projection
        return self.f(x) + self.rho / 2 * float(np.vdot(gap, gap))

    def optimize(self) -> Array:
        """Take a proximal step from P(x_n), with t = 1 / rho."""
        return self.prox(self.projection, 1 / self.rho)
