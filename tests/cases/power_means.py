import math

import numpy as np

import mmviz
from contract import Case
from mmviz.fit.clustering.annealing import _Stages
from mmviz.fit.clustering.fast_power import FastPowerClustering

LINE = [0, 1, 4, 9, 10]
PLANE = [[0, 0], [1, 0.5], [0.3, 1.2], [5, 5], [6, 4.4], [5.5, 6.1], [9, 0], [8, 1.3]]

CASES = [
    *(
        Case(
            f"power means, s = {s}",
            mmviz.PowerClustering(LINE, 2, s),
            [2, 7],
            ([[-2]] * 2, [[12]] * 2),
        )
        for s in (-math.inf, -100, 0, 0.6, 1)
    ),
    Case(
        "power means, fast steps",
        FastPowerClustering(LINE, 2, -3),
        [2, 7],
        ([[-2]] * 2, [[12]] * 2),
    ),
    Case(
        "power means, falling orders",
        _Stages([FastPowerClustering(LINE, 2, s) for s in (-1, -2, -4, -math.inf)]),
        [2, 7, 0],
        lambda rng: np.append(rng.uniform(-2, 12, 2), rng.integers(4)),
    ),
    Case(
        "power means, harmonic",
        mmviz.PowerClustering(PLANE, 3, -1),
        [[2, 2], [3, 4], [5, 1]],
        lambda rng: rng.uniform(-2, 11, (3, 2)),
    ),
]
