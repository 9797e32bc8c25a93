"""Each row with its nearest centre, kept up to date cheaply while the centres move."""

import numpy as np

from mmviz.core.problem import Array
from mmviz.fit.clustering.margins import assign
from mmviz.numerics.points import ALL, Labels, Points, Rows

SMALL = 20_000  # below this many row-centre pairs, bookkeeping costs more than it saves
TIGHT = 1e-3  # a loss this small beside the terms that it is made of has lost digits


class Partition:
    """The clusters that some centres define, with their loss, means and medians.

    Parameters
    ----------
    points : Points
        The rows.
    centres : ndarray
        One row a centre.
    previous : Partition, optional
        The partition of the same rows by any other k centres. It only saves work: a row
        whose centre led by a wide margin is not measured again (Hamerly, 2010), and only
        rows that change cluster change the totals.

    Attributes
    ----------
    labels : ndarray of int
        The nearest centre to each row.
    totals : ndarray
        The sum of ``points.terms`` over each cluster.
    loss : float
        The sum of the distances to the nearest centres.
    """

    labels: Labels
    totals: Array
    margins: Array  # lower bounds on how far each row is from changing its centre

    def __init__(
        self, points: Points, centres: Array, previous: "Partition | None" = None
    ) -> None:
        self.points, self.centres = points, centres.copy()
        if len(points) * len(centres) < SMALL:
            self.labels = points.nearest(centres)
            self.totals = self._sums(points.terms, self.labels)
        elif previous is None:
            self.labels, self.margins = assign(points, centres)
            self.totals = self._sums(points.terms, self.labels)
        else:
            self._follow(previous)

        # The loss is linear in the terms, so the totals give it without another pass.
        self.loss = float(np.vdot(self.totals, points.coefficients(centres)))
        self.tight = not self.loss > TIGHT * self.totals[:, -1].sum()
        if self.tight or points.power != 2:
            self.loss = points.loss(centres, self.labels)

    @property
    def empty(self) -> Labels:
        """The clusters that have no row."""
        sizes = np.bincount(self.labels, minlength=len(self.centres))
        return np.equal(sizes, 0).nonzero()[0]

    def means(self) -> Array:
        """Return each cluster's mean of observed values, or the old value if there is none."""
        points, d = self.points, self.centres.shape[1]
        totals = self._sums(points.terms, self.labels) if self.tight else self.totals
        seen = totals[:, d:-1] > 0.5  # weights are at least 1, so less is rounding
        counts = np.where(seen, totals[:, d:-1], 1.0)
        means = np.where(seen, points.origin + totals[:, :d] / counts, self.centres)
        if self.tight:  # a second pass recovers the digits that the first one lost
            means += (
                self._sums(points.residuals(means[self.labels]), self.labels) / counts
            )
        return means

    def medians(self) -> Array:
        """Return each cluster's median of observed values, or the old value if there is none."""
        medians, columns = self.centres.copy(), np.arange(self.centres.shape[1])
        last = np.full(len(columns), np.inf)  # NaN would sort last too, but slowly
        for k in np.unique(self.labels):
            rows = np.flatnonzero(self.labels == k)
            y = self.points.filled(last, rows)
            order = np.argsort(y, axis=0)
            y = y[order, columns]
            mass = np.cumsum(self.points.weights[rows][order] * (y < last), axis=0)
            low = y[np.argmax(mass >= mass[-1] / 2, axis=0), columns]
            high = y[np.argmax(mass > mass[-1] / 2, axis=0), columns]
            medians[k] = np.where(mass[-1] > 0, (low + high) / 2, medians[k])
        return medians

    def _follow(self, previous: "Partition") -> None:
        """Find the labels and totals from those at other centres."""
        points, root = self.points, 1 / self.points.power

        # By the triangle inequality, a margin shrinks by at most the drift of the row's own
        # centre plus the greatest drift of any.
        drift = points.lengths(self.centres - previous.centres) ** root
        self.margins = previous.margins - (drift + drift.max()).take(previous.labels)
        unsure = np.flatnonzero(~(self.margins > 0))
        if len(unsure) > 0.8 * len(points):  # picking rows out has a cost too
            self.labels, self.margins = assign(points, self.centres)
        else:
            self.labels = previous.labels.copy()
            found = assign(points, self.centres, unsure)
            self.labels[unsure], self.margins[unsure] = found

        moved = np.flatnonzero(self.labels != previous.labels)
        terms = points.terms.take(moved, 0)
        self.totals = (
            previous.totals
            + self._sums(terms, self.labels[moved], moved)
            - self._sums(terms, previous.labels[moved], moved)
        )

    def _sums(self, values: Array, labels: Labels, rows: Rows = ALL) -> Array:
        """Add up weighted values by cluster."""
        k, m, weights = len(self.centres), len(labels), self.points.weights[rows]
        if k * m < SMALL:
            members = np.zeros((k, m))
            members[labels, np.arange(m)] = weights
            return members @ values
        from scipy.sparse import csc_array

        return np.asarray(
            csc_array((weights, labels, np.arange(m + 1)), (k, m)) @ values
        )
