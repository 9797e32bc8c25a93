"""What a clustering returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.problem import Array
from mmviz.core.trace import Trace
from mmviz.fit.columns import Columns
from mmviz.numerics.points import Labels
from mmviz.problems.lloyd import LOSSES, KMeans


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ClusterTrace(Trace):
    """A run whose `x` is the k by d array of centres.

    Attributes
    ----------
    labels : ndarray of int
        The nearest centre to each row of the data, or -1 for a row with no observed cell.
    loss : {"l2", "l1"}
        Whether a distance adds up squared or absolute differences.
    """

    labels: Labels
    loss: str
    columns: Columns

    @property
    def centres(self) -> Array:
        """The centres, one to a row. This is another name for `x`."""
        return self.x

    def predict(self, data: ArrayLike) -> Labels:
        """Label new rows with their nearest centre, under the loss of the fit.

        Parameters
        ----------
        data : array_like
            One row a point. NaN marks a missing cell, which the distance skips. Columns are
            matched by name if this table and the fitted one both have names.

        Returns
        -------
        ndarray of int
            One label for each row, or -1 for a row with no observed cell.
        """
        rows = self.columns.read(data, "data", missing=True)
        # With the centres among the points, no column is wholly missing.
        points = LOSSES[self.loss](np.vstack([self.x, rows]), missing=True)
        return points.labels_of_data(points.nearest(self.x))[len(self.x) :]


def clustering(trace: Trace, problem: KMeans, data: ArrayLike) -> ClusterTrace:
    """Add to a run on `data` the labels of its rows, and what `predict` needs."""
    return ClusterTrace.of(
        trace,
        labels=problem.points.labels_of_data(problem.surrogate(trace.x).labels),
        loss=problem.loss,
        columns=Columns.of(data, trace.x.shape[1]),
    )
