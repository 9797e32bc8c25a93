"""Read a box, given as its two corners or as one range for each variable."""

from typing import Any

import numpy as np

from mmviz.core.inputs import as_array
from mmviz.core.problem import Array


def read_box(
    box: Any, name: str, *, infinite: bool = False, fixed: bool = False
) -> tuple[Array, Array]:
    """Return the low and the high corner of a box, in one shape.

    Parameters
    ----------
    box : (low, high) or sequence of ranges
        Two corners, each a number or an array like x; or one pair (low, high) for each
        variable, as in SciPy. Two pairs can be either. They are read in the way that
        gives each variable a range of positive length, and refused if both ways do.
        Two NumPy arrays are always corners.
    name : str
        The argument's name, for error messages.
    infinite : bool
        Whether an end may be open, written as an infinity or as None.
    fixed : bool
        Whether some variables, but not all, may have equal ends.
    """
    try:
        items = [] if isinstance(box, str | dict | set) else list(box)
    except TypeError:
        items = []
    if _are_ranges(box, items, name):
        items = [
            [-np.inf if low is None else low for low, _ in items],
            [np.inf if high is None else high for _, high in items],
        ]
    if len(items) != 2:
        raise ValueError(
            f"{name} must be one pair (low, high), each a number or an array like x, or "
            "a list with one range (low, high) for each variable"
        )
    first, second = (
        as_array(
            default if end is None else end,
            f"the {word} end of {name}",
            infinite=infinite,
        )
        for end, word, default in zip(
            items, ("low", "high"), (-np.inf, np.inf), strict=True
        )
    )
    try:
        low, high = map(np.array, np.broadcast_arrays(first, second))
    except ValueError:
        raise ValueError(
            f"the ends of {name} have shapes {first.shape} and {second.shape}, which do "
            "not fit each other"
        ) from None
    wrong = low > high if fixed and np.any(low != high) else low >= high
    if wrong.any():
        index = tuple(np.argwhere(wrong)[0])
        variable = f"x[{', '.join(map(str, index))}]" if index else "x"
        raise ValueError(
            f"{name} must have low < high, but {variable} would run from "
            f"{low[index]:g} to {high[index]:g}"
        )
    return low, high


def _are_ranges(box: Any, items: list[Any], name: str) -> bool:
    """Say whether the items are one range for each variable, rather than two corners."""
    if not items or not all(map(_is_pair, items)):
        return False
    if len(items) != 2 or any(end is None for item in items for end in item):
        return True
    if not isinstance(box, np.ndarray) and all(hasattr(x, "shape") for x in items):
        return False
    (a, b), (c, d) = as_array(items, name, infinite=True).tolist()
    ranges, corners = a < b and c < d, a < c and b < d
    if ranges and corners and b != c:  # if b == c, the two readings agree
        raise ValueError(
            f"{name} can be read in two ways. Give its low corner and its high corner as "
            f"two NumPy arrays.\n{_spelling(name, a, b, c, d)}\n"
            f"{_spelling(name, a, c, b, d)}"
        )
    return bool(ranges)


def _is_pair(item: Any) -> bool:
    try:
        return bool(np.shape(item) == (2,))
    except ValueError:  # its rows have unequal lengths
        return False


def _spelling(name: str, *ends: float) -> str:
    a, b, c, d = (repr(end).removesuffix(".0").replace("inf", "np.inf") for end in ends)
    return (
        f"For x[0] from {a} to {b} and x[1] from {c} to {d}, pass "
        f"{name}=(np.array([{a}, {c}]), np.array([{b}, {d}]))."
    )
