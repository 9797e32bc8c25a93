"""What the linear models share: a level taken out of y, and the form of the result."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from mmviz.core.inputs import as_vector, require_moderate
from mmviz.core.problem import Array
from mmviz.core.table import Table
from mmviz.core.trace import Trace
from mmviz.fit.columns import Columns
from mmviz.numerics.design import Design
from mmviz.numerics.medians import sampled_median


def centred(design: Design, y: ArrayLike) -> tuple[Array, float]:
    """Check responses, and split off a level for the intercept, so that it costs no digits."""
    y = as_vector(y, "y", len(design.X), cases=True)
    require_moderate(y, "y")
    level = float(sampled_median(y)) if design.intercept else 0.0
    return y - level, level


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RegressionTrace(Trace):
    """A fitted linear model, whose iterates are its coefficients."""

    _columns: Columns

    @property
    def coefficients(self) -> Array:
        """The same as `x`: the intercept if there is one, then one for each column of X."""
        return self.x

    @property
    def names(self) -> list[str]:
        """The name of each coefficient."""
        return ["intercept"] * self._has_intercept + self._columns.labels()

    def predict(self, X: ArrayLike) -> Array:
        """Return the fitted value of each new row. Named columns are matched by name."""
        rows, first = self._columns.read(X, "X"), self._has_intercept
        fitted: Array = rows @ self.x[first:] + self.x[:first].sum()
        return fitted

    def summary(self) -> Table:
        """Tabulate the coefficients under their names."""
        columns = self._estimates()
        cells = [[f"{v:.6g}" for v in column] for column in columns.values()]
        return Table(["term", *columns], zip(self.names, *cells, strict=True))

    @property
    def _has_intercept(self) -> int:
        return len(self.x) - self._columns.count

    def _estimates(self) -> dict[str, Array]:
        """Return the columns of the summary."""
        return {"coefficient": self.x}
