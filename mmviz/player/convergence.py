"""The convergence plot of a trace."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from mmviz.core.rounding import SLACK
from mmviz.core.trace import Trace
from mmviz.player import style
from mmviz.player.animate import still
from mmviz.player.figure import Figure


def convergence(trace: Trace, name: str, title: str) -> Figure:
    """Plot the objective, and on a log scale its distance from the last value."""
    gaps = np.abs(trace.values[:-1] - trace.value)
    gaps[gaps <= SLACK / 100 * abs(trace.value)] = np.nan  # only rounding is left
    look = style.objective(
        marker="o" if trace.n_iter <= 40 else "", markersize=4, linewidth=1.8
    )

    def draw(axes: Any) -> None:
        axes[0].plot(trace.values, **look)
        axes[0].set(ylabel="objective")
        axes[1].plot(gaps, **look)
        axes[1].set(
            ylabel="distance from the last value",
            yscale="linear" if np.isnan(gaps).all() else "log",
        )
        axes[1].set_xlim(axes[0].get_xlim())
        for ax in axes:
            ax.set(xlabel="step")
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))

    return still(
        draw,
        panels=2,
        name=name,
        title=title,
        caption=f"{trace.message[:1].upper()}{trace.message[1:]} "
        "A straight line on the log scale means linear convergence.",
        description="The objective at each step, and on a log scale its distance from "
        f"the last value. The status is {trace.status}.",
    )
