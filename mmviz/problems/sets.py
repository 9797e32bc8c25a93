"""Closed sets, each known through its projection: the map to a nearest point."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.describe import describe
from mmviz.core.frames import require_aligned
from mmviz.core.inputs import (
    as_array,
    as_count,
    as_number,
    as_positive,
    as_vector,
    require_moderate,
    returned_point,
)
from mmviz.core.problem import Array
from mmviz.core.rounding import norm


class ClosedSet(ABC):
    """A set of vectors. A subclass writes `nearest`; users call `project`.

    Attributes
    ----------
    dim : int or None
        How many coordinates its points have, or None if any number will do.
    labels : pandas.Index or None
        The names of those coordinates, if the set was made from pandas objects.
    """

    dim: int | None = None
    labels: Any = None

    @abstractmethod
    def nearest(self, y: Array) -> Array:
        """Project a float array of the right size, unchecked. It may return y itself."""

    def project(self, y: ArrayLike) -> Array:
        """Return a point of the set that is nearest to y, as a new array."""
        point = as_point(y, "y")
        self.require(point.size, "y")
        require_same_labels({"the set": self.labels, "y": labels_of(y)})
        return np.copy(self.nearest(point))[()]

    def distance(self, y: ArrayLike) -> float:
        """Return the distance from y to the set."""
        return norm(as_point(y, "y") - self.project(y))

    def require(self, size: int, name: str) -> None:
        """Refuse a point, called `name`, whose number of coordinates does not fit."""
        if self.dim not in (None, size):
            raise ValueError(
                f"{name} has {size} coordinates, but a {type(self).__name__} "
                f"that it must meet has {self.dim}"
            )

    def __repr__(self) -> str:
        return describe(self)


class Sphere(ClosedSet):
    """The points at one distance from a centre. It is not convex.

    Parameters
    ----------
    centre : float or array_like
        A single number stands for every coordinate.
    radius : float
        A positive length.
    """

    def __init__(self, centre: ArrayLike = 0.0, radius: float = 1.0) -> None:
        self.centre = as_point(centre, "centre").copy()
        self.radius = as_positive(radius, "radius")
        require_moderate(self.radius, "radius")
        self.dim, self.labels = _dim(self.centre), labels_of(centre)

    def nearest(self, y: Array) -> Array:
        """Move along the ray from the centre."""
        offset = y - self.centre
        return self.centre + _resized(offset, norm(offset), self.radius)


class Ball(ClosedSet):
    """A sphere with its inside.

    Parameters
    ----------
    centre, radius
        As in `Sphere`.
    """

    def __init__(self, centre: ArrayLike = 0.0, radius: float = 1.0) -> None:
        surface = Sphere(centre, radius)  # which checks them
        self.centre, self.radius = surface.centre, surface.radius
        self.dim, self.labels = surface.dim, surface.labels

    def nearest(self, y: Array) -> Array:
        """Leave a point inside alone, and send any other to the surface."""
        offset = y - self.centre
        if (length := norm(offset)) <= self.radius:
            return y
        return self.centre + _resized(offset, length, self.radius)


class Box(ClosedSet):
    """The points with low <= x <= high in every coordinate.

    Parameters
    ----------
    low, high : float or array_like
        A single number stands for every coordinate. An end may be infinite, so
        ``Box(0)`` is the nonnegative orthant; and ``Box(b, b)`` is the point b.
    """

    def __init__(self, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> None:
        self.low = as_point(low, "low", infinite=True).copy()
        self.high = as_point(high, "high", infinite=True).copy()
        sizes = {_dim(self.low), _dim(self.high)} - {None}
        if len(sizes) > 1:
            raise ValueError(
                f"low has {self.low.size} values, but high has {self.high.size}"
            )
        require_aligned(low=low, high=high)
        self.dim = sizes.pop() if sizes else None
        self.labels = labels_of(high) if labels_of(low) is None else labels_of(low)
        empty = (self.low > self.high) | (self.low == np.inf) | (self.high == -np.inf)
        if empty.any():
            raise ValueError(
                "the box is empty: no number lies between low and high "
                f"in coordinate {np.argmax(empty)}"
            )

    def nearest(self, y: Array) -> Array:
        """Clip each coordinate."""
        return np.minimum(np.maximum(y, self.low), self.high)


class _Flat(ClosedSet):
    """Holds a'x = b, divided through so that the normal a has length 1."""

    def __init__(self, normal: ArrayLike, offset: float = 0.0) -> None:
        a = as_vector(normal, "normal")
        if not a.any():
            raise ValueError("normal must not be zero")
        if np.isinf(as_number(offset, "offset")):
            raise ValueError(f"offset must be finite, not {offset}")
        self.normal = _unit(a)
        self.offset = float(offset) / float(np.vdot(a, self.normal))
        self.dim, self.labels = a.size, labels_of(normal)


class Hyperplane(_Flat):
    """The points with a'x = b.

    Parameters
    ----------
    normal : array_like
        The vector a, which must not be zero. It is stored with length 1.
    offset : float
        The number b. It is stored divided by the length of a.
    """

    def nearest(self, y: Array) -> Array:
        """Move along the unit normal."""
        return y - (float(np.vdot(self.normal, y)) - self.offset) * self.normal


