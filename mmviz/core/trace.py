"""What a run returns."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from mmviz.core.describe import brief
from mmviz.core.inputs import as_count
from mmviz.core.plots import PLOTS
from mmviz.core.problem import Array, sense
from mmviz.core.table import Table

TIE = 1e-9  # objectives this close, relatively, may differ by rounding alone


class Status(StrEnum):
    """Why a run ended. Each member equals its name in lower case."""

    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    NOT_MONOTONE = "not_monotone"
    NOT_FINITE = "not_finite"
    DEGENERATE = "degenerate"

    def __repr__(self) -> str:
        return repr(self.value)


class ConvergenceWarning(UserWarning):
    """A run ended with a status other than ``converged``."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Trace:
    """The record of one run.

    Attributes
    ----------
    values : ndarray
        The objective at the start and after each step.
    iterates : ndarray
        The start and the point after each step. Past two million numbers they are
        thinned evenly; the first and the last always stay. If x has named parts, this is
        a dict with one such array for each name.
    kept : ndarray of int
        The step of each row of `iterates`, so ``values[kept]`` matches them.
    parameters : ndarray or None
        In an annealed run, the parameter at which each of `values` was computed.
    status : Status
        Why the run ended.
    message : str
        The same in words, with a remedy if one is needed.
    n_updates, n_evaluations : int
        How often a surrogate was optimized, and how often one was built (which
        evaluates the objective). Rejected proposals count.
    rate : float
        The observed rate of the MM map: the ratio of the last two step lengths that stand
        clear of rounding error. It is NaN unless the run ended with two plain MM steps on
        one problem, so an accelerated run has no rate.
    maximize : bool
        Whether larger values are better.
    """

    values: Array
    iterates: Array
    kept: NDArray[np.intp]
    parameters: Array | None
    status: Status
    message: str
    n_updates: int
    n_evaluations: int
    rate: float
    maximize: bool

    @property
    def x(self) -> Array:
        """The last iterate, in the form of the start."""
        x: Array = self._row(-1)
        return x

    @property
    def value(self) -> float:
        """The objective at `x`."""
        return float(self.values[-1])

    @property
    def converged(self) -> bool:
        """Whether the status is ``converged``."""
        return self.status == Status.CONVERGED

    @property
    def broke_down(self) -> bool:
        """Whether the run ended in a failure that more steps would not mend."""
        return self.status not in (Status.CONVERGED, Status.MAX_ITER)

    @property
    def n_iter(self) -> int:
        """The number of steps. An accelerated step may hold several updates."""
        return len(self.values) - 1

    def table(self, rows: int = 12) -> Table:
        """Tabulate the first and last steps, at most `rows` in all."""
        rows = as_count(rows, "rows", low=2)
        header = ["step", "x", "objective", "change"]
        header += [] if self.parameters is None else ["parameter"]

        def row(i: int) -> list[str]:
            n = self.kept[i]
            change = f"{self.values[n] - self.values[n - 1]:.2e}" if n else ""
            cells = [
                str(n),
                brief(self._row(i), 8),
                f"{self.values[n]:.10g}",
                change,
            ]
            if self.parameters is not None:
                cells.append(f"{self.parameters[n]:.4g}")
            return cells

        count = len(self.kept)
        if count <= rows:
            return Table(header, map(row, range(count)))
        first, last = range(rows - rows // 2), range(count - rows // 2, count)
        return Table(header, [*map(row, first), ["..."] * len(header), *map(row, last)])

    def plot(self, name: str = "convergence", title: str = "") -> Any:
        """Plot the objective by step, and its distance from the final value.

        `name` names the returned `Figure` in links and saved files, and `title` heads it.
        """
        return PLOTS["convergence"](self, name, title)

    def warn(self) -> Self:
        """Issue a `ConvergenceWarning` unless the run converged, and return the trace."""
        if not self.converged:
            level, frame = 1, sys._getframe()
            while frame.f_back and frame.f_globals.get("__name__", "").startswith(
                "mmviz."
            ):
                level, frame = level + 1, frame.f_back  # point at the caller's own line
            warnings.warn(
                f"{self.status}: {self.message}", ConvergenceWarning, stacklevel=level
            )
        return self

    @classmethod
    def of(
        cls,
        trace: "Trace",
        convert: Callable[[Array], Array] | None = None,
        **changes: Any,
    ) -> Self:
        """Rebuild a trace as this class, adding or replacing fields.

        `convert` maps the whole stack of iterates, from the coordinates in which a
        method works to those in which its user thinks.
        """
        known = {field.name: getattr(trace, field.name) for field in fields(Trace)}
        if convert is not None:
            known["iterates"] = convert(trace.iterates)
        return cls(**known | changes)

    def _row(self, i: int) -> Any:
        stack: Any = self.iterates
        return (
            {k: v[i] for k, v in stack.items()} if isinstance(stack, dict) else stack[i]
        )

    def __repr__(self) -> str:
        rate = "" if math.isnan(self.rate) else f", rate={self.rate:.3g}"
        return (
            f"{type(self).__name__}(status={self.status!r}, value={self.value:.8g}, "
            f"x={brief(self.x)}, n_iter={self.n_iter}, n_updates={self.n_updates}, "
            f"n_evaluations={self.n_evaluations}{rate})"
        )


T = TypeVar("T", bound=Trace)


def best(traces: Iterable[T]) -> T:
    """Pick the winner among runs from different starts.

    Parameters
    ----------
    traces : iterable of Trace
        The runs. Only two are held in memory at a time.

    Returns
    -------
    Trace
        The run with the best objective. A run that broke down wins only if all did.
    """

    def better(leader: T, rival: T) -> T:
        # A collapsed run can have the best objective, so its status is judged first.
        if leader.broke_down != rival.broke_down:
            return rival if leader.broke_down else leader
        # The earlier run keeps a tie, so that rounding error never decides.
        if math.isclose(leader.value, rival.value, rel_tol=TIE):
            return rival if rival.converged and not leader.converged else leader
        return min(leader, rival, key=lambda run: sense(run.maximize) * run.value)

    return reduce(better, traces)
