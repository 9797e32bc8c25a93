"""Distances and means of a few points, each of which may be a long vector."""

from collections.abc import Sequence

import numpy as np

from mmviz.core.problem import Array


def squared_distance(x: Array, y: Array) -> float:
    """Return |x - y|^2."""
    difference = x - y
    return float(np.vdot(difference, difference))


def weighted_mean(points: Sequence[Array], weights: Sequence[float]) -> Array:
    """Return sum w p / sum w. A coordinate on which all points agree is kept exactly."""
    first, total = points[0], sum(weights)
    shift = 0 * first
    for w, point in zip(weights[1:], points[1:], strict=True):
        difference = point - first
        difference *= w / total
        shift += difference
    shift += first
    return shift
