"""Factor a nonnegative matrix, by the multiplicative updates of Lee and Seung (2001)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.blocks import BlockProblem
from mmviz.core.inputs import as_count, as_matrix, require_moderate, require_nonnegative
from mmviz.core.problem import Array, Surrogate


@dataclass(eq=False)
class MultiplicativeBound(Surrogate):
    """A bound on the squared error with one parabola for each entry of one factor.

    The bound in an entry of W is least at W (V H') / (W H H'), taken entry by entry.

    Parameters
    ----------
    anchor, value
        The stacked factors, and the squared error there.
    rows : slice
        The factor that may change: W is ``anchor[rows]``.
    wanted, fitted : ndarray
        The numerator V H', and the denominator W H H'.
    """

    anchor: Array
    value: float
    rows: slice
    wanted: Array
    fitted: Array

    def __call__(self, x: Array) -> float:
        """Evaluate the bound. It is infinite if an entry leaves zero."""
        old = self.anchor[self.rows]
        d = x[self.rows] - old
        with np.errstate(divide="ignore"):
            square = np.divide(self.fitted * d**2, old, out=0 * d, where=d != 0)
        return self.value + float(np.sum(2 * (self.fitted - self.wanted) * d + square))

    def optimize(self) -> Array:
        """Multiply each entry by wanted / fitted."""
        x = self.anchor.copy()
        W = x[self.rows]
        # Where fitted is zero, the entry is zero or has no effect, so it stays as it is.
        np.divide(W * self.wanted, self.fitted, out=W, where=self.fitted > 0)
        return x


class NMF(BlockProblem):
    """The sum of squares of V - W H, over nonnegative W and H.

    The variable stacks W on the transpose of H. A step updates W, and then H, by
    W <- W (V H') / (W H H') and H <- H (W' V) / (W' W H), taken entry by entry.

    Parameters
    ----------
    V, rank
        As in `nmf`.
    """

    stop_on_objective = True

    def __init__(self, V: ArrayLike, rank: int) -> None:
        self.V = as_matrix(V, "V", cases=True)
        require_nonnegative(self.V, "V", V)
        require_moderate(self.V, "V", 1e60)
        self.rank = as_count(rank, "rank", high=min(self.V.shape))
        self.blocks = slice(0, len(self.V)), slice(len(self.V), None)
        self.total = float(np.vdot(self.V, self.V))

    def factors(self, x: Array) -> tuple[Array, Array]:
        """Split x into W and H."""
        return x[self.blocks[0]], x[self.blocks[1]].T

    def objective(self, x: Array) -> float:
        """Evaluate the squared error."""
        W, H = self.factors(x)
        error = W @ H
        error -= self.V
        return float(np.vdot(error, error))

    def block_surrogate(self, anchor: Array, block: int) -> MultiplicativeBound:
        """Bound the error in W (block 0), or in H (block 1)."""
        V, (W, H) = self.V, self.factors(anchor)
        if block == 1:  # transposing V = W H makes the factors exchange roles
            V, W, H = V.T, H.T, W.T
        wanted = V @ H.T
        fitted = W @ (H @ H.T)
        f = self.squared_error(anchor, np.vdot(W, fitted) - 2 * np.vdot(W, wanted))
        return MultiplicativeBound(anchor, f, self.blocks[block], wanted, fitted)

    def squared_error(self, x: Array, rest: float) -> float:
        """Evaluate the objective quickly, given ``rest`` = |W H|^2 - 2 tr(V' W H)."""
        value = self.total + float(rest)
        # On a close fit the two terms nearly cancel, so use the definition instead.
        return value if value > 1e-3 * self.total else self.objective(x)

    def contains(self, x: Array) -> bool:
        """Say whether no entry is negative."""
        return bool(x.min() >= 0)

    def repair(self, x: Array) -> Array:
        """Reflect an extrapolated point, and raise entries too small to grow again."""
        x = np.abs(x)
        largest = x.T.copy().max(axis=0)  # much quicker than along the short rows
        return x.clip(min=1e-8 * largest[:, None])

    def as_start(self, start: Any) -> Array:
        """Accept a pair (W, H), or the two already stacked."""
        (m, n), rank = self.V.shape, self.rank
        if (
            isinstance(start, tuple | list)
            and len(start) == 2
            and np.ndim(start[0]) == 2
        ):
            W, H = as_matrix(start[0], "start W"), as_matrix(start[1], "start H")
            if (W.shape, H.shape) != ((m, rank), (rank, n)):
                raise ValueError(
                    f"start must have shapes {m, rank} and {rank, n}, "
                    f"not {W.shape} and {H.shape}"
                )
            start = np.vstack([W, H.T])
        x = as_matrix(start, "start")
        if x.shape != (m + n, rank):
            raise ValueError(
                f"start must be a pair (W, H), or a stack of shape {m + n, rank}, "
                f"but has shape {x.shape}"
            )
        require_nonnegative(x, "start", x)
        return super().as_start(x)

    def random_start(self, rng: np.random.Generator) -> Array:
        """Draw factors whose product has roughly the row and column means of V."""
        means = np.concatenate([self.V.mean(axis=1), self.V.mean(axis=0)])
        sizes = means / np.sqrt(self.rank * means[self.blocks[0]].mean() or 1.0)
        x: Array = sizes[:, None] * rng.uniform(0.1, 1.9, (len(sizes), self.rank))
        return x
