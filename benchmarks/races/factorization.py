"""Nonnegative factorization and multidimensional scaling."""

from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import non_negative_factorization
from sklearn.manifold import smacof

import mmviz
from benchmarks.race import Race, Shape


def _rank(shape: Shape) -> int:
    return min(2 + shape.columns // 10, shape.columns // 2)


def _objects(shape: Shape) -> int:
    return round(3 * shape.rows**0.5)


def _mixtures(shape: Shape, rng: np.random.Generator) -> Any:
    """Draw counts around a product of skewed factors, and one start for both sides."""
    m, n, rank = shape.rows, shape.columns, _rank(shape)
    V = rng.poisson(rng.gamma(0.5, 2, (m, rank)) @ rng.gamma(0.5, 2, (rank, n))) * 1.0
    size = 2 * np.sqrt(V.mean() / rank)
    return V, rank, size * rng.random((m, rank)), size * rng.random((rank, n))


def _their_nmf(data: Any, **options: Any) -> Any:
    return non_negative_factorization(
        data[0], n_components=data[1], random_state=0, **options
    )


def _their_multiplicative(data: Any) -> Any:
    V, rank, W, H = data
    return non_negative_factorization(
        V, W.copy(), H.copy(), rank, init="custom", solver="mu"
    )


def _our_nmf(data: Any, **options: Any) -> Any:
    fit = mmviz.nmf(*data[:2], **options)
    return fit.W, fit.H


def _table(shape: Shape, rng: np.random.Generator) -> Any:
    """Draw distances that need five dimensions, and one start in two."""
    rows = _objects(shape)
    points = rng.normal(size=(rows, 5)) * 0.6 ** np.arange(5)
    return squareform(pdist(points)), rng.random((rows, 2))


def _smacof(data: Any, **options: Any) -> Any:
    return smacof(data[0], random_state=0, **options)[0]


RACES = [
    Race(
        job="NMF",
        peer="scikit-learn",
        classroom=Shape(100, 20),
        data=_mixtures,
        size=lambda s: f"{s.rows:,} x {s.columns}, rank {_rank(s)}",
        loss=lambda data, fit: float(np.sum((data[0] - fit[0] @ fit[1]) ** 2)),
        ours=_our_nmf,
        theirs={
            "": _their_nmf,
            "tol=1e-6": partial(_their_nmf, tol=1e-6, max_iter=2000),
        },
        slack=1e-4,
        matched=(
            _their_multiplicative,
            lambda d, n: _our_nmf(d, start=d[2:], max_iter=n),
        ),
    ),
    Race(
        job="MDS",
        peer="scikit-learn `smacof`",
        classroom=Shape(100),
        data=_table,
        size=lambda shape: f"{_objects(shape):,} points",
        loss=lambda data, x: float(np.sum((squareform(data[0]) - pdist(x)) ** 2)),
        ours=lambda data: mmviz.mds(data[0]).x,
        theirs={
            "": _smacof,
            "eps=1e-8": partial(_smacof, eps=1e-8, max_iter=3000),
            "eps=1e-8, n_init=4": partial(_smacof, eps=1e-8, max_iter=3000, n_init=4),
        },
        slack=1e-4,
        matched=(
            lambda data: _smacof(data, init=data[1]),
            lambda data, n: mmviz.mds(data[0], start=data[1], max_iter=n).x,
        ),
    ),
]
