"""Remember the columns of the fitted data, so that new rows are read in the same way."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mmviz.core.inputs import as_matrix
from mmviz.core.problem import Array


@dataclass(frozen=True)
class Columns:
    """How many columns the data had, and their names if they had any."""

    count: int
    names: list[Any] | None

    @classmethod
    def of(cls, table: Any, count: int) -> Self:
        """Note the names of a table that is known to have `count` columns."""
        return cls(count, list(table.columns) if hasattr(table, "columns") else None)

    def labels(self) -> list[str]:
        """Name each column for display: x0, x1 and so on, if the data gave no names."""
        return [
            str(name) for name in self.names or (f"x{j}" for j in range(self.count))
        ]

    def read(self, table: Any, name: str, *, missing: bool = False) -> Array:
        """Convert new rows, matching their columns by name if both tables have names.

        A sequence is one row, unless the data had only one column.
        """
        if self.count > 1 and hasattr(table, "to_frame"):  # one row of a pandas table
            table = table.to_frame().T
        given = list(getattr(table, "columns", ()))
        if self.names and given and given != self.names:
            if absent := [column for column in self.names if column not in given]:
                raise ValueError(
                    f"{name} lacks the column {absent[0]!r}, which the fit used. To match "
                    f"the columns by position instead, pass {name}.to_numpy()."
                )
            table = table[self.names]
        rows = as_matrix(table, name, missing=missing, cases=True)
        if len(rows) == self.count and np.ndim(table) == 1:
            rows = rows.T
        if rows.shape[1] != self.count:
            raise ValueError(
                f"{name} must have {self.count} columns, as the fitted data had, "
                f"but has {rows.shape[1]}"
            )
        return rows
