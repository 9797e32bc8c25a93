"""Every fitting function on one small input, for the tests that all of them must pass."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from numpy.linalg import norm
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import mmviz

# Whole numbers, so that ints and float32 hold them exactly.
rng = np.random.default_rng(1)
X = np.round(10 * rng.normal(size=(60, 2)) + 25 * (np.arange(60) % 2)[:, None])
Y = np.round(X @ [2, -1] + 10 * rng.standard_t(2, 60))
OUTCOMES = 1.0 * (X[:, 0] + 20 * rng.normal(size=60) > 10)
GAMES = np.array([rng.choice(6, 2, replace=False) for _ in range(60)], float).T
V = rng.poisson(rng.gamma(1, 3, (12, 2)) @ rng.gamma(1, 3, (2, 7))).astype(float)
DELTA = cdist(V, V, "cityblock")
DEATHS = np.array([162.0, 267, 271, 185, 111, 61, 27, 8, 3, 1])
SHAPES = {"centre": [9.0, 5], "low": [-1.0, 0], "high": [2.0, 4], "start": [-7.0, 11]}


@dataclass
class Method:
    """A plain function on one small input.

    `objective(x, fit)` is written without mmviz. `moves` names the arguments that a change
    of units or origin affects, and `answer(fit, a, b)` undoes the change to a x + b.
    """

    name: str
    arguments: dict
    objective: Callable
    moves: tuple = ()
    answer: Callable = lambda fit, a, b: (fit.x - b) / a
    offsets: bool = True
    settings: tuple = ()
    call: Callable | None = None

    def __call__(self, **changes):
        arguments = {k: np.array(v) for k, v in self.arguments.items()} | changes
        function = self.call or getattr(mmviz, self.name)
        return function(**dict(self.settings) | arguments)


def residuals(beta, y=Y):
    return y - beta[0] - X @ beta[1:]


def robust_loss(beta, fit):
    return np.sum(1 - fit.c / (fit.c + residuals(beta) ** 2))


def logistic_likelihood(beta, fit):
    return stats.logistic.logcdf((1 - 2 * OUTCOMES) * residuals(beta, 0)).sum()


def games_likelihood(theta, fit):
    won, lost = np.exp(theta)[GAMES.astype(int)]
    return np.log(won / (won + lost)).sum()


def kmeans_loss(centres, fit):
    return cdist(X, centres, "sqeuclidean").min(axis=1).sum()


def normal_likelihood(x, fit):
    density = 0
    for weight, mean_0, a, mean_1, b, c in x:
        L = np.array([[a, 0], [b, c]])
        density += weight * stats.multivariate_normal([mean_0, mean_1], L @ L.T).pdf(X)
    return np.log(density).sum()


def poisson_likelihood(x, fit):
    each = stats.poisson.pmf(np.arange(10)[:, None], x[1:])
    return DEATHS @ np.log(each @ [x[0], 1 - x[0]])


def box_gap(x):
    return norm(x - np.clip(x, SHAPES["low"], SHAPES["high"])) ** 2


def ball_gap(x):
    return max(norm(x - SHAPES["centre"]) - 5, 0) ** 2


def on_shapes(function):
    """Hand a function a box, and a ball whose radius is the box's diagonal."""

    def call(centre, low, high, **rest):
        box = mmviz.Box(low, high)
        return function(
            box, mmviz.Ball(centre, np.hypot.reduce(box.high - box.low)), **rest
        )

    return call


def nearest_to_centre(box, ball, **rest):
    c = ball.centre
    f, prox = lambda x: (x - c) @ (x - c) / 2, lambda y, t: (y + t * c) / (1 + t)
    return mmviz.proximal_distance(f, prox, box, **rest)


def fitted(fit, a, b):
    return np.append(fit.x[1:], fit.residuals / a)


