"""The log-likelihood and the E step that all finite mixtures share."""

from abc import abstractmethod

import numpy as np

from mmviz.core.problem import Array
from mmviz.core.rounding import SLACK
from mmviz.numerics.densities import log_sum_exp
from mmviz.problems.families.expectation import EMProblem

LOG_TINY = (
    -300.0
)  # no responsibility is below exp(-300), so that no M step divides by 0


class Mixture(EMProblem[Array]):
    """The log-likelihood f = sum_i n_i log sum_j pi_j p_j(y_i) of k components.

    Component j has the weight pi_j and the density p_j, and the case y_i was seen n_i
    times. The E step gives the responsibilities w_ij = pi_j p_j(y_i) / sum_l pi_l p_l(y_i).
    A subclass writes `log_joint` and `m_step`.
    """

    k: int
    counts: Array

    @abstractmethod
    def log_joint(self, x: Array) -> Array:
        """Return the log of pi_j p_j(y_i), at [i, j]."""

    def objective(self, x: Array) -> float:
        """Evaluate the log-likelihood."""
        return float(self.counts @ log_sum_exp(self.log_joint(x)))

    def e_step(self, x: Array) -> tuple[float, Array]:
        """Return f(x), and the responsibilities w[i, j] that Bayes' rule gives."""
        log_joint = self.log_joint(x)  # log of pi_j p_j(y_i)
        log_density = log_sum_exp(log_joint)  # log of its sum over j
        w = np.exp(np.maximum(log_joint - log_density[:, None], LOG_TINY))
        return float(self.counts @ log_density), w

    def complete(self, x: Array, w: Array) -> float:
        """Evaluate Q = sum_ij n_i w_ij log(pi_j p_j(y_i))."""
        return float(self.counts @ (w * self.log_joint(x)).sum(axis=1))

    def memberships(self, x: Array) -> Array:
        """Return the responsibilities, with a row for each case."""
        return self.e_step(x)[1]


def emptied(weights: Array) -> str | None:
    """Describe a component that has lost all its cases, if there is one."""
    if weights.min() > SLACK:
        return None
    return (
        f"component {weights.argmin()} has lost all its weight. Start it nearer to "
        "the data, or use fewer components."
    )
