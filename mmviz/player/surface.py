"""A height field in three dimensions, beside its contour map."""

from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap, to_hex
from matplotlib.ticker import MaxNLocator
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from mmviz.core.inputs import as_array, as_vector
from mmviz.core.problem import Array
from mmviz.player.figure import Figure, checked_controls
from mmviz.player.markup import markup
from mmviz.player.recorder import record

MAX_SIDE = 201
MAX_HEIGHTS = 20_000_000
TOP = 4095  # heights are sent as whole numbers up to this
# Bands are narrower near the bottom, where the minima are.
LEVELS = np.linspace(0, 1, 17) ** 1.35
COLOURS = [
    to_hex(c) for c in matplotlib.colormaps["YlGnBu_r"](np.linspace(0.08, 0.9, 16))
]
MARK = {
    "color": "#ff5a36",
    "markeredgecolor": "#fffffe",
    "marker": "v",
    "markersize": 9,
}


def surface(
    height: Callable[..., ArrayLike],
    x: ArrayLike,
    y: ArrayLike,
    *,
    labels: tuple[str, str, str] = ("x", "y", "height"),
    name: str = "surface",
    title: str = "",
    caption: str = "",
    description: str = "",
    **controls: Any,
) -> Figure:
    """Draw a surface that the reader can turn, and its contour map, with local minima marked.

    Each state is scaled to its own range of heights, which a read-out gives.

    Parameters
    ----------
    height : callable
        ``height(X, Y, **state)`` returns the heights over ``X, Y = np.meshgrid(x, y)``.
    x, y : array_like
        The grid: increasing, with 3 to 201 points a side.
    labels : (str, str, str)
        The names of the three axes.
    name, title, caption, description, **controls
        As in `animate`. All states together may hold 20 million heights.

    Returns
    -------
    Figure
    """
    xs, ys = _grid_line(x, "x"), _grid_line(y, "y")
    checked = checked_controls(controls)
    if (
        xs.size
        * ys.size
        * np.prod([len(c.values) for c in checked.values()], dtype=float)
        > MAX_HEIGHTS
    ):
        raise ValueError(
            f"the states hold over {MAX_HEIGHTS:,} heights; use fewer or a coarser grid"
        )
    states = []

    def background(ax: Any) -> None:
        ax.set(xlim=xs[[0, -1]], ylim=ys[[0, -1]], xlabel=labels[0], ylabel=labels[1])

    def draw(ax: Any, **state: Any) -> dict[str, Any]:
        z = as_array(height(*np.meshgrid(xs, ys), **state), "height")
        if z.shape != (ys.size, xs.size):
            raise ValueError(
                f"height must have shape {(ys.size, xs.size)}, not {z.shape}"
            )
        unit = (z - z.min()) / (np.ptp(z) or 1)
        rows, columns = grid_minima(z).T
        ax.contourf(xs, ys, unit, levels=LEVELS, colors=COLOURS)
        ax.plot(xs[columns], ys[rows], linestyle="none", label="local minimum", **MARK)
        # Second differences of a smooth surface are small, so they compress well.
        whole = np.rint(unit * TOP).astype(int)
        differences = np.diff(np.diff(whole, axis=0, prepend=0), axis=1, prepend=0)
        states.append(
            {
                "differences": differences.ravel().tolist(),
                "minima": (rows * xs.size + columns).tolist(),
            }
        )
        return {
            f"minima on this {xs.size} × {ys.size} grid": len(rows),
            labels[2]: f"{z.min():.4g} to {z.max():.4g}",
        }

    def relief(ax: Any, state: int) -> None:
        """Draw the view for a saved picture. On a page, the player draws it."""
        differences = np.reshape(states[state]["differences"], (ys.size, xs.size))
        z = differences.cumsum(axis=0).cumsum(axis=1) / TOP
        bands = ListedColormap(COLOURS)
        ax.plot_surface(
            *np.meshgrid(xs, ys),
            z,
            cmap=bands,
            norm=BoundaryNorm(LEVELS, bands.N),
            rcount=100,
            ccount=100,
        )
        rows, columns = np.divmod(np.array(states[state]["minima"], int), xs.size)
        ax.plot(xs[columns], ys[rows], z[rows, columns], ls="none", zorder=9, **MARK)
        ax.locator_params(nbins=4)
        ax.set(xlabel=labels[0], ylabel=labels[1], zticks=[])
        ax.set_box_aspect(None, zoom=0.9)

    recording = record(draw, background, [310], checked)
    recording.relief = relief
    recording.scene["surface"] = {
        "axes": [_axis(xs, labels[0]), _axis(ys, labels[1])],
        "label": markup(labels[2]),
        "top": TOP,
        "levels": LEVELS.tolist(),
        "colours": COLOURS,
        "mark": MARK["color"],
        "states": states,
    }
    return Figure(recording, checked, name, caption, description, title)


def grid_minima(z: ArrayLike) -> NDArray[np.intp]:
    """Find the interior nodes of a grid that lie below all eight neighbours.

    Parameters
    ----------
    z : array_like
        The heights. A dip of under a billionth of their range counts as flat.

    Returns
    -------
    ndarray
        One (row, column) pair for each minimum.
    """
    heights = as_array(z, "z")
    blocks = sliding_window_view(heights, (3, 3))
    higher = blocks > heights[1:-1, 1:-1, None, None] + 1e-9 * np.ptp(heights)
    return np.argwhere(higher.sum(axis=(2, 3)) == 8) + 1


def _grid_line(values: ArrayLike, name: str) -> Array:
    line = as_vector(values, name)
    if not 3 <= line.size <= MAX_SIDE or np.any(np.diff(line) <= 0):
        raise ValueError(f"{name} must be increasing, with 3 to {MAX_SIDE} points")
    return line


def _axis(line: Array, label: str) -> dict[str, Any]:
    """Describe an axis on a scale from -1 to 1."""
    ticks = [
        t
        for t in MaxNLocator(4).tick_values(line[0], line[-1])
        if line[0] <= t <= line[-1]
    ]
    ends = line[[0, -1]]
    return {
        "label": markup(label),
        "nodes": np.interp(line, ends, [-1, 1]).round(4).tolist(),
        "ticks": [
            [np.interp(t, ends, [-1, 1]), f"{t:g}".replace("-", "−")] for t in ticks
        ],
    }
