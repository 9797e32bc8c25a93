"""Turn what users pass into clean floats, or refuse it and name the cause."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.cells import gap_remedy, place, read_cells
from mmviz.core.frames import require_same_order


def as_array(
    values: Any,
    name: str,
    *,
    missing: bool = False,
    infinite: bool = False,
    cases: bool = False,
) -> NDArray[np.float64]:
    """Convert an array-like of any shape to finite floats.

    Parameters
    ----------
    values : array_like
        Numbers, nested lists, an array, or a pandas object.
    name : str
        The argument's name, for error messages.
    missing : bool
        Whether missing cells (NaN, None, masked, ``pandas.NA``) are allowed.
    infinite : bool
        Whether infinite cells are allowed instead.
    cases : bool
        Whether each row is an observed case. A refusal then says how to clean the table.

    Returns
    -------
    ndarray
        It may share memory with `values`, so never write to it.
    """
    array = read_cells(values, name, cases)
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    if (allowed := np.isfinite(array)).all():
        return array
    allowed |= np.isnan(array) & missing | np.isinf(array) & infinite
    if allowed.all():
        return array
    index = tuple(np.argwhere(~allowed)[0])
    if np.isinf(array[index]):
        raise ValueError(f"{name} has an infinite value{place(values, index)}")
    raise ValueError(
        f"{name} has a missing value (NaN){place(values, index)}"
        + (f". {gap_remedy(values, name)}" if cases else "")
    )


def as_vector(
    values: Any,
    name: str,
    length: int | None = None,
    *,
    infinite: bool = False,
    cases: bool = False,
) -> NDArray[np.float64]:
    """Convert a sequence, or a table of one column, to a vector: by default a finite one."""
    array = as_array(values, name, infinite=infinite, cases=cases)
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        raise ValueError(
            f"{name} must be one column of numbers, but has shape {array.shape}"
        )
    if length is not None and array.size != length:
        raise ValueError(f"{name} has {array.size} values, but {length} are needed")
    return array.reshape(-1)


def as_matrix(
    values: Any, name: str, *, missing: bool = False, cases: bool = False
) -> NDArray[np.float64]:
    """Convert a table to a matrix with one row a case. A sequence becomes one column."""
    array = as_array(values, name, missing=missing, cases=cases)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be a table of rows, but has shape {array.shape}")
    return array.reshape(len(array), -1)


def as_symmetric(
    values: Any, name: str, max_rows: int, hint: str
) -> NDArray[np.float64]:
    """Convert a square table, and average away any asymmetry that rounding explains.

    `hint` tells the owner of a table that is not square what to pass instead.
    """
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) == 2 and min(shape) > max_rows:  # before any time goes on converting
        raise ValueError(f"{name} has {shape[0]:,} rows, but the limit is {max_rows:,}")
    require_same_order(values, name)
    A = as_matrix(values, name)
    if A.shape[0] != A.shape[1]:
        raise ValueError(
            f"{name} must be square, but has shape {np.shape(values)}; {hint}"
        )
    as_count(len(A), f"the number of rows of {name}", high=max_rows)
    require_moderate(A, name, 1e60)
    excess = A - A.T
    # Even rounding in single precision leaves less asymmetry than this.
    if excess.max() > 1e-5 * max(A.max(), -A.min()):
        i, j = divmod(int(excess.argmax()), len(A))
        raise ValueError(
            f"{name} must be symmetric, but has {A[i, j]:g}{place(values, (i, j))} and "
            f"{A[j, i]:g} in its mirror image. Average it with its transpose."
        )
    mean: NDArray[np.float64] = np.add(A, A.T, out=excess)
    mean /= 2
    return mean


def as_frequencies(
    values: Any, name: str, length: int | None = None, *, cases: bool = False
) -> NDArray[np.float64]:
    """Check how much each case counts. Fractions are allowed."""
    counts = as_vector(values, name, length, cases=cases)
    require_nonnegative(counts, name, values)
    require_moderate(counts, name)
    if not counts.any():
        raise ValueError(f"{name} is all zero")
    return counts


def as_count(value: Any, name: str, low: int = 1, high: int | None = None) -> int:
    """Check a whole number in the closed range from `low` to `high`."""
    whole = isinstance(value, Integral) or (
        isinstance(value, float | np.floating) and value.is_integer()
    )
    if isinstance(value, bool) or not whole:
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < low or (high is not None and value > high):
        allowed = f"at least {low}" if high is None else f"between {low} and {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def as_number(value: Any, name: str) -> float:
    """Check a real number, which may be infinite."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


def as_positive(value: Any, name: str) -> float:
    """Check a finite number above zero."""
    if not 0 < as_number(value, name) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return float(value)


def require_nonnegative(
    array: NDArray[np.float64], name: str, given: Any, slack: float = 0.0
) -> None:
    """Refuse an entry below ``-slack``, and say where it stands in the table as `given`."""
    if array.min() < -slack:
        index = tuple(np.argwhere(array < -slack)[0])
        raise ValueError(
            f"{name} has the negative value {array[index]:g}{place(given, index)}"
        )


def require_moderate(values: ArrayLike, name: str, limit: float = 1e100) -> None:
    """Refuse numbers whose largest is so far from 1 that sums of squares would fail."""
    array = np.asarray(values)
    size = max(array.max(), -array.min())
    if size and not 1 / limit <= size <= limit:
        raise ValueError(
            f"{name} is of size {size:g}, outside the limits of {1 / limit:g} and "
            f"{limit:g}; change its units"
        )


def returned_number(result: Any, name: str) -> float:
    """Check that a user's function gave one number."""
    if isinstance(result, float):
        return float(result)
    if result is None or np.size(result) != 1:
        found = (
            "None" if result is None else f"shape {np.shape(result)}; is a sum missing?"
        )
        raise TypeError(f"{name} must return one number, but returned {found}")
    number = complex(np.ravel(result)[0])
    # A Hermitian form, such as np.vdot(r, r), is real except for rounding error.
    if abs(number.imag) > 1e-9 * abs(number.real):
        raise TypeError(
            f"{name} must return a real number, but returned {number:.6g}. "
            "Is an abs or a conjugate missing?"
        )
    return number.real


def returned_point(
    result: Any, like: NDArray[np.float64], name: str
) -> NDArray[np.float64]:
    """Check that a user's function gave a real point of the right shape, and copy it."""
    point: NDArray[np.float64] = returned_array(
        result, np.shape(like), f"{name} returned", "x"
    )[()]
    return point


def returned_array(
    result: Any,
    shape: tuple[int, ...],
    source: str,
    name: str,
    is_complex: bool = False,
) -> NDArray[Any]:
    """Copy a new value for the array `name`. `source` begins a message: "update returned"."""
    if result is None:
        raise TypeError(f"{source} None in place of {name}; is a return missing?")
    array = np.asarray(result)
    if array.shape != shape:
        raise ValueError(f"{source} shape {array.shape}, but {name} has shape {shape}")
    if array.dtype.kind == "c" and not is_complex:
        if array.imag.any():
            raise TypeError(
                f"{source} complex numbers, but {name} is real. If the imaginary part is "
                f"only rounding error, return the real part. If {name} should be complex, "
                "give mmviz.solve a complex start, such as start + 0j."
            )
        array = array.real
    return array.astype(complex if is_complex else float)
