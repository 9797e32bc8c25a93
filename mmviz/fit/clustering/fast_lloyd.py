"""Lloyd's step for large data. It gives the iterates of `KMeans`, in less time and memory."""

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.fit.clustering.margins import assign
from mmviz.numerics.means import observed_mean
from mmviz.numerics.points import ALL, Labels, Points, Rows
from mmviz.problems.families.fixed_labels import FixedLabels
from mmviz.problems.lloyd import KMeans

SMALL = (
    20_000  # below this many row-centre pairs, keeping bounds costs more than it saves
)
CANCELLED = 1e-3  # a sum this small beside its terms has lost three digits


class FastKMeans(KMeans):
    """`KMeans`, with each surrogate built from the one before."""

    _latest: "_Clusters | None" = None

    def objective(self, x: Array) -> float:
        """Add up the distances to the nearest centres, a block of rows at a time."""
        return self.points.loss(x, self.points.nearest(x))

    def surrogate(self, anchor: Array) -> FixedLabels:
        """Assign each row to its nearest centre, and hold it there."""
        if (
            self.loss == "l1"
        ):  # the medians take most of the time, so bounds gain little
            return FixedLabels(self.points, anchor, self.points.nearest(anchor))
        if self._latest is None or self._latest.key != anchor.tobytes():
            self._latest = _Clusters(self.points, anchor, self._latest)
        return self._latest

    def as_start(self, start: ArrayLike) -> Array:
        """Accept k centres."""
        self._latest = None  # so that rounding errors do not depend on an earlier run
        return super().as_start(start)


class _Clusters(FixedLabels):
    """`FixedLabels` for squared distances, computed from a few totals for each cluster.

    Given the clusters of any `previous` centres, a row whose centre was the nearest by a wide
    margin is not measured again (Hamerly, 2010), and only rows that move change the totals.
    """

    totals: Array  # the sum of points.terms over each cluster
    margins: Array  # lower bounds on how far each row is from changing its centre
    largest: Array  # the largest sum of squares that each running total has held

    def __init__(
        self, points: Points, anchor: Array, previous: "_Clusters | None"
    ) -> None:
        self.points, self.anchor, self.key = points, anchor.copy(), anchor.tobytes()
        if len(points) * len(anchor) < SMALL:
            self.labels = points.nearest(anchor)
            self._add_up()
        elif previous is None:
            self.labels, self.margins = assign(points, anchor)
            self._add_up()
        else:
            self._update_labels(previous)
            self._update_totals(previous)

        # The loss is linear in the terms, so the totals give it without another pass.
        self.value = float(np.vdot(self.totals, points.coefficients(anchor)))
        if not self.value > CANCELLED * self.totals[:, -1].sum():
            self.value = points.loss(anchor, self.labels)

    def optimize(self) -> Array:
        """Move each centre to the mean of its cluster's observed values."""
        points, d = self.points, self.anchor.shape[1]
        sums, counts = self.totals[:, :d], self.totals[:, d:-1]
        seen = counts > 0.5  # weights are at least 1, so less is rounding error
        offsets = sums / np.where(seen, counts, np.inf)
        mu = np.where(seen, points.origin + offsets, self.anchor)

        # A cluster that is very narrow beside its distance from the origin needs its rows.
        squares = self.totals[:, -1]
        narrow = np.vecdot(sums, offsets) > (1 - CANCELLED**2) * squares
        for k in np.flatnonzero(narrow):
            rows = np.flatnonzero(self.labels == k)
            mu[k] = observed_mean(points.y[rows], points.weights[rows], self.anchor[k])
        return mu if seen.all() else self._relocate_empty(mu)

    def _update_labels(self, previous: "_Clusters") -> None:
        # By the triangle inequality, a margin shrinks by at most the move of the row's own
        # centre plus the longest move of any centre.
        points = self.points
        moves = np.sqrt(points.lengths(self.anchor - previous.anchor))
        self.margins = previous.margins - (moves + moves.max()).take(previous.labels)
        unsure = np.flatnonzero(~(self.margins > 0))
        if len(unsure) > 0.8 * len(points):  # picking rows out has a cost too
            self.labels, self.margins = assign(points, self.anchor)
        else:
            self.labels = previous.labels.copy()
            found = assign(points, self.anchor, unsure)
            self.labels[unsure], self.margins[unsure] = found

    def _update_totals(self, previous: "_Clusters") -> None:
        moved = np.flatnonzero(self.labels != previous.labels)
        terms = self.points.terms.take(moved, 0)
        gained = previous.totals + self._sums(terms, self.labels[moved], moved)
        self.totals = gained - self._sums(terms, previous.labels[moved], moved)
        self.largest = np.maximum(previous.largest, gained[:, -1])
        # A remote row that leaves a cluster would leave its rounding error behind.
        if (self.totals[:, -1] < CANCELLED * self.largest).any():
            self._add_up()

    def _add_up(self) -> None:
        self.totals = self._sums(self.points.terms, self.labels)
        self.largest = self.totals[:, -1]

    def _sums(self, values: Array, labels: Labels, rows: Rows = ALL) -> Array:
        """Add up weighted values by cluster."""
        k, m, weights = len(self.anchor), len(labels), self.points.weights[rows]
        if k * m < SMALL:
            members = np.zeros((k, m))
            members[labels, np.arange(m)] = weights
            return members @ values
        from scipy.sparse import csc_array

        return np.asarray(
            csc_array((weights, labels, np.arange(m + 1)), (k, m)) @ values
        )
