"""Finish a nonnegative factorization by coordinate descent, also known as HALS.

With everything else fixed, the best column of W has a closed form, and so has the best
row of H. Unlike a multiplicative update, this can reach zero and leave it in one step.
"""

import numpy as np

from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.core.trace import Trace
from mmviz.fit.solver import Solver
from mmviz.problems.nmf import NMF

BLOCK = 120_000  # numbers handled at a time, so that they stay in the cache


def finish(first: Trace, nmf: NMF, solver: Solver, scale: float | None) -> Trace:
    """Continue a run of `nmf` by coordinate descent."""
    first = Trace.of(first, np.matrix_transpose)
    trace = solver.resume(first, CoordinateNMF(nmf, scale), "coordinate descent")
    return Trace.of(trace, np.matrix_transpose)


class CoordinateNMF(Problem):
    """The problem `nmf`, with a sweep over the components as its step.

    Its variable is the transpose, W' beside H, so that each component is one row.
    """

    stop_on_objective = True

    def __init__(self, nmf: NMF, scale: float | None = None) -> None:
        self.nmf, self.scale = nmf, scale

    def objective(self, x: Array) -> float:
        """Evaluate the squared error."""
        return self.nmf.objective(x.T)

    def surrogate(self, anchor: Array) -> Surrogate:
        """Use the objective as its own bound."""
        return _Sweep(self.nmf, anchor)

    def contains(self, x: Array) -> bool:
        """Say whether no entry is negative."""
        return self.nmf.contains(x)

    def repair(self, x: Array) -> Array:
        """Project an extrapolated point on the nonnegative numbers."""
        return np.maximum(x, 0)


class _Sweep(Surrogate):
    """The squared error itself, which one pass over W and one over H improve.

    Each block of rows of V is read once, both to evaluate the anchor and to improve it.
    """

    def __init__(self, nmf: NMF, anchor: Array) -> None:
        self.nmf, self.anchor, self.improved = nmf, anchor, anchor.copy()
        W, H = nmf.factors(self.improved.T)
        HH, WW, WV, rest = H @ H.T, np.zeros((len(H), len(H))), np.zeros(H.shape), 0.0
        height = max(BLOCK // (H.shape[1] + 3 * len(H)), 1000)
        for i in range(0, len(W), height):
            V, Wt = nmf.V[i : i + height], W[i : i + height].T
            HV = H @ V.T
            rest += np.vecdot(Wt, HH @ Wt).sum() - 2 * np.vecdot(Wt, HV).sum()
            _descend(Wt, HH, HV)
            WW += Wt.copy() @ Wt.T  # the copy avoids a routine that is slow on few rows
            WV += Wt @ V
        _descend(H, WW, WV)
        self.value = nmf.squared_error(anchor.T, rest)

    def __call__(self, x: Array) -> float:
        return self.nmf.objective(x.T)

    def optimize(self) -> Array:
        return self.improved


def _descend(F: Array, gram: Array, target: Array) -> None:
    """Lower tr(F' gram F) - 2 tr(F' target) in place, by the best nonnegative row in turn."""
    diagonal = gram.diagonal()
    scale = 1 / np.where(diagonal > 0, diagonal, 1)[:, None]
    others, alone = (gram - np.diag(diagonal)) * scale, target * scale
    for k in np.flatnonzero(diagonal > 0):  # any other row has no effect on the fit
        np.maximum(alone[k] - others[k] @ F, 0, out=F[k])
