import numpy as np

import mmviz
from contract import Case
from mmviz.fit.regression.logistic_steps import FixedCurvature
from mmviz.numerics.design import Design

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 2))
y = X @ [1, -1] + rng.logistic(size=30) > 0

CASES = [
    Case("logistic", mmviz.Logistic(X, y), [1, 0, 2], ([-20] * 3, [20] * 3)),
    Case(
        "logistic, orthonormal",
        FixedCurvature(Design(X), 1.0 * y),
        [1, 0, 2],
        ([-20] * 3, [20] * 3),
    ),
    Case(
        "bradley-terry",
        mmviz.BradleyTerry(list("aaabbcdda"), list("bbcccdabd")),
        [0, 1, -1, 2],
        ([-4] * 4, [4] * 4),
    ),
]
