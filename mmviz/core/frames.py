"""What a pandas table knows beyond its numbers: names, row labels and column types.

pandas is never imported. Its objects are recognized by their attributes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def column_name(table: Any, j: int) -> str:
    """Name column j as its owner would: by its label if it has one, else by position."""
    return repr(list(table.columns)[j]) if hasattr(table, "columns") else str(j)


def require_aligned(**arguments: Any) -> None:
    """Refuse pandas objects whose rows would be paired with rows of other labels."""
    indexes = [
        (name, given.index) for name, given in arguments.items() if _is_pandas(given)
    ]
    for name, index in indexes[1:]:
        first, wanted = indexes[0]
        if not index.equals(wanted):
            raise ValueError(
                f"{first} and {name} have different pandas indexes, so their rows may "
                f"describe different cases. To match the rows by label, pass "
                f"{name}.loc[{first}.index]. To match them by position, pass "
                f"{name}.to_numpy()."
            )


def require_same_order(table: Any, name: str) -> None:
    """Refuse a square table whose columns are its rows' labels in another order."""
    if _is_pandas(table) and hasattr(table, "columns"):
        rows, columns = list(table.index), list(table.columns)
        if rows != columns and set(rows) == set(columns):
            raise ValueError(
                f"{name} lists its rows and its columns in different orders. "
                f"Pass {name}[{name}.index]."
            )


def refuse_categories(table: Any, name: str) -> None:
    """Refuse a ``category`` column, whose labels are not quantities even if they are numbers.

    The labels 0 and 1 are allowed, because such a column is its own indicator.
    """
    for j, dtype in enumerate(_dtypes(table)):
        if set(getattr(dtype, "categories", ())) <= {0, 1}:
            continue
        if hasattr(table, "columns"):
            column = column_name(table, j)
            raise TypeError(
                f"{name} has the categorical column {column}. To give each category its "
                f"own column of 0s and 1s, pass pandas.get_dummies({name}, "
                f"columns=[{column}], drop_first=True). If its labels are quantities, "
                f"pass {name}.astype({{{column}: float}})."
            )
        raise TypeError(
            f"{name} is categorical. To mark one category with 1 and the others with 0, "
            f"pass {name} == {dtype.categories.tolist()[-1]!r}. If its labels are "
            f"quantities, pass {name}.astype(float)."
        )


def precision(table: Any) -> NDArray[np.float64]:
    """Return the relative rounding error of the type in which each column was stored.

    For an array there is one number, which applies to all columns.
    """
    types = [getattr(dtype, "numpy_dtype", dtype) for dtype in _dtypes(table)]
    if isinstance(table, list | tuple):  # its rows may be single-precision arrays
        types = [np.asarray(table[:1]).dtype]
    errors = [
        np.finfo(
            dtype if isinstance(dtype, np.dtype) and dtype.kind == "f" else float
        ).eps
        for dtype in types
    ]
    return np.maximum(errors or [0.0], np.finfo(float).eps, dtype=float)


def _is_pandas(given: Any) -> bool:
    return hasattr(getattr(given, "index", None), "equals")


def _dtypes(table: Any) -> list[Any]:
    if hasattr(table, "dtype"):
        return [table.dtype]
    return list(getattr(table, "dtypes", ()))
