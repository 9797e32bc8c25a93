"""Lloyd's algorithm against scikit-learn's, and k-POD against the kpod package."""

from functools import partial
from typing import Any

import numpy as np
from kPOD import k_pod
from sklearn.cluster import KMeans

import mmviz
from benchmarks.race import Race, Shape

STEPS = 20


def blobs(shape: Shape, rng: np.random.Generator) -> tuple[Any, ...]:
    """Draw k round clusters that overlap a little, and some of the rows as a start."""
    rows, d, k = shape
    centres = rng.normal(size=(k, d)) * 5 / np.sqrt(d)
    y = centres[rng.integers(k, size=rows)] + rng.normal(size=(rows, d))
    return y, k, y[:k].copy()


def gappy(shape: Shape, rng: np.random.Generator) -> tuple[Any, ...]:
    """Draw the rows, and hide a quarter of their cells."""
    y, k, _ = blobs(shape, rng)
    return np.where(rng.random(y.shape) < 0.25, np.nan, y), k


def size(shape: Shape) -> str:
    """Describe a clustering job."""
    return "{:,} x {}, k = {}".format(*shape)


def loss(given: tuple[Any, ...], centres: Any) -> float:
    """Add up squared distances to the nearest centre, over observed cells."""
    distances = [np.nansum((given[0] - centre) ** 2, axis=1) for centre in centres]
    return float(np.min(distances, axis=0).sum())


def lloyd(given: tuple[Any, ...], **options: Any) -> Any:
    """Run scikit-learn."""
    return KMeans(given[1], random_state=0, **options).fit(given[0]).cluster_centers_


def kpod(given: tuple[Any, ...]) -> Any:
    """Run kpod, which draws its start from numpy's global generator."""
    np.random.seed(0)  # noqa: NPY002
    return k_pod(*given)[1]


RESTARTED = {
    "": lloyd,
    **{f"n_init={n}": partial(lloyd, n_init=n) for n in (3, 10)},
}
STEP_FOR_STEP: dict[str, Any] = {
    "job": f"Lloyd, up to {STEPS} steps",
    "peer": "scikit-learn",
    "target": 1,
    "data": blobs,
    "size": size,
    "loss": loss,
    "ours": lambda d: mmviz.kmeans(d[0], d[1], start=d[2], max_iter=STEPS).x,
    "theirs": {"": lambda d: lloyd(d, init=d[2], n_init=1, max_iter=STEPS, tol=0)},
    "slack": None,
}
RACES = [
    Race(
        job="k-means",
        peer="scikit-learn",
        classroom=Shape(300, 4, 5),
        data=blobs,
        size=size,
        loss=loss,
        ours=lambda d: mmviz.kmeans(d[0], d[1]).x,
        theirs=RESTARTED,
        slack=1e-4,
    ),
    Race(classroom=Shape(300, 4, 5), **STEP_FOR_STEP),
    Race(classroom=None, large=Shape(20_000, 784, 10), **STEP_FOR_STEP),
    Race(
        job="k-POD, a quarter missing",
        peer="kpod",
        classroom=Shape(150, 10, 3),
        large=Shape(10_000, 30, 10),  # the peer needs minutes for the drawn shapes
        data=gappy,
        size=size,
        loss=loss,
        ours=lambda d: mmviz.kmeans(*d).x,
        theirs={"": kpod},
        slack=1e-4,
        matched=(kpod, lambda d, n: mmviz.kmeans(*d, restarts=1, max_iter=n).x),
    ),
]
