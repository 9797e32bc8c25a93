"""What Newton's method needs if the map h is not linear: its curvature, and damping."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.numerics.inequalities import Inequalities

MAX_TRIALS = 60  # ever shorter steps from one point
MAX_DIFFERENCES = 200  # unknowns, each of which costs one Jacobian in every step
OUTSIDE_DOMAIN = ValueError, ArithmeticError  # what h may raise at a trial point


def with_curvature(
    model: Inequalities, gradient: Callable[[Array], Array], x: Array, size: Array
) -> Inequalities:
    """Add the term of the Hessian that the Gauss-Newton approximation leaves out.

    That term is the derivative of `gradient`, which is J(x)'e for fixed residuals e. It
    is found by finite differences, in proportion to `size`. Only its positive part is kept.
    """
    if x.size > MAX_DIFFERENCES:
        return model
    steps = 1e-6 * np.where(size > 0, size, model.column_units())
    try:
        ahead = np.array([gradient(x + step) for step in np.diag(steps)])
    except OUTSIDE_DOMAIN:
        return model
    S = (ahead - gradient(x)) / steps[:, None]
    root = np.sqrt(np.abs(S.diagonal()))
    scale = np.divide(1, root, out=0 * root, where=root > 0)
    values, vectors = np.linalg.eigh((S + S.T) / 2 * scale * scale[:, None])
    return model.with_equations(np.sqrt(values.clip(0))[:, None] * vectors.T * root)


class Damping:
    """The method of Levenberg and Marquardt.

    A model of h holds only nearby, so a step d pays the penalty mu |d|^2.
    """

    def __init__(self) -> None:
        self.mu = 0.0

    def step(
        self,
        model: Inequalities,
        units: Array,
        f: Callable[[Array], float],
        goal: float,
        x: Array,
    ) -> Array | None:
        """Raise mu until a step takes f below the goal. Return None if none does."""
        value = float(model.weights @ model.violations**2)
        for _ in range(MAX_TRIALS):
            damped = model.damped(self.mu / units**2) if self.mu else model
            d, _ = damped.solve(units)
            with suppress(*OUTSIDE_DOMAIN):
                if f(x + d) < goal:
                    self.mu /= 5
                    return x + d
            squared_length = norm(d / units) ** 2
            if squared_length == 0 or 0 < self.mu * squared_length < EPS * value:
                break
            self.mu = max(4 * self.mu, value / squared_length / 100)
        return None