METHODS = [
    Method("robust_regression", {"X": X, "y": Y}, robust_loss, ("X", "y"), fitted),
    Method(
        "quantile_regression",
        {"X": X, "y": Y},
        lambda beta, fit: np.abs(residuals(beta)).sum() / 2,
        ("X", "y"),
        fitted,
    ),
    Method(
        "logistic_regression",
        {"X": X, "y": OUTCOMES},
        logistic_likelihood,
        ("X",),
        lambda fit, a, b: np.append(a * fit.x[1:], fit.value),
    ),
    Method(
        "geometric_median",
        {"points": X, "weights": np.arange(1.0, 61)},
        lambda x, fit: np.arange(1, 61) @ norm(X - x, axis=1),
        ("points",),
    ),
    Method(
        "bradley_terry",
        {"winners": GAMES[0], "losers": GAMES[1]},
        games_likelihood,
        ("winners", "losers"),
        lambda fit, a, b: fit.x,
    ),
    Method("kmeans", {"data": X}, kmeans_loss, ("data",), settings=[("k", 5)]),
    Method(
        "power_kmeans",
        {"data": X},
        kmeans_loss,
        ("data",),
        settings=[("k", 3), ("restarts", 2)],
    ),
    Method(
        "gaussian_mixture",
        {"data": X},
        normal_likelihood,
        ("data",),
        lambda fit, a, b: np.append((fit.means - b) / a, fit.covariances / a**2),
        settings=[("k", 2), ("restarts", 3)],
    ),
    Method(
        "poisson_mixture",
        {"values": np.arange(10.0), "counts": DEATHS},
        poisson_likelihood,
        ("counts",),
        lambda fit, a, b: np.sort(fit.means),
        offsets=False,
        settings=[("k", 2), ("restarts", 3)],
    ),
    Method(
        "nmf",
        {"V": V},
        lambda x, fit: norm(V - x[:12] @ x[12:].T) ** 2,
        ("V",),
        lambda fit, a, b: fit.value / a**2,
        offsets=False,
        settings=[("rank", 2)],
    ),
    Method(
        "mds",
        {"dissimilarities": DELTA},
        lambda x, fit: norm(pdist(x) - pdist(V, "cityblock")) ** 2,
        ("dissimilarities",),
        lambda fit, a, b: pdist(fit.x) / a,
        offsets=False,
        settings=[("dim", 2), ("restarts", 2)],
    ),
    Method(
        "sparse_eigenvector",
        {"A": V @ V.T},
        lambda x, fit: norm(x @ V) ** 2,
        ("A",),
        lambda fit, a, b: fit.x,
        offsets=False,
        settings=[("k", 3), ("restarts", 3)],
    ),
    Method(
        "averaged_projections",
        SHAPES,
        lambda x, fit: box_gap(x) + ball_gap(x),
        tuple(SHAPES),
        call=on_shapes(lambda *sets, **rest: mmviz.averaged_projections(sets, **rest)),
    ),
    Method(
        "alternating_projections",
        SHAPES | {"centre": [9.0, 3]},  # opposite a side of the box, so the run is long
        lambda x, fit: box_gap(x),
        tuple(SHAPES),
        call=on_shapes(
            lambda *sets, **rest: mmviz.alternating_projections(sets[::-1], **rest)
        ),
    ),
    Method(
        "split_feasibility",
        {"h": np.array([[2.0, -1], [3, -2]])}
        | SHAPES,  # rows that sum to 1 keep an offset
        lambda x, fit: (box_gap(x) + ball_gap([[2, -1], [3, -2]] @ x)) / 2,
        tuple(SHAPES),
        call=on_shapes(
            lambda *sets, h, **rest: mmviz.split_feasibility(h, *sets, **rest)
        ),
    ),
    Method(
        "proximal_distance",
        SHAPES,
        lambda x, fit: norm(x - SHAPES["centre"]) ** 2 / 2,
        tuple(SHAPES),
        call=on_shapes(nearest_to_centre),
    ),
]
NAMED = {method.name: method for method in METHODS}


def among(keep=lambda method: True):
    return pytest.mark.parametrize(
        "method", list(filter(keep, METHODS)), ids=lambda m: m.name
    )


def takes(name):
    return lambda m: name in inspect.signature(getattr(mmviz, m.name)).parameters


@cache
def clean(name):
    return NAMED[name]()
