"""Projections, proximal distance and the sparse eigenvector, against general solvers."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

import mmviz
from benchmarks.race import Race, Shape

BALLS = 5
NONZEROS = 5


def centres(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Place unit balls so that they just fail to meet."""
    return rng.normal(size=(BALLS, shape.rows)) * 1.3 / np.sqrt(shape.rows)


def balls(centres: np.ndarray) -> list[mmviz.ClosedSet]:
    """Make the sets."""
    return [mmviz.Ball(centre, 1) for centre in centres]


def proximity(x: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the sum of squared distances to the balls, and its gradient."""
    offsets = x - centres
    lengths = np.sqrt(np.vecdot(offsets, offsets))
    gaps = np.maximum(lengths - 1, 0)
    return gaps @ gaps, 2 * (gaps / lengths) @ offsets


def lbfgs(centres: np.ndarray, bounds: Bounds | None = None) -> np.ndarray:
    """Minimize the proximity with SciPy, from the origin."""
    start = 0 * centres[0]
    return minimize(proximity, start, (centres,), "L-BFGS-B", True, bounds=bounds).x


def unknowns(shape: Shape) -> int:
    """Give the order of a dense matrix: from 300 to 1,342 at the large sizes."""
    return round(3 * shape.rows**0.5)


def regression(shape: Shape, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Give X'X and X'y of a regression whose coefficients lie well outside the unit ball."""
    size = unknowns(shape)
    X = rng.normal(size=(2 * size, size)) / np.sqrt(2 * size)
    return X.T @ X, X.T @ X @ rng.normal(size=size) * 2 / np.sqrt(size)


def quadratic(data: tuple[np.ndarray, ...], x: np.ndarray) -> float:
    """Evaluate half the squared error, up to a constant."""
    return float(x @ (data[0] @ x / 2 - data[1]))


def slsqp(data: tuple[np.ndarray, ...]) -> np.ndarray:
    """Give SciPy both gradients."""
    A, b = data
    inside = {"type": "ineq", "fun": lambda x: 1 - x @ x, "jac": lambda x: -2 * x}
    return minimize(
        lambda x: quadratic(data, x),
        0 * b,
        jac=lambda x: A @ x - b,
        method="SLSQP",
        constraints=inside,
    ).x


def proximal(data: tuple[np.ndarray, ...], **options: Any) -> np.ndarray:
    """Factor X'X for the proximal map, which counts in our time, and then solve."""
    (values, V), b = np.linalg.eigh(data[0]), data[1]
    return mmviz.proximal_distance(
        lambda x: quadratic(data, x),
        lambda y, t: V @ ((y + t * b) @ V / (1 + t * values)),
        mmviz.Ball(0 * b, 1),
        0 * b,
        **options,
    ).x


def covariance(shape: Shape, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Give the covariance of a sample with one weak, sparse factor."""
    size = unknowns(shape)
    X = rng.normal(size=(size, size))
    X[:, :NONZEROS] += 0.7 * rng.normal(size=(size, 1))
    return (X.T @ X / size,)


def truncated_power(data: tuple[np.ndarray, ...]) -> np.ndarray:
    """Multiply by A and keep the largest entries, from the top eigenvector, until settled."""
    (A,) = data
    x = np.linalg.eigh(A)[1][:, -1]
    for _ in range(10_000):
        old, x = x, A @ x
        x[np.argpartition(np.abs(x), -NONZEROS)[:-NONZEROS]] = 0
        x /= np.linalg.norm(x)
        if np.linalg.norm(x - old) < 1e-7:
            break
    return x


def nonnegative(centres: np.ndarray) -> np.ndarray:
    """Minimize the proximity with SciPy, over x >= 0."""
    return lbfgs(centres, Bounds(0))


def alternating(centres: np.ndarray, *start: np.ndarray, **options: Any) -> np.ndarray:
    """Do the same by alternating projections."""
    return mmviz.alternating_projections(
        [mmviz.Box(0), *balls(centres)], *start, **options
    ).x


PROJECTIONS: dict[str, Any] = {
    "peer": "SciPy L-BFGS-B",
    "classroom": Shape(10),
    "data": centres,
    "size": lambda shape: f"{BALLS} balls, {shape.rows:,} unknowns",
    "loss": lambda centres, x: proximity(x, centres)[0],
}
RACES = [
    Race(
        job="Averaged projections",
        ours=lambda c: mmviz.averaged_projections(balls(c)).x,
        theirs={"": lbfgs},
        matched=(
            lbfgs,
            lambda c, n: mmviz.averaged_projections(balls(c), 0 * c[0], max_iter=n).x,
        ),
        **PROJECTIONS,
    ),
    Race(
        job="Alternating projections, x >= 0",
        ours=alternating,
        theirs={"": nonnegative},
        matched=(nonnegative, lambda c, n: alternating(c, 0 * c[0], max_iter=n)),
        **PROJECTIONS,
    ),
    Race(
        job="Proximal distance",
        peer="SciPy SLSQP",
        classroom=Shape(11),
        data=regression,
        size=lambda shape: f"least squares in a ball, {unknowns(shape):,} unknowns",
        # SLSQP may end a little outside, where the error is lower.
        loss=lambda data, x: quadratic(data, x / max(1, np.linalg.norm(x))),
        ours=proximal,
        theirs={"": slsqp},
        matched=(slsqp, lambda data, n: proximal(data, max_iter=n)),
    ),
    Race(
        job="Sparse eigenvector",
        peer="plain truncated power method",
        classroom=Shape(44),
        data=covariance,
        size=lambda shape: f"order {unknowns(shape):,}, k = {NONZEROS}",
        loss=lambda data, x: -float(x @ data[0] @ x),
        ours=lambda d: mmviz.sparse_eigenvector(*d, NONZEROS).x,
        theirs={"": truncated_power},
        matched=(
            truncated_power,
            lambda d, n: (
                mmviz.sparse_eigenvector(*d, NONZEROS, restarts=1, max_iter=n).x
            ),
        ),
    ),
]
