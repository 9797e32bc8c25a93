"""The predictors of a regression, checked and made orthonormal once.

A fit depends only on the span of the columns. So a method can work with an orthonormal
basis Q of that span, whatever the units and offsets of the data, and convert at the end.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.frames import column_name, precision
from mmviz.core.inputs import as_matrix, as_vector
from mmviz.core.problem import Array
from mmviz.numerics.medians import nonzero_sizes, sampled_median

MAX_COLUMNS = 5_000
DEPENDENT = 1e-10  # others explain a column if they leave less than this share of it


class Design:
    """Predictors X, with a basis Q such that ``Q @ coordinates(beta)`` is the fit of beta.

    Parameters
    ----------
    X : array_like
        One row a case, with up to 5,000 columns, none a combination of the others.
    intercept : bool
        Put a column of ones first.
    robust : bool
        Make Q orthonormal as if very remote rows lay nearer, for a method that may ignore
        them. Otherwise one wild row leaves the rest only the last digits of the basis.
    reach : float or ndarray, optional
        If a row lies more than this many typical sizes from the others, divide it by the
        excess, its 1 included. Q then describes the divided rows. Each row may have its
        own limit. This cannot be combined with `robust`.

    Attributes
    ----------
    X : ndarray
        The predictors as floats, without the column of ones.
    factors : (ndarray, ndarray)
        A tall matrix and a square one whose product is Q. A method that only multiplies
        Q by a few vectors saves time by using these instead.
    divisors : ndarray or None
        What each row was divided by, if any row was beyond `reach`.
    """

    def __init__(
        self,
        X: ArrayLike,
        intercept: bool = True,
        robust: bool = False,
        reach: float | Array | None = None,
    ) -> None:
        if not isinstance(intercept, bool | np.bool_):
            raise TypeError(f"intercept must be True or False, not {intercept!r}")
        self.X, self.intercept = as_matrix(X, "X", cases=True), bool(intercept)
        n, p = len(self.X), self.X.shape[1] + self.intercept
        if self.X.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has {self.X.shape[1]} columns, and the limit is {MAX_COLUMNS}"
            )
        if n < p:
            raise ValueError(f"X has {n} rows, too few for {p} coefficients")

        # Any typical row will do as the origin. A median ignores wild ones.
        self._origin = np.zeros(p)
        if self.intercept:
            self._origin[1:] = sampled_median(self.X)
        A, first = np.empty((n, p), order="F"), int(intercept)
        A[:, 0] = 1
        rows = max(4096 // p, 64)  # a transposition is fastest within the cache
        for i in range(0, n, rows):
            A[i : i + rows, first:] = self.X[i : i + rows]
        A -= self._origin

        reach = 100 if robust else reach
        excess = None if reach is None else _excess(A, reach)
        if excess is not None:
            A /= excess[:, None]
        # The relative rounding error of each column, as the user stored it.
        self._precision = np.zeros(p)
        self._precision[int(intercept) :] = precision(X)
        R = self._cholesky_factor(A)
        if R is None:
            Q, R = np.linalg.qr(A)
            self._refuse_dependence(X, R, n)
            A, inverse = np.asfortranarray(Q), np.eye(p)
        else:
            inverse = np.linalg.inv(R).astype(float, copy=False)
        if robust and excess is not None:
            A *= excess[:, None]
        self.factors, self.divisors = (A, inverse), None if robust else excess
        self._R: Array = R
        self._reach = reach

    @cached_property
    def Q(self) -> Array:
        """Orthonormal columns, one for each coefficient."""
        A, inverse = self.factors
        return (inverse.T @ A.T).T

    def less_divided(self, rows: NDArray[np.bool_]) -> "Design":
        """Return the design in which the marked rows may reach 100 times as far."""
        assert self._reach is not None
        reach = np.where(rows, 100, 1) * self._reach
        try:
            return Design(self.X, self.intercept, reach=reach)
        except ValueError:  # beside those rows, the columns look dependent
            raise ValueError(
                f"row {rows.argmax()} of X lies so far from the others, in several columns, "
                "that rounding error would decide the fit. Leave out such rows, or "
                "transform those columns."
            ) from None

    def coefficients(self, z: Array, level: float = 0.0) -> Array:
        """Convert coordinates in Q to coefficients of X: one vector, or a stack of rows.

        `level` is a constant that was taken from the responses. The intercept gets it back.
        """
        beta: Array = np.asarray(np.linalg.solve(self._R, z.T), float).T
        beta[..., 0] += level - beta @ self._origin
        return beta

    def coordinates(
        self, beta: ArrayLike, name: str = "start", level: float = 0.0
    ) -> Array:
        """Check coefficients of X, the intercept first, and convert them to coordinates."""
        moved = as_vector(beta, name, len(self._R)).copy()
        moved[0] += moved @ self._origin - level
        return self._R @ moved

    def _rounding(self, lengths: Array, n: int) -> Array:
        """Bound the length of the rounding error in each column, given its centred length."""
        # Rounding is relative to the entries as given, which may lie far from zero.
        error: Array = (
            2 * self._precision * (lengths + np.sqrt(n) * np.abs(self._origin))
        )
        return error

    @np.errstate(all="ignore")
    def _cholesky_factor(self, A: Array) -> Array | None:
        """Find R in A = QR quickly from A'A, unless the columns are nearly dependent."""
        gram = A.T @ A
        lengths = np.sqrt(gram.diagonal())
        if not np.all((lengths > 1e-140) & (lengths < 1e140)):
            return None
        cosines = gram / lengths / lengths[:, None]
        noise = np.sum(self._rounding(lengths, len(A)) / lengths)
        if np.linalg.eigvalsh(cosines)[0] < max(1e-4, noise**2):
            return None
        R: Array = np.linalg.cholesky(cosines).T * lengths
        return R

    def _refuse_dependence(self, table: ArrayLike, R: Array, n: int) -> None:
        """Name the first column that earlier ones explain, and those that explain it."""
        lengths = np.hypot.reduce(R, axis=0)
        rounding = self._rounding(lengths, n)
        threshold = DEPENDENT * lengths + rounding
        inverse = np.zeros_like(R)
        for j in range(len(R)):
            mix = inverse[:j, :j] @ R[:j, j]  # column j, regressed on those before it
            if abs(R[j, j]) <= threshold[j] + np.abs(mix) @ rounding[:j]:
                break
            inverse[:j, j], inverse[j, j] = -mix / R[j, j], 1 / R[j, j]
        else:
            return
        first = int(self.intercept)
        name = column_name(table, j - first)
        others = [
            column_name(table, k - first)
            for k in range(first, j)
            if abs(mix[k]) * lengths[k] > 10 * threshold[j]
        ]
        if others:
            raise ValueError(
                f"columns {', '.join(others)} and {name} of X are linearly dependent"
                f"{' (given the intercept)' * first}; drop one of them"
            )
        raise ValueError(
            f"column {name} of X is constant, like the intercept; drop it, or pass "
            "intercept=False"
            if self.intercept
            else f"column {name} of X is all zero; drop it"
        )


