import numpy as np
from scipy import sparse

import mmviz
from contract import Case
from mmviz import Ball, Box, HalfSpace, Hyperplane, SparseSphere, Sphere
from mmviz.fit.constraints.balls import StackedBalls
from mmviz.fit.constraints.feasibility import _ByObjective

PLANE = ([-4, -4], [4, 4])
DISC = Ball([0, 0], 1)
LIMITS = Box([2, -np.inf], [np.inf, 1])
CHAIN = sparse.eye_array(9, 10) - sparse.eye_array(9, 10, k=1)

CASES = [
    Case(
        "averaged projections, convex",
        mmviz.AveragedProjections([DISC, Box(1, 2), Hyperplane([1, 2], 3)], [1, 2, 3]),
        [3, -3],
        PLANE,
    ),
    Case(
        "averaged projections, not convex",
        mmviz.AveragedProjections([Sphere([1, 0], 2), SparseSphere(1), np.round]),
        [3.2, -2.1],
        PLANE,
    ),
    Case(
        "averaged projections, stopping on the objective",
        _ByObjective(mmviz.AveragedProjections([DISC, Box(1, 2)])),
        [3, -3],
        PLANE,
    ),
    Case(
        "averaged projections, stacked balls",
        StackedBalls(
            mmviz.AveragedProjections([DISC, Ball([3, 1], 2), Box(1)], [1, 2, 3])
        ),
        [3, -3],
        PLANE,
    ),
    Case(
        "alternating projections",
        mmviz.AlternatingProjections([DISC, HalfSpace([-1, -1], -2)]),
        [1, -3],
        lambda rng: DISC.project(rng.normal(size=2)),
    ),
    Case(
        "split feasibility, dense",
        mmviz.SplitFeasibility([[1, 1], [1, 2]], Box(0), [LIMITS, Ball([2, 2], 1)]),
        [0, 0],
        PLANE,
    ),
    Case(
        "split feasibility, sparse",
        mmviz.SplitFeasibility(CHAIN, Box(0, 2), Box(0.5), domain_weights=3),
        np.zeros(10),
        (np.full(10, -3), np.full(10, 3)),
    ),
    Case(
        "split feasibility, nonlinear",
        mmviz.SplitFeasibility(
            lambda x: 10 * np.arctan(x),
            Ball([1, 1], 1),
            Box(0, 0),
            jacobian=lambda x: np.diag(10 / (1 + x**2)),
        ),
        [2, 3],
        PLANE,
    ),
]
