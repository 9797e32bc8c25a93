import numpy as np

import mmviz
from contract import Case
from mmviz.fit.clustering.fast_lloyd import FastKMeans

rng = np.random.default_rng(0)
complete = rng.normal(size=(24, 2)) + np.repeat([[0, 0], [4, 0], [2, 4]], 8, axis=0)
gappy = np.where(rng.random(complete.shape) < 0.3, np.nan, complete)
start = np.array([[0.0, 1], [1, 0], [1, 2]])
domain = (np.full((3, 2), -3.0), np.full((3, 2), 7.0))

CASES = [
    Case("kmeans", mmviz.KMeans(complete, 3), start, domain),
    Case("kmeans, missing cells", mmviz.KMeans(gappy, 3), start, domain),
    Case("kmeans, l1, missing cells", mmviz.KMeans(gappy, 3, "l1"), start, domain),
    Case("kmeans, fast steps", FastKMeans(gappy, 3), start, domain),
    Case("kmeans by filling in", mmviz.KPOD(gappy, 3), start, domain),
    Case("kmeans by filling in, l1", mmviz.KPOD(gappy, 3, "l1"), start, domain),
]
