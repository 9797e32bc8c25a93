"""Rows to be clustered, and their distances to centres."""

from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.frames import column_name
from mmviz.core.inputs import (
    as_array,
    as_count,
    as_matrix,
    require_moderate,
)
from mmviz.core.problem import Array
from mmviz.numerics.medians import sampled_median
from mmviz.numerics.threads import for_each

Labels: TypeAlias = NDArray[np.intp]
Rows: TypeAlias = slice | Labels

ALL = slice(None)
BLOCK = 50_000  # numbers handled at once, so that they stay in the processor's cache
CLOSE = 1e-5  # an expanded square this small beside its terms has lost five digits
FEW = 10_000  # up to this many differences, subtracting is faster than a matrix product
MAX_PAIRS = 10**10  # rows times centres
FARTHEST = 1e142  # a centre may be this far from the data


class Points:
    """Checked data, ready for squared distances by one matrix product.

    Every method takes and returns centres in the units of the data.

    Parameters
    ----------
    data : array_like
        One row a point. A sequence is one column.
    missing : bool
        Whether NaN may mark a missing cell. Distances then skip such cells.

    Attributes
    ----------
    y : ndarray
        The rows that have an observed cell. Never write to it.
    usable : ndarray of bool
        Which rows of the data those are.
    observed : ndarray of bool, or None
        Which cells of `y` are observed. It is None if all are.
    origin : ndarray
        A median of each column. Squares are expanded about it, so that data far from zero
        keep their digits.
    terms : ndarray
        With z = y - origin, the row (z, 1, |z|^2). If cells are missing, z is 0 in them,
        and the 1 becomes the row of `observed`.
    weights : ndarray
        How many rows each stands for: 1, except in a sample.
    """

    name = "l2"
    power = 2  # a cell adds |residual| ** power to the distance

    def __init__(self, data: ArrayLike, *, missing: bool = False) -> None:
        y = as_matrix(data, "data", missing=missing, cases=True)
        self.usable: NDArray[np.bool_] = np.ones(len(y), bool)
        self.observed: NDArray[np.bool_] | None = None
        if missing and (gaps := np.isnan(y)).any():
            if (unseen := gaps.all(axis=0)).any():
                name = column_name(data, int(unseen.argmax()))
                raise ValueError(
                    f"data has no observed value in column {name}; drop it"
                )
            self.usable = np.asarray(~gaps.all(axis=1))
            y, gaps = y[self.usable], gaps[self.usable]
            self.observed = ~gaps if gaps.any() else None
        self.y, self.weights, self.origin = y, np.ones(len(y)), sampled_median(y)
        self.terms = self._expand()

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def norms(self) -> Array:
        """The last column of `terms`, contiguous in memory."""
        return self.terms[:, -1].copy()

    @cached_property
    def columns(self) -> Array:
        """The transpose of `y`, contiguous in memory."""
        return self.y.T.copy()

    @cached_property
    def single(self) -> NDArray[np.float32] | None:
        """The `terms` in single precision, or None if it cannot give the distances."""
        fits = self.power == 2 and 1e-24 < self.norms.max() < 1e24
        return self.terms.astype(np.float32) if fits else None

    def check_k(self, k: int) -> int:
        """Check a number of clusters, which must not exceed that of the distinct rows."""
        k = as_count(k, "k", high=len(self.usable))
        if k * len(self) > MAX_PAIRS:
            raise ValueError(
                f"k = {k} times {len(self):,} rows exceeds the limit of {MAX_PAIRS:,}"
            )
        seen: set[bytes] = set()
        size = 2 * k + 50  # the first block nearly always has k distinct rows
        for i in range(0, len(self), size):
            rows = self.y[i : i + size] + 0.0  # -0.0 is the same point as 0.0
            seen.update(map(np.ndarray.tobytes, np.where(rows == rows, rows, np.inf)))
            if len(seen) >= k:
                return k
        count = f"{len(seen)} distinct point" + "s" * (len(seen) > 1)
        raise ValueError(f"k is {k}, but data has only {count}")

    def as_centres(self, start: ArrayLike, k: int) -> Array:
        """Return a fresh k by d array of centres. For one column, a sequence will do."""
        centres, d = as_array(start, "start"), self.y.shape[1]
        flat = centres.ndim < 2 and centres.size == k * d and 1 in (k, d)
        if centres.shape != (k, d) and not flat:
            raise ValueError(
                f"start must have one row a centre, so shape {(k, d)}, not {centres.shape}"
            )
        centres = centres.reshape(k, d).copy()
        if np.abs(centres - self.origin).max() > FARTHEST:
            raise ValueError("start is so far from the data that distances overflow")
        return centres

    def blocks(self, width: int, count: int | None = None) -> list[slice]:
        """Cut the rows, or the first `count`, into blocks that fit the cache at this width."""
        size = max(BLOCK // width, 32)
        stop = len(self) if count is None else count
        return [slice(i, min(i + size, stop)) for i in range(0, stop, size)]

    def shares(self, k: int, count: int | None = None) -> list[slice]:
        """Cut them into longer blocks, for threads that measure distances to k centres."""
        return self.blocks((k + self.terms.shape[1]) // 7 + 1, count)

    def coefficients(self, centres: Array) -> Array:
        """Return what multiplies `terms` in |z - c|^2 = -2 z.c + |c|^2 + |z|^2."""
        c, d = centres - self.origin, centres.shape[1]
        out = np.empty((len(c), self.terms.shape[1]), order="F")  # the faster product
        out[:, :d], out[:, -1] = -2 * c, 1
        out[:, d:-1] = np.vecdot(c, c)[:, None] if self.observed is None else c * c
        return out

    def distances(self, centres: Array, rows: Rows = ALL) -> Array:
        """Return the squared distance x[i, k] from each of these rows to each centre.

        Each has about ten correct digits, so a centre on a point is at distance exactly 0.
        The array is stored a centre at a time, which makes sums over centres fast.
        """
        if self.observed is None and len(centres) * self.y.size < FEW:
            r = centres[:, :, None] - self.columns[:, rows]
            squares: Array = np.einsum("kdi,kdi->ki", r, r)
            return squares.T
        terms = (
            self.terms[rows] if isinstance(rows, slice) else self.terms.take(rows, 0)
        )
        c, d = self.coefficients(centres), centres.shape[1]
        if self.observed is None:
            x: Array = c @ terms.T
        else:
            # Centres that agree in a row's only observed cell must tie exactly. In a single
            # product, BLAS may add the three terms in a different order for each centre.
            x = c[:, :d] @ terms[:, :d].T
            x += c[:, d:-1] @ terms[:, d:-1].T
            x += terms[:, -1]
        floor = CLOSE * self.norms[rows]
        if x.min() < floor.max():  # cancellation: subtract directly for those pairs
            k, i = np.divmod(np.flatnonzero(x < floor), len(terms))
            if isinstance(rows, slice):
                first, _, stride = rows.indices(len(self))
                where = first + stride * i
            else:
                where = rows[i]
            x[k, i] = self.misfits(centres, k, where)
        return x.T

    def residuals(self, fitted: Array, rows: Rows = ALL) -> Array:
        """Return y - fitted for these rows, with 0 in missing cells."""
        r = self.y[rows] - fitted
        return r if self.observed is None else np.where(self.observed[rows], r, 0.0)

    def lengths(self, r: Array) -> Array:
        """Return the distance that each row of residuals stands for."""
        lengths: Array = np.einsum("ij,ij->i", r, r)
        return lengths

    def misfits(
        self, centres: Array, labels: Labels, rows: Labels | None = None
    ) -> Array:
        """Return the distance from each row to the centre that it is labelled with."""
        out = np.empty(len(labels))
        for part in self.blocks(self.y.shape[1], len(labels)):
            fitted = centres.take(labels[part], 0)
            r = self.residuals(fitted, part if rows is None else rows[part])
            out[part] = self.lengths(r)
        return out

    def loss(self, centres: Array, labels: Labels) -> float:
        """Add up the weighted distances from the rows to their own centres."""
        return float(self.weights @ self.misfits(centres, labels))

    def nearest(self, centres: Array, rows: Labels | None = None) -> Labels:
        """Label these rows, or all, with their nearest centre: the first in a tie."""
        labels = np.empty(len(self if rows is None else rows), np.intp)

        def label(part: slice) -> None:
            x = self.distances(centres, part if rows is None else rows[part])
            labels[part] = x.argmin(axis=1)

        for_each(label, self.shares(2 * len(centres), len(labels)))
        return labels

    def labels_of_data(self, labels: Labels) -> Labels:
        """Give one label to each row of the original data: -1 if it was wholly missing."""
        out = np.full(len(self.usable), -1, np.intp)
        out[self.usable] = labels
        return out

    def filled(self, fill: Array, rows: Rows = ALL) -> Array:
        """Return a copy of these rows, with their missing cells taken from `fill`."""
        y = self.y[rows]
        return y.copy() if self.observed is None else np.where(np.isnan(y), fill, y)

    def sample(self, rows: Labels, weights: Array) -> Self:
        """Keep these rows, each standing for as many as its weight says."""
        part = object.__new__(type(self))
        part.y, part.terms, part.origin = self.y[rows], self.terms[rows], self.origin
        part.observed = None if self.observed is None else self.observed[rows]
        part.usable, part.weights = np.ones(len(rows), bool), weights
        return part

    @np.errstate(over="ignore")  # refused below
    def _expand(self) -> Array:
        n, d = self.y.shape
        terms = np.empty((n, d + 2 if self.observed is None else 2 * d + 1))

        def fill(part: slice) -> None:
            z = terms[part, :d] = self.residuals(self.origin, part)
            terms[part, d:-1] = 1 if self.observed is None else self.observed[part]
            terms[part, -1] = np.einsum("ij,ij->i", z, z)

        for_each(fill, self.blocks(d // 4 + 1))
        spread = np.sqrt(terms[:, -1].max())
        lost = not 0 < spread < np.inf  # the squares have vanished, or overflowed
        require_moderate(terms[:, :d] if lost else spread, "the spread of data")
        return terms


class ManhattanPoints(Points):
    """Points whose distance to a centre is the sum of absolute differences."""

    name = "l1"
    power = 1

    def lengths(self, r: Array) -> Array:
        """Return the distance that each row of residuals stands for."""
        return np.abs(r) @ np.ones(r.shape[1])

    def distances(self, centres: Array, rows: Rows = ALL) -> Array:
        """Return the distance x[i, k] from each of these rows to each centre."""
        if self.observed is None:
            from scipy.spatial.distance import cdist

            return cdist(centres, self.y[rows], "cityblock").T
        y, seen = self.filled(self.origin, rows), self.observed[rows].astype(float)
        return np.array([np.einsum("ij,ij->i", np.abs(y - c), seen) for c in centres]).T
