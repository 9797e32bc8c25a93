"""The likelihood of a Gaussian mixture with full covariances, and its E and M steps."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_array, as_count, as_frequencies, as_matrix
from mmviz.core.problem import Array
from mmviz.core.rounding import EPS
from mmviz.problems.families.expectation import (
    EMProblem,
    emptied,
    memberships,
)

MAX_PARAMETERS = 1_000_000
BLOCK = 100_000  # numbers worked on at a time: they stay in the processor's cache
SHRINK = 1e-13  # the most that one step can shrink a variance, so that none is ever 0

Statistics = tuple[Array, Array, Array]  # moments, their frames, and the inverses


class GaussianMixture(EMProblem[Statistics]):
    """The log-likelihood of k normal components, each with its own covariance.

    A component draws y = mu + L u, where u is standard normal and L is lower triangular,
    so that its covariance is L L'. Its *frame* is the matrix ``[[1, 0], [mu, L]]``, which
    takes (1, u) to (1, y). Row j of the point x holds the lower triangle of frame j, with
    the component's weight in place of the 1. Use `pack` and `unpack` to convert. With one
    variable, a row is (weight, mean, standard deviation).

    Nothing bounds the variances away from 0. A collapse ends a run as ``degenerate``.

    Parameters
    ----------
    data : array_like, shape (m, d)
        One row a case. A sequence is one column.
    k : int
        The number of components. They may have up to a million parameters in all.
    counts : array_like, optional
        How many cases each row stands for. By default, one.

    Attributes
    ----------
    resolution : ndarray
        The rounding error in each column. A component within a thousand times this of
        a point, a line or a plane has collapsed.
    """

    def __init__(
        self, data: ArrayLike, k: int, counts: ArrayLike | None = None
    ) -> None:
        self.data = as_matrix(data, "data")
        m, d = self.data.shape
        self.k = as_count(k, "k", high=m)
        if self.k * (d + 1) * (d + 2) // 2 > MAX_PARAMETERS:
            raise ValueError(
                f"k = {k} with {d} columns needs over {MAX_PARAMETERS:,} parameters"
            )
        self.counts = (
            np.ones(m) if counts is None else as_frequencies(counts, "counts", m)
        )
        self.lower, self.ridge = np.tri(d + 1, dtype=bool), np.eye(d + 1)
        self.ridge[0, 0] = 0  # the 1 in (1, u) is exact
        self.diagonal = np.cumsum(np.arange(1, d + 2)) - 1  # its places in a row of x
        columns = np.ones((d + 1, m))
        columns[1:] = self.data.T
        self.resolution = EPS * np.abs(columns[1:]).max(axis=1)
        width = max(BLOCK // (self.k * (d + 1)), 256)
        parts = [slice(i, i + width) for i in range(0, m, width)]
        self.blocks = [(columns[:, part], self.counts[part]) for part in parts]

    def e_step(self, x: Array) -> tuple[float, Statistics]:
        """Share out each case, and sum w (1, u)(1, u)' in each component's own frame."""
        weights, frames = self.frames(x)
        inverses, peaks = _invert(frames), _log_peaks(weights, frames)
        value, moments = 0.0, np.zeros_like(frames)
        for y, n in self.blocks:
            u = inverses @ y
            log_density, w = memberships(_log_joint(peaks, u))
            value += float(n @ log_density)
            moments += ((n * w)[:, None] * u) @ u.mT
        return value, (moments, frames, inverses)

    def m_step(self, statistics: Statistics) -> Array:
        """Return each component's share, weighted mean and weighted covariance."""
        moments, frames, inverses = statistics
        sizes = moments[:, 0, 0]
        averages = moments / sizes[:, None, None]
        # Add rounding error's own variance, so that a collapse stops short of 0 / 0.
        blur = self._blur(inverses)[:, :, None]
        averages += (SHRINK * (1 + averages) + 4 * blur**2) * self.ridge
        # The Cholesky factor of these averages is the frame of u: its mean, and a
        # factor of its covariance. The old frame carries that back to y.
        return self.point(sizes / sizes.sum(), frames @ np.linalg.cholesky(averages))

    def complete(self, x: Array, statistics: Statistics) -> float:
        """Evaluate Q, by moving the moments into the frames of x."""
        (moments, old, _), (weights, new) = statistics, self.frames(x)
        change = (_invert(new) @ old)[:, 1:]
        squares = np.sum((change @ moments) * change)
        return float(moments[:, 0, 0] @ _log_peaks(weights, new) - squares / 2)

    def memberships(self, x: Array) -> Array:
        """Return the probability of each component (columns) given each case (rows)."""
        weights, frames = self.frames(x)
        inverses, peaks = _invert(frames), _log_peaks(weights, frames)
        shares = [
            memberships(_log_joint(peaks, inverses @ y))[1] for y, _ in self.blocks
        ]
        return np.hstack(shares).T

    def frames(self, x: Array) -> tuple[Array, Array]:
        """Split x into the weights, scaled to sum to 1, and the frames."""
        frames = np.zeros((self.k, *self.lower.shape))
        frames[:, self.lower] = x
        frames[:, 0, 0] = 1
        return x[:, 0] / x[:, 0].sum(), frames

    def point(self, weights: Array, frames: Array) -> Array:
        """Join weights and frames into x."""
        x = frames[:, self.lower]
        x[:, 0] = weights
        return x

    def unpack(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the weights (k), means (k, d) and covariances (k, d, d) in x."""
        weights, frames = self.frames(x)
        factors = frames[:, 1:, 1:]
        return weights, frames[:, 1:, 0], factors @ factors.mT

    def pack(
        self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike
    ) -> Array:
        """Build x from k weights, k means and k covariances (variances, if d = 1)."""
        k, d = self.k, self.data.shape[1]
        shares = _shaped(weights, "weights", (k,))
        sigma = _shaped(covariances, "covariances", (k, d, d))
        if shares.min() <= 0:
            raise ValueError("weights must be positive")
        frames = np.zeros((k, d + 1, d + 1))
        frames[:, 1:, 0] = _shaped(means, "means", (k, d))
        try:
            frames[:, 1:, 1:] = np.linalg.cholesky(sigma)
        except np.linalg.LinAlgError:
            raise ValueError("covariances must be positive definite") from None
        sd = np.linalg.norm(frames[:, 1:, 1:], axis=2, keepdims=True)
        if np.any(np.abs(sigma - sigma.mT) > 1e-6 * sd * sd.mT):
            raise ValueError("covariances must be symmetric")
        return self.point(shares / shares.sum(), frames)

    def contains(self, x: Array) -> bool:
        """Say whether the weights, and the diagonal of each L, are positive."""
        return bool(x[:, self.diagonal].min() > 0)

    def degeneracy(self, x: Array) -> str | None:
        """Notice a component that is empty, or as thin as rounding error."""
        weights, frames = self.frames(x)
        blur = self._blur(_invert(frames)).max(axis=1)
        if blur.max() < 1e-3:
            return emptied(weights)
        j = blur.argmax()
        size = round(weights[j] * self.counts.sum())
        remedy = "Use fewer components or another start, and look for outliers and tied values."
        if size == 1:
            row = self.memberships(x)[:, j].argmax()
            remedy = (
                f"If row {row} is an outlier, leave it out; or use fewer components."
            )
        return (
            f"component {j} has collapsed onto {size} of the cases, where the likelihood "
            f"has no upper bound. {remedy}"
        )

    def as_start(self, start: ArrayLike) -> Array:
        """Accept a point such as `pack` returns."""
        return super().as_start(_shaped(start, "start", (self.k, self.lower.sum())))

    def _blur(self, inverses: Array) -> Array:
        """Carry the rounding error of y into each component's (1, u)."""
        return np.asarray(np.abs(inverses[:, :, 1:]) @ self.resolution)


def _log_peaks(weights: Array, frames: Array) -> Array:
    """Return the log of each weighted density at its own mean."""
    diagonals = frames.diagonal(axis1=1, axis2=2)[:, 1:]
    return np.asarray(np.log(weights) - np.log(np.sqrt(2 * np.pi) * diagonals).sum(1))


def _log_joint(peaks: Array, u: Array) -> Array:
    """Return log p(y_i, z_i = j), given (1, u) for each component j and case i."""
    return np.asarray(peaks[:, None] - np.einsum("jai,jai->ji", u[:, 1:], u[:, 1:]) / 2)


def _invert(frames: Array) -> Array:
    """Invert by substitution: an upper triangle gives LAPACK no rows to swap."""
    return np.ascontiguousarray(np.linalg.inv(frames.mT).mT, dtype=float)


def _shaped(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Array:
    """Check a shape, in which axes of length 1 may be left out."""
    array = as_array(values, name)
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise ValueError(
            f"{name} must have shape {tuple(map(int, shape))}, not {array.shape}"
        )
    return array.reshape(shape)
