"""Standard errors from the observed information."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mmviz.core.custom import Custom
from mmviz.core.inference.constraints import FreeCoordinates, find_constraints
from mmviz.core.inference.curvature import NoMaximumError, whiten
from mmviz.core.inputs import as_count
from mmviz.core.layout import Point
from mmviz.core.problem import Array, Problem, flatten

MAX_SIZE = 300


@np.errstate(all="ignore")  # NaN marks a point outside the domain
def standard_errors(
    problem: Problem | Callable[[Any], Any],
    x: Point,
    *,
    constraints: Callable[[Any], Any] | None = None,
) -> Point:
    """Estimate the standard errors of a maximum likelihood estimate.

    They are the square roots of the diagonal of the inverse of the observed information,
    which is minus the Hessian of the log-likelihood. It is found by central differences,
    with about 6 p^2 evaluations for p parameters, to about four digits.

    Parameters
    ----------
    problem : Problem or callable
        A problem that maximizes a total log-likelihood, or the log-likelihood itself.
    x : array_like or dict
        The maximum, such as ``trace.x``, with up to 300 real parameters.
    constraints : callable, optional
        ``constraints(x)`` returns a number or an array, or a list of those, all of which
        the model requires to be zero: for example, ``lambda p: p.sum() - 1``. It is not
        needed for sums of 1 and symmetric matrices that the problem's `contains` enforces.

    Returns
    -------
    float, ndarray or dict
        One standard error for each entry of x, in the form of x. For a complex entry, the
        real and the imaginary part each have their own.

    Raises
    ------
    ValueError
        If x is not a strict, smooth maximum inside the domain. A missing constraint
        usually shows itself in this way.

    Examples
    --------
    >>> import mmviz
    >>> alleles = mmviz.ABO()  # three frequencies that sum to 1
    >>> standard_errors(alleles, mmviz.solve(alleles, [1, 1, 1]).x).round(4).tolist()
    [0.0135, 0.0068, 0.0145]
    """
    if constraints is not None and not callable(constraints):
        raise TypeError(f"constraints must be a function or None, not {constraints!r}")
    if callable(problem):
        problem = Custom(problem, maximize=True)
    model, top = flatten(problem, x, "x")
    if not model.maximize:
        raise ValueError(
            "standard errors need a log-likelihood, but this problem minimizes. If its "
            "objective f is minus a log-likelihood, pass lambda x: -f(x) in its place."
        )
    as_count(top.size, "the number of parameters in x", high=MAX_SIZE)
    height = model.objective(top)
    if not math.isfinite(height):
        raise ValueError(f"the log-likelihood is {height} at x, so x is not a maximum")
    equations, hint = find_constraints(model, top, constraints)
    free = FreeCoordinates(equations, top)

    def change(z: Array) -> float:
        """Return the change in the log-likelihood, or NaN outside the domain."""
        point = free.point(z)
        try:
            return (
                model.objective(point) - height if model.contains(point) else math.nan
            )
        except (ValueError, ArithmeticError):  # such as a failed Cholesky factorization
            return math.nan

    try:
        root = whiten(change, free.count, height)
    except NoMaximumError as fault:
        raise ValueError(f"{fault}{hint}") from None
    # The covariance of z is root root', and x moves by free.tangents @ z.
    errors = np.linalg.norm(free.tangents @ root, axis=1)
    return model.layout.unpack(errors.reshape(top.shape)[()])