class DesignMatrix:
    """Predictors for a problem whose variable is beta itself, with X'X factored once.

    Parameters
    ----------
    X, intercept
        As in `Design`.

    Attributes
    ----------
    X : ndarray
        The predictors as floats, with the column of ones if there is an intercept.
    orthonormal : Design
        The factorization.
    """

    def __init__(self, X: ArrayLike, intercept: bool = True) -> None:
        self.orthonormal = Design(X, intercept)
        given = self.orthonormal.X
        self.X = np.insert(given, 0, 1, axis=1) if intercept else given

    def regress(self, r: Array) -> Array:
        """Return (X'X)^-1 X'r, the least-squares coefficients for the responses r."""
        return self.orthonormal.coefficients(r @ self.orthonormal.Q)

    def coordinates(self, beta: ArrayLike, name: str = "start") -> Array:
        """Check coefficients. The basis is the columns of X, so they need no conversion."""
        return as_vector(beta, name, self.X.shape[1]).copy()

    def coefficients(self, x: ArrayLike) -> Array:
        """Undo `coordinates`, for one vector or a stack of rows."""
        return np.array(x, float)


def _excess(A: Array, reach: float | Array) -> Array | None:
    """Say by what factor each row exceeds `reach` typical sizes, or None if none does."""
    # An indicator's typical size is that of its ones. A column of zeros has none (NaN).
    typical = sampled_median(A, nonzero_sizes)
    far = np.maximum(A.max(axis=0), -A.min(axis=0)) / np.min(reach) > typical
    if not far.any():
        return None
    excess: Array = (np.abs(A[:, far]) / typical[far]).max(axis=1) / reach
    return excess.clip(1) if excess.max() > 1 else None
