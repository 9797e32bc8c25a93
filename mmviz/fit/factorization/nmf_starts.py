"""Starts for a matrix with one dominant direction, where random ones converge slowly.

A large offset gives such a matrix, and so do columns in very different units.
"""

import math
from typing import Any

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import norm
from mmviz.numerics.nonnegative import nonnegative_fits
from mmviz.problems.nmf import NMF


def special_starts(problem: NMF) -> tuple[list[Array], bool]:
    """Return such starts if V needs them, the best first, and say if that one is optimal."""
    if problem.rank == 1 or not _nearly_parallel(problem):
        return [], False
    x = _singular_start(problem.V, problem.rank)
    if x.min() >= 0:
        return [x], True
    starts = [problem.repair(x), _column_start(problem.V, problem.rank)]
    return sorted(starts, key=problem.objective), False


def _nearly_parallel(problem: NMF) -> bool:
    """Say whether multiples of the mean row hold nine tenths of the sum of squares."""
    mean = np.ones(len(problem.V)) @ problem.V / len(problem.V)
    return norm(problem.V @ mean) > math.sqrt(0.9 * problem.total) * norm(mean)


def _singular_start(V: Array, rank: int) -> Array:
    """Return the best factors of any sign, rotated to share the leading pair equally.

    The leading singular vectors are nonnegative. If their singular value is far above the
    others, then these factors are nonnegative too, and so they are optimal.
    """
    from scipy.sparse.linalg import svds

    size = min(V.shape)
    s: Any  # the two routines' stubs disagree on its precision
    if size > max(200, 10 * rank):
        guess = np.random.default_rng(0).normal(size=size)
        U, s, Vt = svds(V / V.max(), rank, v0=guess)
        s *= V.max()
    else:
        U, s, Vt = np.linalg.svd(V, full_matrices=False)
    top = np.argsort(-s)[:rank]
    x = np.vstack([U[:, top], Vt[top].T]) * np.sqrt(s[top])
    x *= np.sign(x[np.abs(x).argmax(axis=0), np.arange(rank)])
    # A Householder reflection takes the first axis to the diagonal.
    normal = np.eye(rank)[0] - rank**-0.5
    return np.asarray(x - 2 * np.outer(x @ normal, normal) / (normal @ normal))


def _column_start(V: Array, rank: int) -> Array:
    """Take columns of V as W, each the one that those before it explain least."""
    if V.shape[1] > len(V):
        return np.roll(_column_start(V.T, rank), len(V), axis=0)
    rest, chosen = V.copy(), []
    for _ in range(rank):  # Gram-Schmidt with column pivoting
        squares = np.einsum("ij,ij->j", rest, rest)
        chosen.append(j := squares.argmax())
        rest -= np.outer(rest[:, j], rest[:, j] @ rest / (squares[j] or 1.0))
    W = V[:, chosen]
    root = np.sqrt(np.linalg.norm(W, axis=0))  # so that W and H have similar sizes
    W = W / np.where(root > 0, root, 1)
    return np.vstack([W, nonnegative_fits(W, V.T)])
