"""Quantile regression and the geometric median against their peers."""

import numpy as np
import statsmodels.api as sm
from geom_median.numpy import compute_geometric_median
from scipy.optimize import minimize

import mmviz
from benchmarks.race import Race, Shape

Q = 0.75


def heavy_tailed(shape: Shape, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Make a linear model whose errors follow Student's law with 3 degrees of freedom."""
    X = rng.normal(size=shape[:2])
    y = 1 + X @ rng.normal(size=X.shape[1]) + rng.standard_t(3, shape.rows)
    return X, y, sm.add_constant(X)


def check_loss(data: tuple[np.ndarray, ...], beta: np.ndarray) -> float:
    """Score coefficients."""
    r = data[1] - data[2] @ beta
    return float(np.maximum(Q * r, (Q - 1) * r).sum())


def cloud(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Make normal points, and move a fifth of them away."""
    points = rng.normal(size=shape[:2])
    points[: shape.rows // 5] += 10
    return points


def total_distance(points: np.ndarray, x: np.ndarray) -> float:
    """Score a point."""
    return float(np.linalg.norm(points - x, axis=1).sum())


def lbfgs(points: np.ndarray) -> np.ndarray:
    """Give SciPy the exact gradient, and start at the mean."""

    def value_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = x - points
        d = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        return d.sum(), (1 / d) @ offsets

    return minimize(
        value_and_gradient, points.mean(axis=0), jac=True, method="L-BFGS-B"
    ).x


def quantreg(data: tuple[np.ndarray, ...]) -> np.ndarray:
    """Run statsmodels."""
    return sm.QuantReg(data[1], data[2]).fit(Q).params


RACES = [
    Race(
        job="Quantile regression",
        peer="statsmodels `QuantReg`",
        target=4,
        classroom=Shape(200, 3),
        data=heavy_tailed,
        loss=check_loss,
        ours=lambda d: mmviz.quantile_regression(d[0], d[1], Q).x,
        theirs={"": quantreg},
        matched=(
            quantreg,
            lambda d, n: mmviz.quantile_regression(*d[:2], Q, max_iter=n).x,
        ),
    )
] + [
    Race(
        job="Geometric median",
        peer=peer,
        classroom=Shape(200, 2),
        data=cloud,
        loss=total_distance,
        ours=lambda points: mmviz.geometric_median(points).x,
        theirs={"": theirs},
        matched=(
            theirs,
            lambda p, n: mmviz.geometric_median(p, start=p.mean(axis=0), max_iter=n).x,
        ),
    )
    for peer, theirs in [
        ("SciPy L-BFGS-B", lbfgs),
        ("geom-median", lambda p: compute_geometric_median(p).median),
    ]
]
