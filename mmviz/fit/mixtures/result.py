"""What the result of every mixture fit offers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.problem import Array
from mmviz.core.trace import Trace


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MixtureTrace(Trace):
    """A fitted mixture, whose `value` is the total log-likelihood."""

    weights: Array
    means: Array
    n_parameters: int
    _cases: float

    @property
    def aic(self) -> float:
        """Akaike's criterion, -2 `value` + 2 `n_parameters`. Smaller is better."""
        return -2 * self.value + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        """The Bayesian criterion, -2 `value` + `n_parameters` log(cases). Smaller is better."""
        return -2 * self.value + self.n_parameters * math.log(self._cases)

    def predict(self, data: ArrayLike) -> NDArray[np.intp]:
        """Return the most probable component of each new case."""
        return np.asarray(self.predict_proba(data).argmax(axis=1))

    def predict_proba(self, data: ArrayLike) -> Array:
        """Return the probability of each component (columns) given each new case (rows)."""
        with np.errstate(over="ignore", invalid="ignore"):
            log_joint = self._log_joint(data)
        top = log_joint.max(axis=1, keepdims=True)
        if not np.isfinite(top).all():
            raise ValueError(
                f"row {np.isfinite(top).argmin()} of data is so far from every component "
                "that its density overflows. Check its units."
            )
        w: Array = np.exp(log_joint - top)
        w /= w.sum(axis=1, keepdims=True)
        return w

    def _log_joint(self, data: ArrayLike) -> Array:
        """Return the log of pi_j p_j(y_i) at [i, j], up to a constant in each row."""
        raise NotImplementedError
