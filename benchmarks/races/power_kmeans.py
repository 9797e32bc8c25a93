"""Steps of power k-means, against Lloyd's and against the formulas written plainly."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import pmean
from sklearn.cluster import KMeans

import mmviz
from benchmarks.race import Race, Shape
from benchmarks.races.kmeans import RESTARTED, size

Data = tuple[np.ndarray, np.ndarray]  # the rows and a start
S0 = -3.0


def overlapping(shape: Shape, rng: np.random.Generator) -> Data:
    """Make clusters so blurred that Lloyd's algorithm uses every step it is given."""
    rows, d, k = shape
    y = rng.normal(size=(k, d))[rng.integers(k, size=rows)]
    y += 3 * rng.normal(size=(rows, d))
    return y, y[:k] + 0.1 * rng.normal(size=(k, d))


def loss(data: Data, centres: np.ndarray) -> float:
    """Score centres by the k-means loss."""
    return float(cdist(data[0], centres, "sqeuclidean").min(axis=1).sum())


def broadcasting(data: Data, steps: int) -> np.ndarray:
    """Take steps of power k-means as a textbook would write them."""
    (y, centres), s = data, S0
    for _ in range(steps):
        x = np.concatenate(  # in pieces, or it would need 1.2 GB
            [
                ((part[:, None] - centres) ** 2).sum(axis=2)
                for part in np.array_split(y, len(y) // 10_000 or 1)
            ]
        )
        means = (x**s).mean(axis=1, keepdims=True) ** (1 / s)
        w = (x / means) ** (s - 1)
        centres, s = w.T @ y / w.sum(axis=0)[:, None], 1.05 * s
    return centres


def lloyd(data: Data, steps: int) -> np.ndarray:
    """Take Lloyd's steps with scikit-learn."""
    y, start = data
    model = KMeans(len(start), init=start, n_init=1, max_iter=steps, tol=0)
    return model.fit(y).cluster_centers_


def ours(data: Data, steps: int) -> np.ndarray:
    """Take steps of power k-means."""
    y, start = data
    return mmviz.power_kmeans(y, len(start), S0, start=start, max_iter=steps).x


COMMON = {
    "classroom": Shape(1000, 10, 10),
    "data": overlapping,
    "size": size,
    "loss": loss,
}
RACES = [
    Race(
        job="Power k-means",
        peer="scikit-learn `KMeans`",
        ours=lambda data: mmviz.power_kmeans(data[0], len(data[1])).x,
        theirs={
            setting: lambda data, fit=fit: fit((data[0], len(data[1])))
            for setting, fit in RESTARTED.items()
        },
        slack=1e-4,
        **COMMON,
    ),
    Race(
        job="Power k-means, 20 steps",
        peer="scikit-learn, 20 Lloyd steps",
        target=1 / 3,
        ours=lambda data: ours(data, 20),
        theirs={"": lambda data: lloyd(data, 20)},
        slack=None,
        **COMMON,
    ),
    Race(
        job="Power k-means, 8 steps",
        peer="plain broadcasting",
        ours=lambda data: ours(data, 8),
        theirs={"": lambda data: broadcasting(data, 8)},
        slack=None,
        **COMMON,
    ),
    Race(
        job="Power mean",
        peer="SciPy `pmean`",
        classroom=Shape(1000, 10),
        data=lambda shape, rng: rng.chisquare(5, shape[:2]),
        loss=lambda x, means: float(means.sum()),
        ours=lambda x: mmviz.power_mean(x, S0),
        theirs={"": lambda x: pmean(x, S0, axis=1)},
    ),
]
