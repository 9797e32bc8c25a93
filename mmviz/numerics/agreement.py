"""How well two clusterings of the same rows agree, whatever names they give the clusters."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array


def adjusted_rand_index(first: ArrayLike, second: ArrayLike) -> float:
    """Score two labellings by the pairs of rows that both put together.

    It is 1 if they agree, and 0 on average by chance (Hubert and Arabie, 1985).
    """
    a, b, both = _sizes(first, second)
    in_a, in_b, in_both = (float(m @ (m - 1)) / 2 for m in (a, b, both))
    if in_a == in_b == in_both:
        return 1.0
    n = float(a.sum())
    chance = in_a * in_b / (n * (n - 1) / 2)
    return (in_both - chance) / ((in_a + in_b) / 2 - chance)


def variation_of_information(first: ArrayLike, second: ArrayLike) -> float:
    """Measure, in nats, the information that either labelling has and the other lacks.

    It is 0 if they agree (Meila, 2007).
    """
    shares = (m / m.sum() for m in _sizes(first, second))
    a, b, both = (-float(p @ np.log(p)) for p in shares)  # entropies
    return max(0.0, 2 * both - a - b)


def _sizes(first: ArrayLike, second: ArrayLike) -> list[Array]:
    """Count the rows in the clusters of each labelling, and in their intersections."""
    if np.ndim(first) != 1 or np.shape(first) != np.shape(second) or not np.size(first):
        raise ValueError(
            "the labellings must be two sequences of one length, not of shapes "
            f"{np.shape(first)} and {np.shape(second)}"
        )
    a, b = (np.unique(np.asarray(x), return_inverse=True)[1] for x in (first, second))
    cells = (a, b, a * len(b) + b)
    return [np.unique(x, return_counts=True)[1].astype(float) for x in cells]
