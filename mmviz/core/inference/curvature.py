"""Measure the curvature of a log-likelihood at its maximum, or find that it is no maximum.

Each function here takes ``change(z)``: the log-likelihood at a move z from the supposed
maximum, minus its value there. The move is relative to the size of each parameter, and the
change is NaN outside the domain.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import TypeAlias

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm

Change: TypeAlias = Callable[[Array], float]

STEP = 0.03  # the longest difference, in standard errors
NEAR = 0.02  # x may be this many standard errors from the maximum
AGREE = 1e-3  # curvatures from two step lengths must be this close, relatively

EDGE = (
    "x lies on or very near the edge of the domain, where the curvature of the "
    "log-likelihood does not give standard errors. Fix the parameter that is at its "
    "limit, with the argument constraints, or use the bootstrap."
)
UPWARD = (
    "x is not a maximum: the log-likelihood curves upward in some direction. Run the "
    "algorithm again from another start."
)
FLAT = (
    "the log-likelihood is flat, or has a kink, in some direction at x. If the data "
    "cannot determine some combination of the parameters, fix it with the argument "
    "constraints."
)


class NoMaximumError(Exception):
    """The point is not a strict, smooth maximum inside the domain."""


def whiten(change: Change, size: int, height: float) -> Array:
    """Return a matrix R such that ``change(R @ u)`` is about -|u|^2 / 2.

    R R' is then the inverse of the observed information. Differences along the axes lose
    a weak curvature if the estimates are strongly correlated. So the Hessian is measured
    again along its own eigenvectors, until it is close to minus the identity.
    """
    rounding = 1e4 * EPS * abs(height)
    axes = np.eye(size)
    for _ in range(5):
        axes = np.column_stack([_scaled(change, axis, rounding) for axis in axes.T])
        _, information = _derivatives(change, axes)
        roots = np.sqrt(information.diagonal())
        values, vectors = np.linalg.eigh(information / np.outer(roots, roots))
        if values[0] > 0.5:
            break
        axes = axes * (STEP / roots) @ vectors
    else:
        raise NoMaximumError(FLAT)

    # The error of a central difference falls ninefold when its step is divided by 3.
    for _ in range(5):
        axes, coarse = axes / 3, information / 9
        slope, information = _derivatives(change, axes)
        roots = np.sqrt(information.diagonal())
        if np.all(np.abs(information - coarse) < AGREE * np.outer(roots, roots)):
            break
    else:
        raise NoMaximumError(FLAT)
    values, vectors = np.linalg.eigh(information + (information - coarse) / 8)
    if values[0] < 0.1 * roots.min() ** 2:  # the long steps had hidden a flat ridge
        raise NoMaximumError(FLAT)
    if (distance := norm(slope @ vectors / np.sqrt(values))) > NEAR:
        raise NoMaximumError(
            f"x is not a maximum: the log-likelihood rises for about {distance:.2g} "
            "standard errors in some direction. Run the algorithm until it converges."
        )
    root: Array = axes @ vectors / np.sqrt(values)
    return root


def _scaled(change: Change, axis: Array, rounding: float) -> Array:
    """Scale an axis to about STEP standard errors, or to less if the domain ends sooner."""
    target = max(STEP**2, 100 * rounding)
    may_grow, fall = True, math.nan
    for _ in range(400):
        fall = -(change(axis) + change(-axis))  # about (length in standard errors)^2
        if not abs(fall) < 4 * target:  # too far, or outside the domain
            axis, may_grow = axis / 2, False
        elif abs(fall) < target / 4 and may_grow:
            axis = axis * 2
        else:
            break
    if fall < -rounding:
        raise NoMaximumError(UPWARD)
    if fall > max(rounding, 1e-4 * target):
        return axis
    raise NoMaximumError(FLAT if norm(axis) > 1e-3 else EDGE)


def _derivatives(change: Change, axes: Array) -> tuple[Array, Array]:
    """Return the gradient and minus the Hessian, with each column of `axes` as a unit."""
    steps = axes.T / 2  # so that the sum of two stays inside a convex domain
    ahead, behind = (np.array([change(sign * s) for s in steps]) for sign in (1, -1))
    second = np.diag(ahead + behind)
    for i, j in combinations(range(len(steps)), 2):
        both = change(steps[i] + steps[j]) + change(-steps[i] - steps[j])
        second[i, j] = second[j, i] = (both - second[i, i] - second[j, j]) / 2
    if not np.isfinite(second).all():
        raise NoMaximumError(EDGE)
    if second.diagonal().max() >= 0:
        raise NoMaximumError(FLAT)
    return ahead - behind, -4 * second
