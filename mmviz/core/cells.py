"""Read the cells of any container as floats, and say how to mend one that is no number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmviz.core.frames import column_name, refuse_categories


def read_cells(values: Any, name: str, cases: bool) -> NDArray[np.float64]:
    """Convert to floats, with NaN in each missing cell. See `as_array` for the arguments."""
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    refuse_categories(values, name)
    try:
        if isinstance(values, list | tuple) and any(
            issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values))
        ):
            values = np.ma.stack(values)  # np.asarray would drop the rows' masks
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal length") from None
    if array.dtype.kind in "cmM":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype.kind not in "fiub":
        array = _cell_by_cell(values, name, cases)
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    return np.asarray(array, dtype=float, order="C")


def place(values: Any, index: tuple[int, ...]) -> str:
    """Say where a cell stands, in words that can follow its value in a message."""
    match index:
        case ():
            return ""
        case (i,):
            return f" in row {i}"
        case (i, j):
            return f" in row {i}, column {column_name(values, j)}"
    return f" at index {tuple(map(int, index))}"


def gap_remedy(values: Any, name: str) -> str:
    """Say how to leave out the incomplete cases."""
    if hasattr(values, "dropna"):
        return (
            "To leave out the incomplete cases, call table = table.dropna() first, and "
            "take every argument from that table."
        )
    complete = f"~np.isnan({name})" + ".any(axis=1)" * (np.ndim(values) == 2)
    return f"To leave out the incomplete cases, keep the rows {complete} of every argument."


def _text_remedy(values: Any, name: str, text: str | bytes, ndim: int) -> str:
    """Say how to turn text into numbers."""
    try:
        float(text)
    except ValueError:
        if ndim < 2:
            return (
                f"To mark that value with 1 and the others with 0, pass "
                f"np.asarray({name}) == {text!r}."
            )
        table = name if hasattr(values, "columns") else f"pandas.DataFrame({name})"
        return (
            "Leave that column out, or give each of its categories a column of 0s and "
            f"1s by passing pandas.get_dummies({table}, drop_first=True)."
        )
    return (
        "That number is stored as text. Convert its column with pandas.to_numeric(column, "
        'errors="coerce"), which marks any other text as missing.'
    )


def _cell_by_cell(values: Any, name: str, cases: bool) -> NDArray[np.float64]:
    """Read mixed cells, such as those of a frame with nullable columns."""
    cells = np.array(values, dtype=object)
    if hasattr(values, "isna"):
        cells[np.asarray(values.isna())] = None
    array = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells):
        gap = cell is None or type(cell).__name__ == "NAType"  # pandas is not imported
        text = isinstance(cell, str | bytes)
        try:
            if text:
                raise TypeError  # though float() would read "1"
            array[index] = np.nan if gap else float(cell)
        except (TypeError, OverflowError):
            fault = (
                f"{name} must hold numbers, but has {cell!r:.60}{place(values, index)}"
            )
            if text and cases:
                fault += f". {_text_remedy(values, name, cell, cells.ndim)}"
            raise TypeError(fault) from None
    return array
