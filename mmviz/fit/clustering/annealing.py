"""Run the schedule of power k-means, with one surrogate for each step.

`anneal` builds two for each step, since it evaluates each new iterate at its old order too.
Here the step number is part of the variable, so that the whole schedule is one MM algorithm.
"""

import math
from collections.abc import Sequence

import numpy as np

from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.core.trace import Trace
from mmviz.fit.clustering.fast_power import FastPowerClustering
from mmviz.fit.solver import Solver
from mmviz.problems.lloyd import KMeans


def follow_schedule(
    orders: Sequence[float],
    last: FastPowerClustering | KMeans,
    start: Array,
    solver: Solver,
) -> Trace:
    """Take one step at each of the finite `orders`, and then solve `last`, of order -inf.

    The record is that of ``anneal(..., falling=True)``. Only `last` is ever accelerated.
    """
    orders = orders[: solver.max_iter]  # a run that is cut short also ends on `last`
    if not orders:
        trace = solver.solve(last, start)
    else:
        stages = [FastPowerClustering(last.points, last.k, s) for s in orders]
        plain = solver.but(max_iter=len(orders), accelerate=None)
        trace = plain.solve(
            _Stages([*stages, last]), np.append(last.as_start(start), 0)
        )
        trace = Trace.of(trace, lambda xs: xs[:, :-1].reshape(-1, *start.shape))
        if not trace.broke_down:
            trace = solver.resume(trace, last, "Lloyd's algorithm")
    parameters = np.full(len(trace.values), -math.inf)
    parameters[: len(orders)] = orders[: len(parameters)]
    return Trace.of(trace, parameters=parameters)


class _Stages(Problem):
    """The objective f(mu, n) = f_n(mu), where f_0 >= f_1 >= ... are those of `problems`.

    The variable holds the entries of the centres mu, and then n.
    """

    terminates = True  # n changes at every step, so no early stage passes for the end

    def __init__(self, problems: Sequence[FastPowerClustering | KMeans]) -> None:
        self.problems, self.last = problems, len(problems) - 1

    def split(self, x: Array) -> tuple[Array, int]:
        """Return mu and n. The last problem stands for all later ones."""
        n = min(max(round(x[-1]), 0), self.last)
        return x[:-1].reshape(self.problems[0].k, -1), n

    def objective(self, x: Array) -> float:
        mu, n = self.split(x)
        return self.problems[n].objective(mu)

    def surrogate(self, anchor: Array) -> Surrogate:
        return _Stage(self, anchor)


class _Stage(Surrogate):
    """The surrogate of f_n, which also lies above every later objective."""

    def __init__(self, stages: _Stages, anchor: Array) -> None:
        self.split, self.last, self.anchor = stages.split, stages.last, anchor
        mu, self.n = stages.split(anchor)
        self.g = stages.problems[self.n].surrogate(mu)
        self.value = self.g.value

    def __call__(self, x: Array) -> float:
        mu, n = self.split(x)
        return self.g(mu) if n >= self.n else math.inf

    def optimize(self) -> Array:
        return np.append(self.g.optimize(), min(self.n + 1, self.last))
