import numpy as np

import mmviz
from contract import Case
from mmviz.fit.mixtures.standardized import StandardTable, _StandardMixture

DEATHS = [162, 267, 271, 185, 111, 61, 27, 8, 3, 1]

CLOUDS = np.random.default_rng(0).normal(size=(30, 2)) + np.repeat([[0], [3]], 15, 0)
GAUSSIAN = mmviz.GaussianMixture(CLOUDS, 2)
# Each row is a weight, mean 1, L11, mean 2, L21 and L22.
LOW, HIGH = [[0.05, -2, 0.3, -2, -2, 0.3]] * 2, [[1, 5, 3, 5, 2, 3]] * 2
FLOORED = mmviz.GaussianMixture(CLOUDS, 2, variance_floor=0.3)
START = GAUSSIAN.pack([1, 1], [[0, 1], [2, 1]], [np.eye(2)] * 2)

CASES = [
    Case("em, linkage", mmviz.Linkage(), 0.1, (0.001, 0.999)),
    Case("em, posterior mode", mmviz.Linkage(prior=(5, 20)), 0.9, (0.001, 0.999)),
    Case("em, ABO", mmviz.ABO(), (0.3, 0.2, 0.5), lambda rng: rng.dirichlet([1] * 3)),
    Case(
        "em, Poisson mixture",
        mmviz.PoissonMixture(np.arange(10), 2, DEATHS),
        (0.3, 1, 2.5),
        ([0.001, 0.01, 0.01], [0.999, 9, 9]),
    ),
    Case("em, Gaussian mixture", GAUSSIAN, START, (LOW, HIGH)),
    Case(
        "em, Gaussian mixture with a floor",
        FLOORED,
        START,
        lambda rng: FLOORED.repair(rng.uniform(LOW, HIGH)),
    ),
    Case(
        "em, Gaussian mixture in standard units",
        _StandardMixture(StandardTable.of(CLOUDS, CLOUDS), 2, 0.0),
        GAUSSIAN.pack([1, 1], [[-1, 0], [1, 0]], [np.eye(2)] * 2),
        (LOW, HIGH),
    ),
]
