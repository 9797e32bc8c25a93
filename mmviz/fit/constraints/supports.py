"""Finish a sparse eigenvector: solve exactly on its support, and swap one coordinate."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.problems.sets import SparseSphere

MARGIN = 1e-8  # a swap must gain this much, relative to the entries that it involves


class Swaps(Problem):
    """The problem of minimizing -x'Ax / 2 at the projection of x on the sparse sphere.

    Its surrogate is the objective itself on the supports within one swap of the anchor's,
    and infinity elsewhere, so it is a valid upper bound.
    """

    stop_on_objective = True  # a repeated eigenvalue has many eigenvectors

    def __init__(self, A: Array, k: int) -> None:
        self.A, self.k = A, k
        self._solved: dict[bytes, Array] = {}  # different starts meet the same supports

    def objective(self, x: Array) -> float:
        """Evaluate -x'Ax / 2 at the projection."""
        support = self.support(x)
        p = SparseSphere(self.k).nearest(x[support])
        return -float(p @ self.A[support[:, None], support] @ p) / 2

    def surrogate(self, anchor: Array) -> Surrogate:
        """Rule out all supports but the anchor's and its neighbours."""
        return _Neighbourhood(self, anchor, self.objective(anchor))

    def support(self, x: Array) -> NDArray[np.intp]:
        """List the coordinates that the projection keeps."""
        return np.sort(np.argsort(-np.abs(x), kind="stable")[: self.k])

    def improve(self, support: NDArray[np.intp]) -> Array:
        """Return the top eigenvector on this support, or on a better one a swap away."""
        if (key := support.tobytes()) not in self._solved:
            self._solved[key] = _improve(self.A, support)
        return self._solved[key].copy()


@dataclass(eq=False)
class _Neighbourhood(Surrogate):
    problem: Swaps
    anchor: Array
    value: float

    def __call__(self, x: Array) -> float:
        new = np.setdiff1d(self.problem.support(x), self.problem.support(self.anchor))
        return self.problem.objective(x) if len(new) <= 1 else math.inf

    def optimize(self) -> Array:
        return self.problem.improve(self.problem.support(self.anchor))


def _improve(A: Array, support: NDArray[np.intp]) -> Array:
    values, vectors = np.linalg.eigh(A[support[:, None], support])
    swapped = _swap(A, support, values, vectors)
    if swapped is not None:
        rivals, their_vectors = np.linalg.eigh(A[swapped[:, None], swapped])
        if rivals[-1] > values[-1]:
            support, vectors = swapped, their_vectors
    x, top = np.zeros(len(A)), vectors[:, -1]
    x[support] = top * np.sign(top[np.abs(top).argmax()]) + 0.0  # never -0.0
    return x


def _swap(
    A: Array, support: NDArray[np.intp], values: Array, vectors: Array
) -> NDArray[np.intp] | None:
    """Find a swap that raises the top eigenvalue, given the support's eigenpairs.

    A submatrix B has an eigenvalue above mu exactly when mu I - B is not positive
    semidefinite. With mu just above the present top eigenvalue, one Schur complement
    decides that for each swap, and all k (p - k) of them come from one inverse.
    """
    b = A[support]
    margin = MARGIN * (np.abs(b).max() or np.abs(A).max() or 1.0)
    inverse = vectors / (values[-1] - values + margin) @ vectors.T
    solved = inverse @ b
    # Row i, column j: minus the Schur complement, when i leaves and j joins.
    excess = (A.diagonal() - values[-1] - margin) + (b * solved).sum(axis=0)
    excess = excess - solved**2 / inverse.diagonal()[:, None]
    excess[:, support] = 0
    i, j = divmod(int(excess.argmax()), len(A))
    if excess[i, j] <= 0:
        return None
    return np.sort(np.append(np.delete(support, i), j))
