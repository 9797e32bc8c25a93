import numpy as np

import mmviz
from contract import Case
from mmviz.fit.constraints.penalty_path import Stage
from mmviz.fit.constraints.supports import Swaps

B = np.random.default_rng(0).normal(size=(5, 5))
A = B + B.T
start, box = [1, -2, 0.5, 0.2, 1.5], ([-2] * 5, [2] * 5)


def soft_threshold(y, t):
    return np.sign(y) * np.maximum(np.abs(y) - t, 0)


l1_in_a_ball = mmviz.ProximalDistance(
    lambda x: np.abs(x).sum(), soft_threshold, mmviz.Ball([2, 1]), rho=3
)
CASES = [
    Case("proximal-distance", l1_in_a_ball, [3, 3], ([-4, -4], [4, 4])),
    Case("penalty-stage", Stage(l1_in_a_ball, 12, 1e-3), [3, 3], ([-4, -4], [4, 4])),
    Case("sparse-eigenvector", mmviz.SparseEigenvector(A, 2), start, box),
    Case("support-swaps", Swaps(A, 3), start, box),
]
