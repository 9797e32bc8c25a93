"""Make a figure from ordinary matplotlib calls."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mmviz.core.inputs import as_count, as_number
from mmviz.player import style
from mmviz.player.figure import Figure, checked_controls
from mmviz.player.recorder import record


def animate(
    draw: Callable[..., Any],
    background: Callable[..., Any] | None = None,
    *,
    panels: int = 1,
    height: int | Sequence[int] = 260,
    aspect: float | None = None,
    name: str = "figure",
    title: str = "",
    caption: str = "",
    description: str = "",
    **controls: Any,
) -> Figure:
    """Record a drawing at every setting of its controls.

    Parameters
    ----------
    draw : callable
        ``draw(ax, **state)`` draws what moves, with the methods of matplotlib's axes (they
        return no artists) and ``ax.handle(x, y, "control")`` for a point to drag. It may
        return a dict of read-outs. With several panels, `ax` is a list.
    background : callable, optional
        ``background(ax)`` draws what stays, on real axes. Limits that it leaves free are
        fitted to all states. Moving artists cover it, except where its z-order is 5 or more.
        Labels given in either function make a legend below the panel.
    panels : int
        How many axes, from 1 to 6. They stack on a narrow screen.
    height : int or sequence of int
        The height of each panel in pixels, at a width of 340.
    aspect : float, optional
        Make a figure of one panel fill the width of the page, in this ratio of width to
        height, from 1 to 4. The figure is recorded twice, since a phone keeps the usual size.
    name : str
        Names the figure in links and saved files. Make it unique on its page.
    title : str
        A heading above the figure.
    caption : str
        What to notice. Like labels and read-outs, it may hold simple ``$x_n$`` mathematics.
    description : str
        What the picture shows, for a screen reader. By default, the caption.
    **controls
        A range, an array or ``(low, high, step)`` makes a slider; a list or dict, a choice;
        a bool, a toggle. `Slider`, `Steps`, `Choice` and `Toggle` give more say, and an
        ipywidgets control stays linked. Together they may have up to 20,000 states.

    Returns
    -------
    Figure
    """
    if not callable(draw):
        raise TypeError(f"draw must be a function, not {draw!r}")
    panels = as_count(panels, "panels", high=6)
    heights = [as_count(h, "height", 80, 1200) for h in np.ravel(height).tolist()]
    if len(heights) not in (1, panels):
        raise ValueError(
            f"height has {len(heights)} values, but there are {panels} panels"
        )
    if aspect is not None and not 1 <= as_number(aspect, "aspect") <= 4:
        raise ValueError(f"aspect must be between 1 and 4, not {aspect}")
    if aspect is not None and panels > 1:
        raise ValueError(
            "aspect is for a figure of one panel. Several panels already fill the width "
            "of the page; give them a height instead."
        )
    checked = checked_controls(controls)
    _require_arguments(draw, controls)
    recording = record(draw, background, heights * (panels // len(heights)), checked)
    if aspect is not None:
        wide = record(draw, background, [style.WIDE / aspect], checked, style.WIDE)
        recording.scene["wide"] = {key: wide.scene[key] for key in ("panels", "pieces")}
        recording.panels, recording.calls = wide.panels, wide.calls  # for slides
    return Figure(recording, checked, name, caption, description, title)


def still(draw: Callable[..., Any], **options: Any) -> Figure:
    """Make a figure with no controls, in the same style and both themes.

    Parameters
    ----------
    draw : callable
        ``draw(ax)`` draws on real matplotlib axes.
    **options
        `panels`, `height`, `aspect`, `name`, `title`, `caption` and `description`,
        as in `animate`.

    Returns
    -------
    Figure
    """
    return animate(lambda ax: None, draw, **options)


def _require_arguments(draw: Callable[..., Any], controls: dict[str, Any]) -> None:
    """Refuse a keyword that is neither an option nor an argument of the drawing function."""
    try:
        inspect.signature(draw).bind(None, **controls)
    except TypeError as error:
        raise TypeError(
            f"draw must take the axes and one argument for each control {list(controls)}: "
            f"{error}"
        ) from None
