"""The simulation study of power k-means in Lange (2018): its data, methods and scores.

``python -m benchmarks.study`` runs all of it, and the book reruns a part.
"""

import csv
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.solve import solve
from mmviz.fit.clustering.annealing import follow_schedule
from mmviz.fit.clustering.fast_power import FastPowerClustering
from mmviz.fit.clustering.kmeans import kmeans, power_kmeans
from mmviz.fit.solver import Solver
from mmviz.numerics.agreement import (
    adjusted_rand_index,
    variation_of_information,
)
from mmviz.numerics.points import Labels, Points
from mmviz.problems.power_kmeans import schedule

N, K, TRIALS = 2500, 50, 25
DIMENSIONS = (2, 5, 10, 30, 100, 200)
MEASURES = ("root_ratio", "rand_index", "variation")
RESULTS = Path(__file__).with_name("data") / "power_kmeans_study.csv"


@dataclass(frozen=True, eq=False)
class Trial:
    """One synthetic data set, with the truth behind it and the start that methods share."""

    data: Array
    centres: Array
    labels: Labels
    start: Array
    seed: int


Method = Callable[[Trial], Array]  # it returns the fitted centres


def simulate(d: int, seed: int) -> Trial:
    """Draw N points in d dimensions from K Gaussian clusters of random places and sizes."""
    rng = np.random.default_rng([d, seed])
    centres = rng.uniform(15, 30) * rng.random((K, d))
    sizes = rng.uniform(1, 3, K)
    labels = rng.choice(K, N, p=sizes / sizes.sum())
    data = centres[labels] + rng.normal(size=(N, d))
    start = data.mean(axis=0) + rng.normal(size=(K, d))
    return Trial(data, centres, labels, start, seed)


def fixed(s: float, trial: Trial) -> Array:
    """Fit with one order throughout."""
    problem = FastPowerClustering(trial.data, K, s)
    return solve(problem, trial.start, tol=1e-5, max_iter=200, warn=False).x


def annealed(s0: float, trial: Trial) -> Array:
    """Fit with falling orders. Unlike `power_kmeans`, this never moves a centre with no row."""
    lloyd = FastPowerClustering(trial.data, K, -math.inf)
    return follow_schedule(schedule(s0)[:-1], lloyd, trial.start, Solver()).warn().x


METHODS: dict[str, Method] = {
    # The six of the talk.
    "Lloyd": partial(fixed, -math.inf),
    "KHM": partial(fixed, -1),
    **{f"s0 = {s0}": partial(annealed, s0) for s0 in (-1, -3, -10, -20)},
    # The plain functions: from the same start, and from one greedy k-means++ start.
    "kmeans": lambda t: kmeans(t.data, K, start=t.start).x,
    "power_kmeans": lambda t: power_kmeans(t.data, K, start=t.start).x,
    "kmeans ++": lambda t: kmeans(t.data, K, seed=t.seed, restarts=1).x,
    "power_kmeans ++": lambda t: power_kmeans(t.data, K, seed=t.seed, restarts=1).x,
}


def run_trial(
    d: int, seed: int, methods: Mapping[str, Method] = METHODS
) -> dict[str, tuple[float, float, float]]:
    """Fit one data set by each method, and score the fits.

    Returns
    -------
    dict
        For each method, the `MEASURES`: the square root of its k-means loss over that of
        Lloyd's algorithm from the true centres; then its adjusted Rand index and its
        variation of information, against the true labels.
    """
    trial = simulate(d, seed)
    points = Points(trial.data)
    reference = kmeans(trial.data, K, start=trial.centres).value

    def score(centres: Array) -> tuple[float, float, float]:
        labels = points.nearest(centres)
        return (
            math.sqrt(points.loss(centres, labels) / reference),
            adjusted_rand_index(labels, trial.labels),
            variation_of_information(labels, trial.labels),
        )

    return {name: score(method(trial)) for name, method in methods.items()}


def saved(path: Path = RESULTS) -> dict[tuple[str, int], Array]:
    """Load the scores that ``python -m benchmarks.study`` wrote.

    Returns
    -------
    dict
        For each method and dimension, one row a seed and one column for each of `MEASURES`.
    """
    scores: dict[tuple[str, int], list[list[float]]] = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            trials = scores.setdefault((row["method"], int(row["d"])), [])
            trials.append([float(row[measure]) for measure in MEASURES])
    return {key: np.array(trials) for key, trials in scores.items()}
