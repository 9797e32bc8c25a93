"""The panels that `show` chooses from. Each draws a background, and then any half-step."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.layout import Parts
from mmviz.core.problem import Array, Problem, sense
from mmviz.core.rounding import SLACK
from mmviz.core.trace import Trace
from mmviz.player import style
from mmviz.player.progress import Accelerated
from mmviz.player.slices import along_step, values
from mmviz.player.steps import draw_move, half_step
from mmviz.player.window import window


class Curves:
    """The objective of one variable, with the current surrogate and the one before."""

    description = "The objective as a curve, with the current point."

    def __init__(
        self, problem: Problem, run: Trace, domain: Any, rival: Accelerated | None
    ) -> None:
        self.rival, self.names = rival, _names(problem, run)
        self.problem, self.run, self.path = problem, run, run.iterates.ravel()
        points = _all_points(run, rival)
        low, high = window(problem, points, points.reshape(-1, 1), domain, 0.7)[:, 0]
        visited = self.path[(low <= self.path) & (self.path <= high)]
        self.x = np.union1d(np.linspace(low, high, 240), visited)  # kinks may sit there
        points = self.x.reshape(-1, *np.shape(run.x))
        bounds = [problem.surrogate(anchor) for anchor in run.iterates[:-1]]
        self.f = values(problem, problem.objective, points)
        self.g = [values(problem, g, points) for g in bounds]
        self.optima = [g(x) for g, x in zip(bounds, run.iterates[1:], strict=True)]

    def background(self, ax: Any) -> None:
        """Draw f, and frame the heights that the run visits rather than a nearby pole."""
        ax.plot(self.x, self.f, **style.objective(label="objective $f$"))
        _hatch_gaps(ax, self.x, self.f)
        seen = np.concatenate(
            [self.run.values, self.optima, self.rival.values if self.rival else []]
        )
        seen = seen[np.isfinite(seen)]
        reach = 2 * np.ptp(seen) or np.inf
        near = (self.f > seen.min() - reach) & (self.f < seen.max() + reach)
        seen = np.append(seen, self.f[near])
        pad = np.ptp(seen) or abs(seen[0]) or 1.0
        below, above = (0.3, 0.08) if self.problem.maximize else (0.08, 0.3)
        ax.set(xlabel=self.names[0], ylabel="value", xlim=self.x[[0, -1]])
        ax.set(ylim=(seen.min() - below * pad, seen.max() + above * pad))

    def draw(self, ax: Any, step: float) -> None:
        """Draw one half-step."""
        done, n = half_step(step)
        if self.rival:
            points = np.column_stack([self.rival.path, self.rival.values])
            self.rival.draw(ax, points, step, linestyle="none")
        if not self.problem.has_surrogate:
            past = self.path[:done], self.run.values[:done]
            ax.plot(*past, **style.path(linestyle="none"))
            ax.plot(
                self.path[done], self.run.values[done], **style.iterate(label="$x_n$")
            )
            return
        if n > 0 and step % 1:
            ax.plot(self.x, self.g[n - 1], **style.previous())
        ends = self.path[n : n + 2], self.run.values[n : n + 2], self.optima[n]
        draw_move(ax, step, self.x, self.g[n], *ends)


class StepCut:
    """The objective and its surrogate along the line of one step, ready to draw.

    Late steps are tiny, so the picture is zoomed until the step has length 1, and so has
    the change that the surrogate promises. It zooms out if the true change would not fit.

    Parameters
    ----------
    problem : Problem
        What is optimized.
    anchor : array_like
        Where the step begins.

    Attributes
    ----------
    t : ndarray
        Places on the line: 0 is the anchor, and 1 is the next iterate.
    f, g : ndarray
        The height at which each function is drawn there.
    """

    t = np.arange(-6, 27) / 10
    _ENDS = np.searchsorted(t, [0, 1])

    def __init__(self, problem: Problem, anchor: ArrayLike) -> None:
        cut = np.array(along_step(problem, anchor, self.t))
        self._sign, self._before = sense(problem.maximize), cut[0, self._ENDS[0]]
        rises = self._sign * (cut[:, self._ENDS] - self._before)
        unit = np.nanmax([abs(rises[1, 1]), *rises.flat, *(-rises / 3).flat])
        visible = unit > SLACK / 10 * abs(self._before)  # or else it is all rounding
        self._unit = unit if visible else math.inf
        self.f, self.g = self.heights(cut)

    def heights(self, values: ArrayLike) -> Array:
        """Convert values of any function to heights in this picture."""
        heights: Array = (np.asarray(values) - self._before) / self._unit
        return heights

    def draw(
        self,
        ax: Any,
        step: float = 0.5,
        labels: tuple[str, str] = ("objective $f$", "surrogate $g$"),
    ) -> None:
        """Draw the whole panel, axes included.

        Parameters
        ----------
        ax : axes
            Where to draw.
        step : float
            The value of a `Steps` control with two phases. At 0 there is no bound yet, at
            a half it is built, and at a whole number the point has moved.
        labels : (str, str)
            The names of the two curves in the legend.
        """
        sign, promised = self._sign, self.g[self._ENDS[1]]
        ax.set(xlim=self.t[[0, -1]], xlabel="along the step")
        ax.set_xticks([0, 1], ["anchor", "next point"])
        ax.set(ylim=sorted([-3.2 * sign, 1.4 * sign]), yticks=[])
        ax.set(ylabel="value, zoomed to the step")
        levels = {"before": 0.0, "promised": promised} if step > 0 else {"before": 0.0}
        for word, level in levels.items():
            if math.isfinite(level):
                ax.plot(self.t[[0, -1]], [level, level], **style.guide())
                ax.text(-0.55, level - 0.22 * sign, word, va="center")
        ax.plot(self.t, self.f, **style.objective(label=labels[0]))
        ends = (0, 1), self.f[self._ENDS], promised
        draw_move(
            ax, step, self.t, self.g, *ends, (labels[1], "its optimum", "current point")
        )


class Slices:
    """The cut along each step of a run."""

    description = "The objective and its surrogate along the line of the current step."

    def __init__(self, problem: Problem, anchors: Iterable[Array]) -> None:
        self.cuts = [StepCut(problem, anchor) for anchor in anchors]

    def background(self, ax: Any) -> None:
        """Leave everything to the cuts, which label their own axes."""

    def draw(self, ax: Any, step: float) -> None:
        """Draw one half-step."""
        self.cuts[half_step(step)[1]].draw(ax, step)


class Contours:
    """A map of two variables, with the path and the contour of the surrogate through its anchor."""

    description = "Contours of the objective, with the path of the iterates."

    def __init__(
        self, problem: Problem, run: Trace, domain: Any, rival: Accelerated | None
    ) -> None:
        self.rival, self.names = rival, _names(problem, run)
        self.problem, self.run, self.sign = problem, run, sense(problem.maximize)
        self.path = path = run.iterates.reshape(-1, 2)
        # The first surrogate's level set is roughly a ball about its optimum.
        radius, spans = np.abs(path[1] - path[0]), np.ptp(path, axis=0)
        unlike_units = SLACK < spans.min() / (spans.max() or 1) < 0.05
        if not unlike_units:
            radius = np.hypot(*radius)
        points = _all_points(run, rival)
        framed = np.vstack([points.reshape(-1, 2), path[1] - radius, path[1] + radius])
        self.window = window(problem, points, framed, domain, 0.2)

    def _heights(
        self, f: Callable[[Array], float], window: Array, side: int
    ) -> tuple[Array, Array, Array]:
        x, y = np.meshgrid(*np.linspace(window[0], window[1], side).T)
        points = np.stack([x, y], axis=-1).reshape(-1, *np.shape(self.run.x))
        return x, y, self.sign * values(self.problem, f, points).reshape(x.shape)

    def background(self, ax: Any) -> None:
        """Shade f, most strongly where it is best."""
        x, y, z = self._heights(self.problem.objective, self.window, 61)
        outside = np.isnan(z)
        shares = np.linspace(0, 1, 13) ** 1.7
        levels = np.unique(np.quantile(0 if outside.all() else z[~outside], shares))
        if len(levels) > 1:
            shades = style.SHADE(np.linspace(0, 1, len(levels) - 1))
            ax.contourf(x, y, z, levels, colors=shades)
            ax.contour(
                x, y, z, levels[1:-1], colors=style.OBJECTIVE, linewidths=0.6, alpha=0.6
            )
        if outside.any():
            ax.contourf(x, y, outside, [0.5, 1.5], colors="none", hatches=["/"])
            ax.fill([], [], **_OUTSIDE)
        ax.set(xlim=self.window[:, 0], xlabel=self.names[0])
        ax.set(ylim=self.window[:, 1], ylabel=self.names[1])

    def draw(self, ax: Any, step: float) -> None:
        """Draw one half-step."""
        done, n = half_step(step)
        if self.rival:
            self.rival.draw(ax, self.rival.path, step)
        if step > 0 and self.problem.has_surrogate:
            self._draw_level_set(ax, n)
            ax.plot(*self.path[n + 1], **style.optimum())
        ax.plot(*self.path[: done + 1].T, **style.path(label="path"))
        ax.plot(*self.path[done], **style.iterate())

    def _draw_level_set(self, ax: Any, n: int) -> None:
        """Look near the step, since the set is about as large as it."""
        g, spans = self.problem.surrogate(self.run.iterates[n]), np.ptp(self.window, 0)
        reach = max(0.02, 4 * np.max(np.abs(self.path[n + 1] - self.path[n]) / spans))
        near = self.path[n + 1] + np.outer([-reach, reach], spans)
        x, y, z = self._heights(g, near.clip(*self.window), 31)
        level = self.sign * g.value
        if np.any(z < level) and np.any(z > level):
            ax.contour(
                x, y, z, [level], colors=style.SURROGATE, linewidths=2, linestyles="--"
            )
        ax.plot([], [], **style.surrogate(label="a contour of $g$"))


_OUTSIDE: dict[str, Any] = {
    "facecolor": "none",
    "hatch": "/",
    "linewidth": 0,
    "label": "outside the domain",
}


def _names(problem: Problem, run: Trace) -> list[str]:
    """Name the axes of one or two variables."""
    if isinstance(problem.layout, Parts):
        return problem.layout.labels()
    return ["$x$"] if np.size(run.x) == 1 else ["first coordinate", "second coordinate"]


def _all_points(run: Trace, rival: Accelerated | None) -> Array:
    """Stack the iterates of both runs."""
    others = np.reshape(rival.path if rival else [], (-1, *np.shape(run.x)))
    return np.concatenate([run.iterates, others])


def _hatch_gaps(ax: Any, x: Array, f: Array) -> None:
    if np.isnan(f).any():
        height = ax.get_xaxis_transform()
        ax.fill_between(x, 0, 1, where=np.isnan(f), transform=height, **_OUTSIDE)
