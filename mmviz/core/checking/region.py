"""Read the arguments of `check` that say where to look."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from mmviz.core.box import read_box
from mmviz.core.checking.domain import Box, Domain, Hull
from mmviz.core.custom import Custom
from mmviz.core.layout import Parts, Point, layout_of
from mmviz.core.problem import Array, Problem

Sampler: TypeAlias = Callable[[np.random.Generator], Point]
Region: TypeAlias = Sequence[Any] | Mapping[str, Any] | Array | Sampler


def as_domain(
    problem: Problem, region: Region | None, start: Point, rng: np.random.Generator
) -> Domain:
    """Build the set to search. Its `problem` is the one that works on real arrays."""
    if callable(region):
        return _sampled(problem, region, start, rng)
    if isinstance(region, Sequence) and [type(end) for end in region] == [dict, dict]:
        if set(region[0]) != set(region[1]):
            raise ValueError("the two ends of domain must name the same parts")
        region = {
            k: (np.array(v), np.array(region[1][k])) for k, v in region[0].items()
        }
    if region is None and isinstance(problem, Custom) and problem.boxes:
        region = {} if start is not None else dict.fromkeys(problem.boxes)
    example = _example(problem, region) if start is None else start
    layout = layout_of(example, "start")
    problem = problem.laid_out(layout)
    floor, ceiling = _bounds(problem)
    if isinstance(layout, Parts):
        ends = _ends_of_parts(layout, region)
    elif isinstance(region, Mapping):
        raise ValueError(
            f"domain names the parts {list(region)}, so start must be a dict"
        )
    else:
        ends = _ends(region, "domain")
    shape = np.shape(layout.pack(example, "start"))
    try:
        if start is None:
            shape = np.broadcast_shapes(ends[0].shape, floor.shape)
        low, high, floor, ceiling = (
            np.broadcast_to(end, shape) for end in (*ends, floor, ceiling)
        )
    except ValueError:
        other = "" if start is None else f"start has shape {shape}, "
        raise ValueError(
            f"{other}domain has shape {ends[0].shape} and the problem's bounds have "
            f"shape {floor.shape}; these must fit each other"
        ) from None
    low, high = np.maximum(low, floor), np.minimum(high, ceiling)
    if not (finite := np.isfinite(high - low)).all():
        raise TypeError(
            f"{layout.labels(shape)[finite.argmin()]} has no finite bounds, so say where "
            "to look: pass domain=(low, high), a dict with such a pair for each named "
            "part, or a function that draws a point"
        )
    if np.any(low > high) or np.all(low == high):
        raise ValueError("domain lies outside the problem's bounds")
    return Box(problem, low, high, rng)


def _sampled(
    problem: Problem, sampler: Sampler, start: Point, rng: np.random.Generator
) -> Domain:
    name = "the point that domain returned"
    first = sampler(rng)
    layout = layout_of(first, name) if start is None else layout_of(start, "start")
    if isinstance(first, Mapping) and not isinstance(layout, Parts):
        raise ValueError("domain returned a dict, so start must be a dict too")
    shape = layout.pack(first if start is None else start, name).shape

    def draw() -> Array:
        point = layout.pack(sampler(rng), name)
        if point.shape != shape:
            source = (
                "domain returned points"
                if start is None
                else "start and domain gave points"
            )
            raise ValueError(f"{source} of shapes {shape} and {point.shape}")
        return point.flatten()

    hull = Hull(problem.laid_out(layout), shape, draw, rng)
    if hull.size > 1 or hull.thin:
        return hull
    low, high = (end.reshape(shape) for end in hull.ends)
    return Box(hull.problem, low, high, rng)


def _bounds(problem: Problem) -> tuple[Array, Array]:
    if isinstance(problem, Custom):
        return np.asarray(problem.low), np.asarray(problem.high)
    return _ends(None, "bounds")


def _ends(box: Any, name: str) -> tuple[Array, Array]:
    """Read one box. Without one, only the problem's bounds will limit the search."""
    if box is None:
        return np.array(-np.inf), np.array(np.inf)
    return read_box(box, name, fixed=True)


def _example(problem: Problem, region: Any) -> Point:
    """Make up a point with the parts that a box names, each in the shape of its ends."""
    if not isinstance(region, Mapping):
        return 0.0
    if not isinstance(problem, Custom):
        raise TypeError("only a problem made by mmviz.custom has named parts")
    bounded = {key: np.zeros_like(box[0]) for key, box in (problem.boxes or {}).items()}
    return bounded | {
        key: np.zeros_like(_ends(box, f"domain[{key!r}]")[0])
        for key, box in region.items()
        if np.ndim(_ends(box, f"domain[{key!r}]")[0]) >= np.ndim(bounded.get(key, 0))
    }


def _ends_of_parts(layout: Parts, region: Any) -> tuple[Array, Array]:
    """Join the boxes of the parts. A complex entry has one range for both components."""
    named = isinstance(region, Mapping)
    if named and (unknown := [key for key in region if key not in layout.parts]):
        raise ValueError(
            f"domain names the part {unknown[0]!r}, but x has only {list(layout.parts)}"
        )
    ends = np.empty((2, len(layout.labels())))
    for key, part in layout.parts.items():
        name = f"domain[{key!r}]" if named else "domain"
        box = _ends(region.get(key) if named else region, name)
        try:
            ends[:, part.place] = [
                np.broadcast_to(end, part.shape).repeat(1 + part.is_complex)
                for end in box
            ]
        except ValueError:
            raise ValueError(
                f"{key} has shape {part.shape}, but {name} has shape {box[0].shape}"
            ) from None
    return ends[0], ends[1]
