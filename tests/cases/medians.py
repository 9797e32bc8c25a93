import numpy as np

import mmviz
from contract import Case
from mmviz.fit.regression.geometric_median import _Centred

TOWNS = [(0, 0), (1, 0), (1, 1), (1, -1), (-3, 0)]
X, Y = [0, 1, 2, 3, 4, 5], [1.1, 2.8, 5.2, 7.1, -6, 10.7]
BOX = ([-4, -4], [4, 4])
CASES = [
    Case("geometric median", mmviz.GeometricMedian(TOWNS), [0, 0], BOX),
    Case(
        "geometric median, weighted, with a repeat",
        mmviz.GeometricMedian([*TOWNS, (1, 1)], [1, 2, 0, 1, 3, 2]),
        [3, -2],
        BOX,
    ),
    Case(
        "geometric median, with a remote point",
        _Centred(mmviz.GeometricMedian([*TOWNS, (1e20, 3e20)]), np.array([1.0, 1]), 1),
        [3, -2],
        BOX,
    ),
    Case("quantile, line", mmviz.SmoothedQuantile(X, Y, 0.8, 0.01), [0, 1], BOX),
    Case(
        "quantile, location", mmviz.SmoothedQuantile(None, Y, 0.3, 0.5), 9.0, (-9, 14)
    ),
]
