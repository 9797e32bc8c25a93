"""The map h of a split feasibility problem, with its Jacobian."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_array
from mmviz.core.problem import Array
from mmviz.core.rounding import norm
from mmviz.numerics.gram import MAX_ORDER, Matrix
from mmviz.problems.sets import labels_of


class LinearMap:
    """The map h(x) = Ax."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = as_operator(matrix, "h")
        self.rows, self.columns = labels_of(matrix), getattr(matrix, "columns", None)

    def __call__(self, x: Array) -> Array:
        """Return Ax."""
        y: Array = self.matrix @ x
        return y

    def jacobian(self, x: Array) -> Matrix:
        """Return A."""
        return self.matrix

    def __repr__(self) -> str:
        return "<{} x {} matrix>".format(*self.matrix.shape)


class SmoothMap:
    """A user's function with its Jacobian. Both get copies of x, which they may change."""

    rows = columns = None  # a function has no pandas labels

    def __init__(
        self, h: Callable[[Array], ArrayLike], jacobian: Callable[[Array], Any]
    ) -> None:
        self.h, self.derivative = h, jacobian

    def __call__(self, x: Array) -> Array:
        """Return h(x) as a vector."""
        y = self.h(x.copy())
        if y is None or np.ndim(y) > 1:
            found = "None" if y is None else f"shape {np.shape(y)}"
            raise TypeError(f"h must return a vector, but returned {found}")
        return np.array(y, dtype=float, ndmin=1)

    def jacobian(self, x: Array) -> Matrix:
        """Return the derivatives of h, with a row for each of its values."""
        J = self.derivative(x.copy())
        if not hasattr(J, "toarray") and np.ndim(J) < 2 and np.size(J) % x.size == 0:
            J = np.reshape(J, (-1, x.size))  # a gradient, or slopes in one variable
        return as_operator(J, "jacobian(x)")

    @np.errstate(all="ignore")
    def agrees_at(self, x: Array) -> bool:
        """Compare the Jacobian with central differences, over steps of many lengths."""
        direction = np.random.default_rng(0).normal(size=x.size) * (norm(x) or 1.0)
        J, errors, slopes = self.jacobian(x), [], []
        for t in np.logspace(-4, -13, 10):
            ahead, behind = x + t * direction, x - t * direction
            try:
                rise = self(ahead) - self(behind)
            except (ValueError, ArithmeticError):  # outside the domain of h
                continue
            if np.isfinite(rise).all():
                errors.append(norm(rise - J @ (ahead - behind)) / t)
                slopes.append(norm(rise) / t)
        return not any(slopes) or bool(min(errors) <= 1e-2 * max(slopes))

    def __repr__(self) -> str:
        return str(getattr(self.h, "__name__", self.h))


def as_operator(matrix: Any, name: str) -> Matrix:
    """Accept a finite matrix, dense or sparse. It is not copied if it can be used as it is."""
    if not hasattr(matrix, "toarray"):
        A = as_array(matrix, name)
    elif matrix.nnz >= np.prod(matrix.shape, dtype=float) / 4:
        A = as_array(matrix.toarray(), name)  # too full for sparse products to pay
    else:
        A = _as_sparse(matrix, name)
    if A.ndim != 2:
        raise ValueError(
            f"{name} must be a matrix, with a column for each unknown, "
            f"but has shape {A.shape}"
        )
    entries = A if isinstance(A, np.ndarray) else A.data
    if not math.isfinite(norm(entries)):
        raise ValueError("h is so steep that J'J overflows; give it in larger units")
    if min(A.shape) > MAX_ORDER:
        raise ValueError(
            f"{name} has shape {A.shape}, but its rows or its columns must number "
            f"at most {MAX_ORDER:,}, because a dense matrix of that order is factored"
        )
    return A


def typical_slope(J: Matrix) -> float:
    """Return the root mean square length of the rows, or 1 if all are zero."""
    entries = J if isinstance(J, np.ndarray) else J.data
    return norm(entries) / math.sqrt(J.shape[0]) or 1.0


def _as_sparse(matrix: Any, name: str) -> Matrix:
    from scipy import sparse

    if matrix.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}")
    A = sparse.csr_array(matrix, dtype=float)
    if not A.has_canonical_format:  # SciPy would sort the user's own arrays in place
        A = A.copy()
        A.sum_duplicates()
    if not np.isfinite(A.data).all():
        k = np.argmin(np.isfinite(A.data))
        row = np.searchsorted(A.indptr, k, side="right") - 1
        raise ValueError(f"{name} has {A.data[k]} in row {row}, column {A.indices[k]}")
    return A
