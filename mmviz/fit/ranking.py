"""Estimate the strengths of teams from a list of games."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.problem import Array
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import Status, Trace
from mmviz.fit.solver import Solver
from mmviz.problems.bradley_terry import BradleyTerry

SQUAREM_STEPS = 60


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BradleyTerryTrace(Trace):
    """A `Trace` whose iterates are the logarithms of strengths that sum to 1.

    Attributes
    ----------
    labels : ndarray
        The teams, sorted. This is the order of `x` and of `strengths`.
    """

    labels: NDArray[Any]

    @property
    def strengths(self) -> Array:
        """The strengths ``exp(x)``, which sum to 1."""
        return np.exp(self.x)

    @property
    def ranking(self) -> dict[Any, float]:
        """Each team's strength under its label, the strongest first."""
        order = np.argsort(-self.x, kind="stable")
        labels, strengths = self.labels[order], self.strengths[order]
        return dict(zip(labels.tolist(), strengths.tolist(), strict=True))


def bradley_terry(
    winners: ArrayLike,
    losers: ArrayLike,
    *,
    start: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> BradleyTerryTrace:
    """Estimate the strengths of teams by maximum likelihood.

    Parameters
    ----------
    winners, losers : array_like
        One pair of labels, text or numbers, for each game. There are no draws. A step
        takes time in proportion to the number of distinct results.
    start : array_like, optional
        Log-strengths, in sorted label order. By default all are equal.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. SQUAREM can stall when few games link the groups of teams, so after
        60 of its steps Nesterov's momentum takes over.

    Returns
    -------
    BradleyTerryTrace
        `strengths` sum to 1 and are in the order of `labels`. `x` holds their logarithms,
        as in `BradleyTerry`, and `value` is the log-likelihood.

    Raises
    ------
    ValueError
        If some teams never lost to the rest, or never met them. No estimate exists then.

    References
    ----------
    Hunter (2004), MM algorithms for generalized Bradley-Terry models, Annals of
    Statistics 32, 384-406.

    Examples
    --------
    >>> fit = bradley_terry(winners=["a", "a", "a", "b"], losers=["b", "b", "b", "a"])
    >>> fit.strengths.round(6).tolist()
    [0.75, 0.25]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    problem = BradleyTerry(winners, losers)
    theta = problem.as_start(np.zeros(len(problem.labels)) if start is None else start)
    steps = SQUAREM_STEPS if accelerate == "squarem" else max_iter
    trace = solver.at_most(steps).solve(problem, _normalized(theta))
    if trace.status == Status.MAX_ITER:
        momentum = solver.but(accelerate="nesterov")
        trace = momentum.resume(trace, problem, "Nesterov's momentum")
    return solver.report(
        BradleyTerryTrace.of(trace, _normalized, labels=problem.labels)
    )


def _normalized(theta: Array) -> Array:
    """Shift each row of log-strengths so that its strengths sum to 1."""
    shifted: Array = theta - theta.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted
