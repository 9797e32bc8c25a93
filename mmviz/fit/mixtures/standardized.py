"""Put a table in standard units, and take a Gaussian mixture's EM step quickly on it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import column_name, precision
from mmviz.core.inputs import require_moderate
from mmviz.core.problem import Array, Surrogate
from mmviz.core.rounding import EPS, SLACK
from mmviz.numerics.densities import invert_lower, normal_log_peak
from mmviz.problems.families.expectation import EMBound
from mmviz.problems.families.mixture import LOG_TINY
from mmviz.problems.gaussian_mixture import JITTER, GaussianMixture, join, split

BLOCK = 150_000  # numbers worked on at a time, so that they stay in the cache
LARGE = 5_000  # cases


@dataclass(frozen=True)
class StandardTable:
    """Data whose columns have been given the mean 0 and the variance 1.

    Attributes
    ----------
    columns : ndarray, shape (d + 1, m)
        The column (1, y) for each case y, in standard units.
    counts : ndarray
        How many cases each stands for: 1, except in a sample.
    centre, spread : ndarray
        The means and the standard deviations that were taken out.
    rounding : ndarray
        The rounding error of each variable, in standard units.
    names : list of str
        The names of the variables, for messages.
    """

    columns: Array
    counts: Array
    centre: Array
    spread: Array
    rounding: Array
    names: list[str]

    @classmethod
    def of(cls, y: Array, given: ArrayLike) -> Self:
        """Standardize y, which was read from `given`. Refuse it if it has no density."""
        m, d = y.shape
        if m <= d:
            raise ValueError(
                f"data has {m} rows, but a covariance needs at least {d + 1}"
            )
        columns = np.ones((d + 1, m))
        z, names = columns[1:], [column_name(given, a) for a in range(d)]
        for i in range(0, m, 1000):  # a transpose is quicker in blocks
            z[:, i : i + 1000] = y[i : i + 1000].T
        low, high = z.min(axis=1), z.max(axis=1)
        rounding = EPS * np.maximum(high, -low)
        for name, width, error in zip(names, high - low, rounding, strict=True):
            if width <= 1e3 * error:
                raise ValueError(f"column {name} of data is constant; drop it")
            require_moderate(width, f"the spread of column {name} of data")
        centre = z.mean(axis=1)
        z -= centre[:, None]
        spread = np.sqrt(np.vecdot(z, z) / m)
        z /= spread[:, None]
        stored = 2 * precision(given) * np.hypot(centre / spread, 1)
        error = np.maximum(stored, 1e3 * rounding / spread + SLACK)
        # Columns that are independent in some of the rows are independent in all.
        for rows in columns[:, :: m // (10 * d + 500) + 1], columns:
            if (a := _first_dependent(rows, error)) is None:
                return cls(
                    columns, np.ones(m), centre, spread, rounding / spread, names
                )
        raise ValueError(
            f"column {names[a or 0]} of data is a linear combination of the columns "
            "before it; drop it"
        )

    def sample(self, y: Array, counts: Array) -> Self:
        """Keep these rows of standard values, each standing for several cases."""
        columns = np.ascontiguousarray(np.vstack([np.ones(len(y)), y.T]))
        return replace(self, columns=columns, counts=counts)

    def conversion(self) -> tuple[Array, Array]:
        """Return a and b, such that a point x in standard units is a + b x in the data's."""
        rows, columns = np.tril_indices(len(self.columns))
        shift = np.append(0, self.centre)[rows] * (columns == 0)
        return shift, np.append(1, self.spread)[rows]


@np.errstate(all="ignore")  # the columns after a dependent one may overflow
def _first_dependent(columns: Array, error: Array) -> int | None:
    """Find the first variable that the earlier ones explain to within rounding error."""
    R = np.asarray(np.linalg.qr(columns.T, mode="r"))
    L = R[1:, 1:].T / np.sqrt(columns.shape[1])
    np.fill_diagonal(L, np.where(np.abs(L.diagonal()) < EPS, EPS, L.diagonal()))
    # Row a of the inverse gives the residual of variable a, scaled to have variance 1.
    dependent = np.abs(invert_lower(L)) @ error >= 1
    return int(dependent.argmax()) if dependent.any() else None


class _Sums(NamedTuple):
    """What one pass over the cases finds at x."""

    x: Array
    value: float
    w: Array  # the responsibilities, with a row for each component
    shares: Array  # their means
    moments: Array  # the weighted mean of (1, u)(1, u)' in each component


class _StandardMixture(GaussianMixture):
    """`GaussianMixture` on a standard table, with an EM step of two to three times the speed."""

    _least_width = 0.0  # this step never forms a covariance of y

    def __init__(
        self,
        table: StandardTable,
        k: int,
        variance_floor: float,
        least_gain: float = 0.0,
    ) -> None:
        super().__init__(table.columns[1:].T, k, table.counts, variance_floor)
        self.table, self._rounding, self._names = table, table.rounding, table.names
        # On large data, the last digits of x would take half of the time.
        if (cases := float(table.counts.sum())) > LARGE:
            self.stop_on_objective, self.scale = True, cases
        self.least_gain = least_gain
        self._latest: _Sums | None = None

    def surrogate(self, anchor: Array) -> "_WhitenedBound":
        """Take the E step."""
        return _WhitenedBound(self, anchor)

    def memberships(self, x: Array) -> Array:
        """Return the responsibilities. A run that ended at x has computed them already."""
        return self.sums(x).w.T

    def roughly(self, least_gain: float) -> Self:
        """Return a copy that may use single precision, which errs by about 1e-7 a case.

        Its step stays where it is if it would gain less than `least_gain` a case.
        """
        return type(self)(self.table, self.k, self.variance_floor, least_gain)

    def sums(self, x: Array) -> _Sums:
        """Pass once over blocks of cases, unless the latest pass was at the same x.

        The E step needs the whitened residuals u = L^-1 (y - mu) of each component. Their
        weighted moments also give the M step, and stay accurate however thin it is.
        """
        if self._latest is not None and np.array_equal(self._latest.x, x):
            return self._latest
        pi, mu, L = split(x)
        (k, d), inverse, columns = mu.shape, invert_lower(L), self.table.columns
        whiten = np.zeros((k, d + 1, d + 1))  # takes (1, y) to (1, u)
        whiten[:, 0, 0], whiten[:, 1:, 1:] = 1, inverse
        whiten[:, 1:, :1] = -inverse @ mu[:, :, None]
        value, moments, w = 0.0, np.zeros_like(whiten), np.empty((k, len(self.counts)))
        peaks = (np.log(pi) + normal_log_peak(L))[:, None]
        least, jitter = LOG_TINY, JITTER
        # The rows of this matrix magnify the rounding error of y, so they must be short.
        if self.least_gain and np.linalg.norm(whiten, axis=2).max() < 50:
            whiten, least, jitter = whiten.astype(np.float32), -40, 1e-5
        width = max(BLOCK // (k * (d + 1)), 256)
        for i in range(0, len(self.counts), width):
            part = slice(i, i + width)
            y, n = columns[:, part].astype(whiten.dtype, copy=False), self.counts[part]
            u = (whiten.reshape(-1, d + 1) @ y).reshape(k, d + 1, -1)
            log_joint = peaks - np.einsum("jai,jai->ji", u[:, 1:], u[:, 1:]) / 2
            top = log_joint.max(axis=0)
            total = np.exp(np.maximum(log_joint - top, least), out=w[:, part]).sum(
                axis=0
            )
            w[:, part] /= total
            value += float(n @ (top + np.log(total)))
            u *= np.sqrt(w[:, part] * n, dtype=u.dtype)[:, None]
            moments += u @ u.mT
        N = moments[:, 0, 0].copy()
        moments /= N[:, None, None]
        # Each variance gains its own rounding error, so that none is ever 0.
        error, a = np.abs(inverse) @ self.table.rounding, np.arange(1, d + 1)
        moments[:, a, a] += jitter * (1 + moments[:, a, a]) + 4 * error**2
        self._latest = _Sums(x, value, w, N / N.sum(), moments)
        return self._latest


class _WhitenedBound(Surrogate):
    """EM's surrogate, from the moments of the whitened residuals."""

    def __init__(self, problem: _StandardMixture, anchor: Array) -> None:
        self.problem, self.anchor = problem, anchor
        _, self.value, _, self.shares, self.moments = problem.sums(anchor)

    def __call__(self, x: Array) -> float:
        return EMBound(self.problem, self.anchor)(x)

    def optimize(self) -> Array:
        pi, mu, L = split(self.anchor)
        # Below its first row, this factor holds the mean of u and a factor of its covariance.
        C = np.linalg.cholesky(self.moments)[:, 1:]
        if self.problem.least_gain:
            # The step raises Q by the mean divergence of the new model from the old one.
            logs = np.log(C.diagonal(1, 1, 2)).sum(axis=1) - np.log(self.shares / pi)
            gains = (np.sum(C**2, axis=(1, 2)) - mu.shape[1]) / 2 - logs
            if self.shares @ gains < self.problem.least_gain:
                return self.anchor
        moved = L @ C
        x = join(self.shares, mu + moved[:, :, 0], moved[:, :, 1:])
        return self.problem.repair(x)
