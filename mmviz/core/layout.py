"""Translate between a point as its user writes it and the real array that the engine sees."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mmviz.core.inputs import as_array, returned_array

Point: TypeAlias = Any  # a number, a real or complex array, or a dict of those


class Layout:
    """The layout of a real array, which needs no translation."""

    def pack(self, point: Point, name: str) -> NDArray[np.float64]:
        """Check a point that the user gave as `name`, and convert it for the engine."""
        return as_array(point, name)

    def unpack(self, x: NDArray[np.float64]) -> Point:
        """Convert one of the engine's points, or a stack of them, for the user."""
        return x

    def labels(self, shape: tuple[int, ...]) -> list[str]:
        """Name each coordinate of the engine's x, which has this shape."""
        return _entries("x", shape)


class Part(NamedTuple):
    """One number or array within a point, and the coordinates that it takes up."""

    shape: tuple[int, ...]
    is_complex: bool
    place: slice


@dataclass(frozen=True)
class Parts(Layout):
    """A layout that joins named or complex parts into one real vector.

    A complex entry takes two coordinates. A lone complex array is one part, named "x".
    """

    parts: dict[str, Part]
    named: bool

    def pack(self, point: Point, name: str) -> NDArray[np.float64]:
        """Check a point that the user gave as `name`, and convert it for the engine."""
        x = self.join(point, f"{name} has")
        if not np.isfinite(x).all():
            j = int(np.isfinite(x).argmin())
            raise ValueError(f"{name} must be finite, but {self.labels()[j]} is {x[j]}")
        return x

    def join(self, point: Point, source: str) -> NDArray[np.float64]:
        """Join the parts, finite or not. `source` begins a message: "update returned"."""
        if self.named and (
            not isinstance(point, Mapping) or set(point) != set(self.parts)
        ):
            found = (
                f"the parts {list(point)}"
                if isinstance(point, Mapping)
                else f"a value of type {type(point).__name__}"
            )
            raise ValueError(
                f"{source} {found}, but x is a dict with the parts {list(self.parts)}"
            )
        given = point if self.named else {"x": point}
        pieces = [
            returned_array(given[key], part.shape, source, key, part.is_complex)
            for key, part in self.parts.items()
        ]
        return np.concatenate([piece.ravel().view(float) for piece in pieces])

    def unpack(self, x: NDArray[np.float64]) -> Point:
        """Convert one of the engine's points, or a stack of them, for the user."""
        point = {}
        for key, part in self.parts.items():
            piece = (
                x[..., part.place].copy().view(complex if part.is_complex else float)
            )
            point[key] = piece.reshape(x.shape[:-1] + part.shape)[()]
        return point if self.named else point["x"]

    def labels(self, shape: tuple[int, ...] = ()) -> list[str]:
        """Name each coordinate of the engine's x."""
        return [
            entry + component
            for key, part in self.parts.items()
            for entry in _entries(key, part.shape)
            for component in ([".real", ".imag"] if part.is_complex else [""])
        ]


def layout_of(point: Point, name: str) -> Layout:
    """Find how a point is laid out, from an example that the user gave as `name`."""
    named = isinstance(point, Mapping)
    if not named and not _is_complex(point):
        return Layout()
    if named and not point:
        raise ValueError(f"{name} is empty")
    parts, end = {}, 0
    for key, value in (point if named else {"x": point}).items():
        is_complex = _is_complex(value)
        real = np.real(value) if is_complex else value
        shape = as_array(real, f"{name}[{key!r}]" if named else name).shape
        begin, end = end, end + math.prod(shape) * (1 + is_complex)
        parts[key] = Part(shape, is_complex, slice(begin, end))
    return Parts(parts, named)


def _is_complex(value: Any) -> bool:
    try:
        return bool(np.iscomplexobj(value))
    except ValueError:  # rows of unequal length, which `as_array` will explain
        return False


def _entries(name: str, shape: tuple[int, ...]) -> list[str]:
    return [f"{name}{list(index) if index else ''}" for index in np.ndindex(shape)]
