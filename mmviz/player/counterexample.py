"""The plot through a counterexample that `check` found."""

from typing import Any

import numpy as np

from mmviz.core.checking.domain import Box, Domain
from mmviz.core.checking.report import Report
from mmviz.core.layout import Parts, Point
from mmviz.core.problem import Array, sense
from mmviz.core.rounding import norm
from mmviz.player import style
from mmviz.player.animate import still
from mmviz.player.figure import Figure
from mmviz.player.slices import values


def counterexample(report: Report, domain: Domain, name: str, title: str) -> Figure:
    """Cut f and g along the line from anchor to point, and magnify what went wrong."""
    verdict = next(verdict for verdict in report.verdicts if not verdict)
    assert verdict.counterexample is not None
    problem = domain.problem
    anchor, point = (_flat(domain, x) for x in verdict.counterexample[:2])
    step, t, marks = _line(domain, anchor, point)
    points = [domain.shaped(anchor + place * step) for place in t]
    with np.errstate(all="ignore"):
        surrogate = problem.surrogate(domain.shaped(anchor))
    f, g = (
        values(problem, problem.objective, points),
        values(problem, surrogate, points),
    )
    x, xlabel = (
        t,
        "along the line (0: anchor" + (", 1: point)" if len(marks) > 1 else ")"),
    )
    if domain.size == 1:
        x, xlabel = anchor + t * step, "$x$"
    start, end = np.searchsorted(t, [marks[0], marks[-1]])

    shown, excess, ylabel = g, g - f, "$g - f$"
    wrong = sense(problem.maximize) * excess < 0
    if verdict is report.touches:
        wrong = np.isfinite(excess)
    elif verdict is not report.bounds and verdict is not report.slopes_agree:
        of_g = problem.has_surrogate and verdict is not report.objective_improves
        shown, letter = (g, "g") if of_g else (f, "f")
        excess, ylabel = shown - shown[start], f"change in ${letter}$ from the anchor"
        # Where the update stays, the fault is a gain that it misses.
        stays = verdict.detail == report.fixed_points.detail
        wrong = (-1 if stays else 1) * sense(problem.maximize) * excess > 0

    def draw(axes: Any) -> None:
        axes[0].plot(x, f, **style.objective(label="objective $f$"))
        if problem.has_surrogate:
            axes[0].plot(x, g, **style.surrogate(label="surrogate $g$"))
        axes[0].plot(x[start], f[start], **style.iterate(label="anchor"))
        axes[0].set(xlabel=xlabel, ylabel="value")
        axes[1].axhline(0, **style.guide())
        axes[1].plot(x, excess, color=style.INK)
        axes[1].fill_between(
            x, excess, where=wrong, color=style.BAD, alpha=0.35, lw=0, label="wrong"
        )
        axes[1].plot(x[start], excess[start], **style.iterate())
        axes[1].set(xlabel=xlabel, ylabel=ylabel)
        cross = style.iterate(color=style.BAD, marker="X", markersize=10)
        axes[0].plot(x[end], shown[end], **cross, label="counterexample")
        axes[1].plot(x[end], excess[end], **cross)
        depth = np.abs(excess[wrong]).max(initial=0)
        if depth > 0:  # the slack elsewhere must not dwarf the violation
            low, high = axes[1].get_ylim()
            axes[1].set_ylim(max(low, -2 * depth), min(high, 2 * depth))

    also = " and its surrogate" if problem.has_surrogate else ""
    return still(
        draw,
        panels=2,
        name=name,
        title=title,
        caption=f"{verdict.detail} The second panel is shaded wherever this check fails.",
        description=f"The objective{also} along a line through the "
        f"counterexample, and a magnified view of the failure. {verdict.detail}",
    )


def _flat(domain: Domain, x: Point) -> Array:
    layout = domain.problem.layout
    return layout.join(x, "x has") if isinstance(layout, Parts) else np.ravel(x)


def _line(
    domain: Domain, anchor: Array, point: Array
) -> tuple[Array, Array, list[float]]:
    """Choose a step, the multiples of it to draw, and those of the anchor and the point."""
    step, marks = point - anchor, [0.0, 1.0]
    if not 0 < norm(step) < np.inf:  # there is only an anchor, so any line will do
        lengths = np.linalg.norm((domain.samples - anchor) / domain.unit, axis=1)
        step, marks = (domain.samples[lengths.argmax()] - anchor) / 4, [0.0]
    back, ahead = 0.0, 1.0  # beyond these, a sampler's set may have ended
    if isinstance(domain, Box) and domain.spans(anchor, 1e-6):
        p, q, s = domain.chord(anchor, step / domain.unit)
        length = norm(q - p) / norm(step)
        back, ahead = max(-s * length, -1.0), np.clip((1 - s) * length, 1.0, 2.0)
    return step, np.union1d(np.linspace(back, ahead, 200), marks), marks
