import numpy as np
from scipy.spatial.distance import cdist

import mmviz
from contract import Case
from mmviz.fit.factorization.coordinate_descent import CoordinateNMF
from mmviz.fit.factorization.mds import _MDSByStrips

rng = np.random.default_rng(0)
V, points = rng.random((4, 3)), rng.normal(size=(5, 4))

CASES = [
    Case(
        "nmf",
        mmviz.NMF(V, 2),
        rng.random((7, 2)),
        lambda rng: rng.uniform(0.01, 2, (7, 2)),
    ),
    Case(
        "mds",
        mmviz.MDS(cdist(points, points)),
        rng.normal(size=(5, 2)),
        lambda rng: rng.normal(0, 2, (5, 2)),
    ),
    Case(
        "nmf by coordinates",
        CoordinateNMF(mmviz.NMF(V, 2)),
        rng.random((2, 7)),
        lambda rng: rng.uniform(0.01, 2, (2, 7)),
    ),
    Case(
        "mds by strips",
        _MDSByStrips(cdist(points, points)),
        rng.normal(size=(5, 2)),
        lambda rng: rng.normal(0, 2, (5, 2)),
    ),
]
