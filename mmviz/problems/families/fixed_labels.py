"""Bound a distance to the nearest centre by the distance to the one that is nearest now."""

import numpy as np

from mmviz.core.problem import Array, Surrogate
from mmviz.fit.clustering.partition import Partition


class FixedLabels(Surrogate):
    """The loss over observed cells if no row may change its cluster.

    Parameters
    ----------
    clusters : Partition
        The clusters at the anchor.
    """

    def __init__(self, clusters: Partition) -> None:
        self.clusters = clusters
        self.points, self.labels = clusters.points, clusters.labels
        self.anchor, self.value = clusters.centres.copy(), clusters.loss

    def __call__(self, x: Array) -> float:
        """Add up the distance from each row to its own centre."""
        return self.points.loss(x, self.labels)

    def optimize(self) -> Array:
        """Move each centre to the mean, or the median, of its observed values."""
        squares = self.points.power == 2
        centres = self.clusters.means() if squares else self.clusters.medians()
        return self._revive(centres) if self.clusters.empty.size else centres

    def _revive(self, centres: Array) -> Array:
        """Put each centre that has no row on the worst-fitted row: g does not depend on it."""
        misfits = self.points.misfits(centres, self.labels)
        for k in self.clusters.empty:
            worst = misfits.argmax(axis=0, keepdims=True)
            centres[k] = self.points.filled(centres[self.labels[worst]], worst)[0]
            misfits = np.minimum(misfits, self.points.distances(centres[[k]])[:, 0])
        return centres


class FilledIn(FixedLabels):
    """The same loss, with each missing cell filled in from its row's centre at the anchor."""

    def filled(self) -> Array:
        """Return the completed data."""
        return self.points.filled(self.anchor[self.labels])

    def __call__(self, x: Array) -> float:
        """Add up the distance from each completed row to its own centre."""
        r = self.filled() - x[self.labels]
        return float(np.sum(np.abs(r) ** self.points.power))

    def optimize(self) -> Array:
        """Move each centre to the mean, or the median, of its completed rows."""
        average = np.mean if self.points.power == 2 else np.median
        filled, centres = self.filled(), self.anchor.copy()
        for k in np.unique(self.labels):
            centres[k] = average(filled[self.labels == k], axis=0)
        return centres
