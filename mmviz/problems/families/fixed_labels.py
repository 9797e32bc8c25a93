"""Bound a distance to the nearest centre by the distance to the one that is nearest now."""

import numpy as np

from mmviz.core.problem import Array, Surrogate
from mmviz.numerics.means import observed_mean, observed_median
from mmviz.numerics.points import Labels, Points


class FixedLabels(Surrogate):
    """Lloyd's surrogate g(mu | anchor) = sum_k sum_(i in C_k) d_ik(mu).

    `KMeans.surrogate` builds it.

    Attributes
    ----------
    labels : ndarray of int
        The nearest centre to each row at the anchor. The cluster C_k has the label k.
    """

    def __init__(self, points: Points, anchor: Array, labels: Labels) -> None:
        self.points, self.anchor, self.labels = points, anchor, labels
        self.value = points.loss(anchor, labels)

    def __call__(self, x: Array) -> float:
        """Add up the distance from each row to its own centre among the centres x."""
        r = self.points.residuals(
            x[self.labels]
        )  # y_ij - mu_kj, or 0 in a missing cell
        return float(self.points.weights @ np.sum(abs(r) ** self.points.power, axis=1))

    def optimize(self) -> Array:
        """Move each centre to the mean, or the median, of its cluster's observed values."""
        y, weights, mu = self.points.y, self.points.weights, self.anchor.copy()
        average = observed_mean if self.points.power == 2 else observed_median
        for k in np.unique(self.labels):
            C_k = self.labels == k
            mu[k] = average(y[C_k], weights[C_k], default=mu[k])
        return self._relocate_empty(mu)

    def _relocate_empty(self, mu: Array) -> Array:
        """Put each centre that has no row on the worst-fitted row: g does not depend on it."""
        sizes = np.bincount(self.labels, minlength=len(mu))
        if sizes.all():
            return mu
        misfits = self.points.misfits(mu, self.labels)
        for k in np.flatnonzero(sizes == 0):
            worst = misfits.argmax(axis=0, keepdims=True)
            mu[k] = self.points.filled(mu[self.labels[worst]], worst)[0]
            misfits = np.minimum(misfits, self.points.distances(mu[[k]])[:, 0])
        return mu


class FilledIn(FixedLabels):
    """k-POD's surrogate: the same sum, with each missing cell filled in from its centre.

    `KPOD.surrogate` builds it.
    """

    def filled(self) -> Array:
        """Return the data, with each missing cell taken from its row's centre at the anchor."""
        y = self.points.y
        return np.where(np.isnan(y), self.anchor[self.labels], y)

    def __call__(self, x: Array) -> float:
        """Add up the distance from each completed row to its own centre."""
        r = self.filled() - x[self.labels]
        return float(np.sum(abs(r) ** self.points.power))

    def optimize(self) -> Array:
        """Move each centre to the mean, or the median, of its completed rows."""
        average = np.mean if self.points.power == 2 else np.median
        y_filled, mu = self.filled(), self.anchor.copy()
        for k in np.unique(self.labels):
            mu[k] = average(y_filled[self.labels == k], axis=0)
        return mu
