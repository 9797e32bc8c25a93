"""Equality constraints on a parameter, and coordinates that move freely within them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from mmviz.core.problem import Array, Problem

Equation: TypeAlias = Callable[[Array], Any]  # it is zero where the constraint holds


class FreeCoordinates:
    """Coordinates z for the points near x that satisfy some equations.

    Each independent equation makes one entry of x depend on the rest. The others are free,
    and z is their move from x, relative to their size.

    Attributes
    ----------
    count : int
        The number of free coordinates.
    tangents : ndarray
        The derivative of the flattened point with respect to z.
    """

    def __init__(self, equations: Iterable[Equation], x: Array) -> None:
        self.equations, self.x = list(equations), x
        sizes = np.abs(np.ravel(x))
        moves = np.diag(np.where(sizes > 0, sizes, sizes.max() or 1.0))
        J = np.array([self._misses(1e-6 * m) - self._misses(-1e-6 * m) for m in moves])
        J = J.T / 2e-6
        self.units = np.linalg.norm(
            J, axis=1
        )  # so that the equations' own do not matter
        self.units[self.units == 0] = 1
        if not np.all(np.abs(self._misses(0 * sizes)) <= 1e-5 * self.units):
            raise ValueError(
                "constraints(x) must be zero at x, but it is as large as "
                f"{np.abs(self._misses(0 * sizes)).max():.3g}. For a sum of 1, return "
                "the sum minus 1."
            )
        J /= self.units[:, None]
        dependent = _pivots(J)
        free = np.setdiff1d(np.arange(len(moves)), dependent)
        self.restore = moves[:, dependent] @ np.linalg.pinv(J[:, dependent])
        self.tangents, self.count = (
            moves[:, free] - self.restore @ J[:, free],
            len(free),
        )
        if self.count == 0:
            raise ValueError("the constraints leave no parameter free")

    def point(self, z: Array) -> Array:
        """Move along the tangents, and return to the constraints by Newton's method."""
        move = self.tangents @ z
        for _ in range(30 if self.equations else 0):
            misses = self._misses(move) / self.units
            if np.abs(misses).max() < 1e-15:
                break
            move -= self.restore @ misses
        if self.equations and not np.abs(misses).max() < 1e-12:
            move *= np.nan  # the constraints bend too much over this distance
        return self._moved(move)

    def _moved(self, move: Array) -> Array:
        point: Array = self.x + move.reshape(np.shape(self.x))
        return point

    def _misses(self, move: Array) -> Array:
        results = [equation(self._moved(move)) for equation in self.equations]
        return np.concatenate([np.zeros(0), *map(_flat, results)])


def find_constraints(
    problem: Problem, x: Array, given: Callable[[Any], Any] | None
) -> tuple[list[Equation], str]:
    """Return the equations that x must satisfy, and a hint about any that may be missing.

    That x sums to 1, or is symmetric, may be chance. So such an equation is used only if
    `contains` rejects the points that break it.
    """
    declared = [] if given is None else [lambda x: given(problem.layout.unpack(x))]
    possible = dict(_equations_that_hold(problem, x))
    used = dict(possible)
    for text in possible:
        others = [equation for key, equation in used.items() if key != text]
        if _stays_inside(problem, declared + others, x):
            del used[text]
    if not _stays_inside(problem, declared + list(used.values()), x):
        used = {}  # these are not what holds x in, so they are no more than guesses
    hint = " If the parameters must satisfy an equation, pass it as constraints."
    if given is None and (unused := [text for text in possible if text not in used]):
        hint = (
            f" If the model requires {' and '.join(unused)} to be zero, as here, pass "
            f"constraints=lambda x: [{', '.join(unused)}]."
        )
    return declared + list(used.values()), hint


def _equations_that_hold(problem: Problem, x: Array) -> Iterator[tuple[str, Equation]]:
    """Yield the usual constraints that x satisfies, each with its spelling in Python."""
    point = problem.layout.unpack(x)
    named = isinstance(point, dict)
    for key, part in point.items() if named else [(None, point)]:
        name = f"x[{key!r}]" if named else "x"

        def of_part(rule: Equation, x: Array, key: Any = key) -> Any:
            point = problem.layout.unpack(x)
            return rule(point[key] if named else point)

        rules: dict[str, Equation] = {}
        if np.size(part) > 1:
            rules[f"{name}.sum() - 1"] = lambda a: a.sum() - 1
        if np.ndim(part) > 1:
            rules[f"{name}.sum(0) - 1"] = lambda a: a.sum(0) - 1
            rules[f"{name}.sum(-1) - 1"] = lambda a: a.sum(-1) - 1
        for text, rule in rules.items():
            if np.abs(rule(part)).max() < 1e-7:
                yield text, partial(of_part, rule)
        square = np.ndim(part) > 1 and part.shape[-1] == part.shape[-2] > 1
        if square and np.allclose(part, part.mT.conj(), rtol=1e-7, atol=0):
            text = f"{name} - {name}.mT" + ".conj()" * np.iscomplexobj(part)
            yield text, partial(of_part, lambda a: a - a.mT.conj())


def _stays_inside(problem: Problem, equations: list[Equation], x: Array) -> bool:
    """Say whether the problem accepts moves of about 0.1% that keep to these equations."""
    free = FreeCoordinates(equations, x)
    moves = 1e-3 * np.random.default_rng(0).normal(size=(8, free.count))
    return all(problem.contains(free.point(z)) for z in moves)


def _pivots(J: Array) -> list[int]:
    """Choose columns that span those of J, the longest first (pivoted Gram-Schmidt)."""
    rest, chosen = J.copy(), []
    while (lengths := np.linalg.norm(rest, axis=0)).max() > 1e-7:
        chosen.append(j := int(lengths.argmax()))
        rest -= np.outer(rest[:, j], rest[:, j] @ rest) / lengths[j] ** 2
    return chosen


def _flat(result: Any) -> Array:
    """Turn a number, an array or a list of those into one real vector."""
    parts = result if isinstance(result, list | tuple) else [result]
    joined = np.concatenate([np.ravel(part) for part in parts])
    return np.concatenate([joined.real, joined.imag]).astype(float)
