"""Turn a table of distances into coordinates, by the eigenvectors of its inner products."""

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import norm


def classical_scaling(delta: Array, dim: int) -> Array:
    """Return `dim` coordinates for each row of the table of distances delta.

    Centring the rows and columns of -delta^2 / 2 gives the points' inner products. The
    leading eigenvectors of those, scaled by the roots of their eigenvalues, are the points.
    """
    from scipy.sparse.linalg import eigsh

    m = len(delta)
    size = norm(delta) / m**0.5
    inner = delta / (size or 1.0)  # eigsh expects entries of modest size
    inner *= -inner / 2
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    if m > max(100, 10 * dim) and size > 0:
        guess = np.random.default_rng(0).normal(size=m)
        values, vectors = eigsh(inner, dim, which="LA", v0=guess)
    else:
        values, vectors = np.linalg.eigh(inner)
    top = np.argsort(-values)[:dim]
    x: Array = vectors[:, top] * np.sqrt(values[top].clip(0)) * size
    # An eigenvector's sign is arbitrary. Choosing it gives one map on every machine.
    x *= np.where(np.arange(m) ** 0.5 @ x < 0, -1, 1)
    return x
