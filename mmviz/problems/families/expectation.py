"""EM's surrogate: the expected log-likelihood of the complete data, plus a constant."""

from abc import abstractmethod
from typing import Generic, TypeVar

from mmviz.core.problem import Array, Problem, Surrogate

Statistics = TypeVar("Statistics")


class EMProblem(Problem, Generic[Statistics]):
    """A likelihood that would be easy to maximize if some hidden data were known.

    A subclass writes `objective`, `e_step`, `m_step` and `complete`. The last three
    exchange the statistics of the complete data, in any form that suits the model.
    """

    maximize = True

    @abstractmethod
    def e_step(self, x: Array) -> tuple[float, Statistics]:
        """Return the log-likelihood at x, and the statistics to expect if x is true."""

    @abstractmethod
    def m_step(self, statistics: Statistics) -> Array:
        """Return the x that best fits these statistics."""

    @abstractmethod
    def complete(self, x: Array, statistics: Statistics) -> float:
        """Evaluate Q, the complete-data log-likelihood, up to terms free of x."""

    def surrogate(self, anchor: Array) -> Surrogate:
        """Take the E step."""
        return EMBound(self, anchor)


class EMBound(Surrogate, Generic[Statistics]):
    """The surrogate g(x | a) = f(a) + Q(x | a) - Q(a | a) at an anchor a.

    It is what `surrogate` returns in `Linkage`, `ABO` and the two mixtures.

    Parameters
    ----------
    problem : Problem
        One of those problems. Its method ``complete`` evaluates Q.
    anchor : ndarray
        The point at which the E step is taken.
    """

    def __init__(self, problem: EMProblem[Statistics], anchor: Array) -> None:
        self.problem, self.anchor = problem, anchor
        self.value, self.statistics = problem.e_step(anchor)

    def __call__(self, x: Array) -> float:
        """Evaluate Q, with the constant that makes it touch."""
        Q, statistics = self.problem.complete, self.statistics
        return self.value + (Q(x, statistics) - Q(self.anchor, statistics))

    def optimize(self) -> Array:
        """Take the M step."""
        return self.problem.m_step(self.statistics)
