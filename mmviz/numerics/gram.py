"""Form the Gram matrix J'J of a dense or sparse J, and solve systems with vI + wJ'J."""

from typing import Any, TypeAlias

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import norm

Matrix: TypeAlias = Any  # a float array, or a SciPy sparse array stored by rows

MAX_ORDER = 15_000  # of a dense factor, which then takes 1.8 GB
BLOCK = 1_000_000  # cells of a sparse product that are formed at a time
DENSE = 0.05  # with this share of cells filled, dense products form J'J sooner


def gram(J: Matrix) -> Array:
    """Return J'J as a dense array, without ever holding all of it in sparse form too."""
    if isinstance(J, np.ndarray):
        return J.T @ J
    (n, p), rows = J.shape, J.tocsr()
    H, width = np.zeros((p, p)), BLOCK // p
    if H.size <= BLOCK and J.nnz > DENSE * n * p:
        for i in range(0, n, width):
            block = rows[i : i + width].toarray()
            H += block.T @ block
        return H
    columns = J.T.tocsr()
    for j in range(0, p, width):
        (columns[j : j + width] @ rows).toarray(out=H[j : j + width])
    return H


def is_wide(J: Matrix) -> bool:
    """Say whether JJ' is so much smaller than J'J that it should be factored instead."""
    rows, columns = J.shape
    return bool(columns > max(2 * rows, 200) or columns > MAX_ORDER)


class Cholesky:
    """The factorization LL' of a positive semidefinite H, which it may overwrite.

    The diagonal is raised by one part in 1e12, so that a singular H does no harm. In a
    descent method, more curvature only shortens a step, and moves no fixed point.
    """

    def __init__(self, H: Array) -> None:
        from scipy.linalg import blas, cho_factor

        diagonal = H.diagonal()
        np.fill_diagonal(H, np.where(diagonal > 0, (1 + 1e-12) * diagonal, 1.0))
        if H.size <= BLOCK:
            # numpy has just made H, and its threads would hold up those of SciPy.
            self.L = np.asfortranarray(np.linalg.cholesky(H))
        else:
            self.L, _ = cho_factor(
                H.T, lower=True, overwrite_a=True, check_finite=False
            )
        self._substitute: Any = blas.dtrsv  # for one vector, quicker than cho_solve

    def solve(self, b: Array) -> Array:
        """Solve Hx = b."""
        y = self._substitute(self.L, b, lower=1)
        x: Array = self._substitute(self.L, y, lower=1, trans=1)
        return x


class Woodbury:
    """The matrix V + wJ'J for a diagonal V, factored through I + wJ V^-1 J'.

    The identity divides by V. So an entry of V that is negligible beside wJ'J is raised,
    which does as little harm as in `Cholesky`.
    """

    def __init__(self, J: Matrix, v: Array | float, w: float) -> None:
        floor = 1e-10 * w * norm(J if isinstance(J, np.ndarray) else J.data) ** 2
        self.J, self.w, self.v = (
            J,
            w,
            np.full(J.shape[1], np.maximum(v, floor or 1e-10)),
        )
        inner = gram(scaled(J, np.ones(J.shape[0]), np.sqrt(w / self.v)).T)
        inner[np.diag_indices_from(inner)] += 1
        self.inner = Cholesky(inner)

    def solve(self, b: Array) -> Array:
        """Solve (V + wJ'J)x = b."""
        y = self.inner.solve(self.J @ (b / self.v))
        x: Array = (b - self.w * (self.J.T @ y)) / self.v
        return x


def scaled(J: Matrix, rows: Array, columns: Array) -> Matrix:
    """Multiply each row and each column by a number of its own."""
    if isinstance(J, np.ndarray):
        return rows[:, None] * J * columns
    factors = np.repeat(rows, np.diff(J.indptr)) * columns[J.indices]
    return type(J)((J.data * factors, J.indices, J.indptr), shape=J.shape)


def stacked(blocks: list[Matrix]) -> Matrix:
    """Put matrices one below another. The result is sparse if any of them is."""
    if len(blocks) == 1:
        return blocks[0]
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.vstack(blocks)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