class HalfSpace(_Flat):
    """The points with a'x <= b.

    Parameters
    ----------
    normal, offset
        As in `Hyperplane`.
    """

    def nearest(self, y: Array) -> Array:
        """Move along the unit normal, if y is on the wrong side."""
        return y - max(float(np.vdot(self.normal, y)) - self.offset, 0) * self.normal


class SparseSphere(ClosedSet):
    """The unit vectors with at most k nonzero coordinates. It is not convex.

    Parameters
    ----------
    k : int
        From 1 to the number of coordinates.
    """

    def __init__(self, k: int) -> None:
        self.k = as_count(k, "k")

    def nearest(self, y: Array) -> Array:
        """Keep the k largest in magnitude, the first among equals, and normalize."""
        keep = np.argsort(-np.abs(y), kind="stable")[: self.k]
        x = np.zeros(y.size)
        x[keep] = _unit(y.take(keep))
        return x.reshape(y.shape)

    def require(self, size: int, name: str) -> None:
        """Refuse a point with fewer than k coordinates."""
        if size < self.k:
            raise ValueError(f"k is {self.k}, but {name} has only {size} coordinates")


class CustomSet(ClosedSet):
    """A set of your own. Wherever a set is asked for, the bare function will do too.

    Parameters
    ----------
    project : callable
        ``project(y)`` returns a point of the set nearest to y. It gets a copy of y,
        which it may change.

    Examples
    --------
    >>> print(CustomSet(np.round).project([0.4, 2.7]))  # the integer lattice
    [0. 3.]
    """

    def __init__(self, project: Callable[[Array], ArrayLike]) -> None:
        if not callable(project):
            raise TypeError(f"project must be a function, not {project!r}")
        self.function = project

    def nearest(self, y: Array) -> Array:
        """Call the function, and check the shape of its answer."""
        return returned_point(self.function(np.copy(y)[()]), y, "a projection")

    def __repr__(self) -> str:
        return f"CustomSet({getattr(self.function, '__name__', self.function)})"


SetLike: TypeAlias = ClosedSet | Callable[[Array], ArrayLike]


def squared_distance_to(S: ClosedSet, y: Array) -> float:
    """Return dist(y, S)^2, for a y that has been checked."""
    return norm(y - S.nearest(y)) ** 2


def as_set(given: SetLike, name: str) -> ClosedSet:
    """Accept a set, or the function that projects on one."""
    if isinstance(given, ClosedSet):
        return given
    if not callable(given) or isinstance(given, type):
        raise TypeError(
            f"{name} must be a set, such as Ball(centre, radius), "
            f"or a function that projects on one, not {given!r}"
        )
    return CustomSet(given)


def as_sets(given: SetLike | Iterable[SetLike], name: str) -> list[ClosedSet]:
    """Accept one set or several."""
    if not isinstance(given, Iterable):
        return [as_set(given, name)]
    return [as_set(each, f"{name}[{j}]") for j, each in enumerate(given)]


def as_weights(weights: ArrayLike | None, name: str, count: int) -> list[float]:
    """Accept a positive weight for each set, one number for all, or None for ones."""
    given = as_point(1.0 if weights is None else weights, name)
    if given.ndim and given.size != count:
        raise ValueError(f"{name} has {given.size} values, but there are {count} sets")
    return [as_positive(w, name) for w in np.broadcast_to(given, count)]


def as_point(values: ArrayLike, name: str, *, infinite: bool = False) -> Array:
    """Accept a vector, or a number as a point of the line."""
    array = as_array(values, name, infinite=infinite)
    return array if array.ndim == 0 else as_vector(array, name, infinite=infinite)


def labels_of(values: Any) -> Any:
    """Return the index of a pandas object, or None for anything else."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "equals") else None


def set_labels(sets: Iterable[ClosedSet], name: str) -> dict[str, Any]:
    """Collect the labels of several sets, for `require_same_labels`."""
    return {f"{name}[{j}]": each.labels for j, each in enumerate(sets)}


def require_same_labels(labels: dict[str, Any]) -> None:
    """Refuse pandas indexes that name the coordinates of one space differently."""
    given = [(name, index) for name, index in labels.items() if index is not None]
    for name, index in given[1:]:
        if not index.equals(given[0][1]):
            raise ValueError(
                f"{given[0][0]} and {name} have different pandas labels, so they may "
                "list the coordinates in different orders. To match them by label, put "
                "each Series in the same order with .loc[labels]. To match them by "
                "position, pass each through .to_numpy()."
            )


def _resized(v: Array, length: float, wanted: float) -> Array:
    """Scale v, whose length is given unless its squares overflowed or vanished."""
    return v * (wanted / length) if 1e-140 < length < 1e140 else wanted * _unit(v)


def _unit(v: Array) -> Array:
    """Scale v to length 1. All directions are as near to zero, so it gets the first."""
    largest = np.abs(v).max()
    if largest == 0:
        return np.eye(1, v.size).reshape(v.shape)
    scaled: Array = v / largest  # or its squares might overflow or vanish
    return scaled / norm(scaled)


def _dim(values: Array) -> int | None:
    return values.size if values.ndim else None
