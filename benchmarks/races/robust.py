"""Geman-McClure regression against SciPy and statsmodels."""

import numpy as np
import statsmodels.api as sm
from scipy.optimize import least_squares

import mmviz
from benchmarks.race import Race, Shape

C = 4.0  # 4 sigma^2, for the true sigma of 1


def data(shape: Shape, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Make a linear model with a tenth of its responses shifted; start at least squares."""
    rows = shape.rows
    X = rng.normal(size=shape[:2])
    y = 1 + X @ rng.normal(size=X.shape[1]) + rng.normal(size=rows)
    y[: rows // 10] += 20
    A = sm.add_constant(X)
    return X, y, A, np.linalg.lstsq(A, y)[0]


def loss(data: tuple[np.ndarray, ...], beta: np.ndarray) -> float:
    """Score coefficients by the loss at c = 4, which both sides are given."""
    _, y, A, _ = data
    s = (y - A @ beta) ** 2
    return float(np.sum(s / (C + s)))


def scipy_fit(data: tuple[np.ndarray, ...]) -> np.ndarray:
    """Give SciPy the exact Jacobian, and the loss with both its derivatives."""
    _, y, A, start = data

    def rho(s: np.ndarray) -> np.ndarray:
        slope = C / (C + s) ** 2
        return np.array([s / (C + s), slope, -2 * slope / (C + s)])

    return least_squares(lambda b: A @ b - y, start, lambda b: A.copy(), loss=rho).x


class GemanMcClureNorm(sm.robust.norms.RobustNorm):
    """The same loss for statsmodels, in units of sigma."""

    def rho(self, z: np.ndarray) -> np.ndarray:
        """Evaluate the loss."""
        return z**2 / (C + z**2)

    def weights(self, z: np.ndarray) -> np.ndarray:
        """Evaluate psi(z) / z."""
        return 2 * C / (C + z**2) ** 2

    def psi(self, z: np.ndarray) -> np.ndarray:
        """Evaluate the first derivative."""
        return z * self.weights(z)

    def psi_deriv(self, z: np.ndarray) -> np.ndarray:
        """Evaluate the second derivative."""
        return 2 * C * (C - 3 * z**2) / (C + z**2) ** 3


def rlm_fit(data: tuple[np.ndarray, ...]) -> np.ndarray:
    """Hold the scale at 1, so that statsmodels minimizes the same objective."""
    _, y, A, start = data
    model = sm.RLM(y, A, M=GemanMcClureNorm())
    return model.fit(start_params=start, scale_est=lambda *_: 1.0).params


RACES = [
    Race(
        job="Geman-McClure",
        peer=peer,
        classroom=Shape(200, 3),
        data=data,
        loss=loss,
        ours=lambda d: mmviz.robust_regression(d[0], d[1], C).x,
        theirs={"from least squares": theirs},
        matched=(
            theirs,
            lambda d, n: mmviz.robust_regression(*d[:2], C, start=d[3], max_iter=n).x,
        ),
    )
    for peer, theirs in [
        ("SciPy `least_squares`", scipy_fit),
        ("statsmodels `RLM`", rlm_fit),
    ]
]
