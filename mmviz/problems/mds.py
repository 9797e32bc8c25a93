"""Draw a map from a table of distances, by the SMACOF algorithm of de Leeuw (1977)."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_count, as_matrix, as_symmetric, require_nonnegative
from mmviz.core.problem import Array, Problem
from mmviz.core.rounding import norm
from mmviz.numerics.classical_scaling import classical_scaling
from mmviz.problems.families.quadratic import QuadraticBound

MAX_OBJECTS = 20_000


class MDS(Problem):
    """The raw stress: the sum over pairs i < j of (delta_ij - ``|x_i - x_j|``)^2.

    The variable is a matrix with one row of coordinates for each of m objects. Let u_ij be
    the unit vector from x_j to x_i. The update is the Guttman transform, which moves x_i
    to the sum over j of delta_ij u_ij / m. A step holds every u_ij in memory, so use `mds`
    for thousands of objects.

    Parameters
    ----------
    dissimilarities : array_like
        As in `mds`.
    dim : int
        The number of coordinates.
    """

    def __init__(self, dissimilarities: ArrayLike, dim: int = 2) -> None:
        self.delta = _as_dissimilarities(dissimilarities)
        self.dim = as_count(dim, "dim", high=len(self.delta))
        self.scale: float = norm(self.delta) / len(self.delta) ** 0.5

    @property
    def dissimilarities(self) -> Array:
        """The table delta."""
        return self.delta

    def objective(self, x: Array) -> float:
        """Evaluate the stress."""
        from scipy.spatial.distance import cdist

        return float(np.sum((self.delta - cdist(x, x)) ** 2) / 2)

    def surrogate(self, anchor: Array) -> QuadraticBound:
        """Bound the stress by a quadratic whose minimum is the Guttman transform."""
        m, x = len(anchor), anchor - anchor.mean(axis=0)
        differences = x[:, None] - x  # differences[i, j] is x_i - x_j
        d = np.linalg.norm(differences, axis=2, keepdims=True)
        u = differences / np.where(d > 0, d, 1)  # zero if two points coincide
        guttman = np.einsum("ij,ijk->ik", self.delta, u) / m  # sum over j
        stress = float(np.sum((self.delta - d[..., 0]) ** 2) / 2)
        return QuadraticBound(anchor, stress, 2 * m * (x - guttman), curvature=2 * m)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one row for each object, and centre them."""
        x, shape = as_matrix(start, "start"), (len(self.delta), self.dim)
        if x.shape != shape:
            raise ValueError(f"start must have shape {shape}, not {x.shape}")
        if self.scale > 0 and (x == x[0]).all():
            raise ValueError(
                "start has all its points in one place, and could never move"
            )
        return super().as_start(x - x.mean(axis=0))

    def classical(self) -> Array:
        """Return the map of classical scaling, which is exact if any map is."""
        return classical_scaling(self.delta, self.dim)


def _as_dissimilarities(values: ArrayLike) -> Array:
    name = "dissimilarities"
    hint = "scipy.spatial.distance.squareform makes a table from a list of pairs"
    delta = as_symmetric(values, name, MAX_OBJECTS, hint)
    slack = 1e-6 * delta.max()  # rounding in single precision, or under a square root
    require_nonnegative(delta, name, values, slack)
    if delta.diagonal().max() > slack:
        i = delta.diagonal().argmax()
        raise ValueError(
            f"{name} must have a zero diagonal, but has {delta[i, i]:g} in row {i}. "
            "Are these similarities?"
        )
    np.fill_diagonal(delta, 0)
    return delta.clip(0, out=delta)
