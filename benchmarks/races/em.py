"""The Gaussian mixture against scikit-learn's, and the Poisson mixture against SciPy."""

from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, special, stats
from sklearn.mixture import GaussianMixture

import mmviz
from benchmarks.race import Race, Shape


def components(shape: Shape) -> int:
    """Give the number of Gaussian components: from 2 to 7."""
    return 2 + shape.k // 10


def data(shape: Shape, rng: np.random.Generator) -> tuple[Any, ...]:
    """Draw overlapping, correlated components, and a start near their centres."""
    rows, d, k = shape.rows, shape.columns, components(shape)
    z = rng.integers(k, size=rows)
    means = rng.normal(size=(k, d))
    means *= 2 / np.linalg.norm(means, axis=1, keepdims=True)
    factors = np.eye(d) + 0.3 * rng.normal(size=(k, d, d)) / np.sqrt(d)
    y = rng.normal(size=(rows, d))
    for j in range(k):
        y[z == j] = means[j] + y[z == j] @ factors[j].T
    near = means + 0.3 * rng.normal(size=(k, d))
    return y, k, (np.ones(k) / k, near, np.array([np.eye(d)] * k))


def loss(given: tuple[Any, ...], fit: Any) -> float:
    """Evaluate minus the log-likelihood."""
    suffix = "_" * isinstance(fit, GaussianMixture)
    parts = [
        getattr(fit, name + suffix) for name in ("weights", "means", "covariances")
    ]
    log_joint = [
        np.log(weight) + stats.multivariate_normal(mean, covariance).logpdf(given[0])
        for weight, mean, covariance in zip(*parts, strict=True)
    ]
    return -float(special.logsumexp(log_joint, axis=0).sum())


def from_start(given: tuple[Any, ...]) -> GaussianMixture:
    """Run scikit-learn from the shared start, whose covariances are their own inverses."""
    y, k, (weights, means, identities) = given
    return GaussianMixture(
        k,
        tol=1e-8,
        max_iter=10_000,
        weights_init=weights,
        means_init=means,
        precisions_init=identities,
        init_params="random_from_data",  # or it may run a k-means that it does not use
    ).fit(y)


def scikit_learn(given: tuple[Any, ...], **options: Any) -> GaussianMixture:
    """Let scikit-learn choose its own starts."""
    return GaussianMixture(given[1], max_iter=10_000, random_state=0, **options).fit(
        given[0]
    )


def tallies(shape: Shape, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Draw from three overlapping Poisson laws, and give a start: two weights, three means."""
    y = rng.poisson(rng.choice([2.0, 6.0, 13.0], shape.rows, p=[0.5, 0.3, 0.2]))
    return y, np.array([1 / 3, 1 / 3, 1, 5, 10])


def poisson_loss(given: tuple[np.ndarray, ...], x: np.ndarray) -> float:
    """Evaluate minus the log-likelihood."""
    weights = np.append(x[:2], 1 - x[:2].sum())
    return -float(np.log(stats.poisson.pmf(given[0][:, None], x[2:]) @ weights).sum())


def lbfgs(given: tuple[np.ndarray, ...]) -> np.ndarray:
    """Give SciPy a table of counts, the exact gradient, and logarithms as the unknowns."""
    (y, n), start = np.unique(given[0], return_counts=True), given[1]
    factorials = special.gammaln(y + 1)[:, None]

    def value_and_gradient(z: np.ndarray) -> tuple[float, np.ndarray]:
        weights, means = np.exp(z[:3]) / np.exp(z[:3]).sum(), np.exp(z[3:])
        joint = weights * np.exp(y[:, None] * z[3:] - means - factorials)
        p = joint.sum(axis=1)
        sizes, sums = (n / p) @ joint, (n * y / p) @ joint
        return -n @ np.log(p), np.append(
            n.sum() * weights - sizes, sizes * means - sums
        )

    z = np.log(np.insert(start, 2, 1 - start[:2].sum()))
    x = np.exp(optimize.minimize(value_and_gradient, z, jac=True, method="L-BFGS-B").x)
    return np.append(x[:2] / x[:3].sum(), x[3:])


RACES = [
    Race(
        job="Gaussian mixture",
        peer="scikit-learn",
        classroom=Shape(300, 2, 10),
        data=data,
        size=lambda s: f"{s.rows:,} x {s.columns}, k = {components(s)}",
        loss=loss,
        ours=lambda d: mmviz.gaussian_mixture(d[0], d[1]),
        theirs={
            "": scikit_learn,
            **{
                f"tol=1e-{digits}": partial(scikit_learn, tol=10.0**-digits)
                for digits in (4, 5, 6, 8)
            },
            "tol=1e-6, n_init=5": partial(scikit_learn, tol=1e-6, n_init=5),
        },
        matched=(
            from_start,
            lambda d, n: mmviz.gaussian_mixture(d[0], d[1], start=d[2], max_iter=n),
        ),
    ),
    Race(
        job="Poisson mixture",
        peer="SciPy L-BFGS-B",
        classroom=Shape(300),
        data=tallies,
        size=lambda shape: f"{shape.rows:,} counts, k = 3",
        loss=poisson_loss,
        ours=lambda d: mmviz.poisson_mixture(d[0], 3).x,
        theirs={"one good start": lbfgs},
        matched=(
            lbfgs,
            lambda d, n: mmviz.poisson_mixture(d[0], 3, start=d[1], max_iter=n).x,
        ),
    ),
]
