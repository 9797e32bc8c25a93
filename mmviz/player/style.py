"""One look for each role in a figure.

The constants are colours, which the player swaps for lighter ones on a dark page. The
functions give keywords for ``ax.plot``, and differ in dash or marker as well as colour:
``ax.plot(x, g, **style.surrogate(label="g"))``. Their arguments override the role's.
"""

from collections.abc import Callable
from typing import Any

from matplotlib import cbook, colors, lines, rcsetup

OBJECTIVE = "#1f62b5"
SURROGATE = "#c85a00"
ITERATE = "#1c2230"
RIVAL = "#9a3fa8"
GOOD = "#13805a"
BAD = "#cf2240"
DATA = "#6b7483"
GOLD = "#9c7a00"
INK = "#2b303b"
FAINT = "#d5d9e0"
PAPER = "#ffffff"

#: Colours and markers for groups that have no role, such as clusters.
GROUPS = (OBJECTIVE, SURROGATE, GOOD, RIVAL, GOLD, BAD, DATA)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

#: A colour map from strong (low) to clear (high), which suits both themes.
SHADE = colors.ListedColormap(
    [(OBJECTIVE, 0.55 * (1 - i / 63) ** 1.5) for i in range(64)], "shade"
)

DARK = {
    OBJECTIVE: "#6db1ff",
    SURROGATE: "#ffa24d",
    ITERATE: "#f6f8fb",
    RIVAL: "#dd9bea",
    GOOD: "#4fd1a0",
    BAD: "#ff7b8f",
    DATA: "#9ba5b5",
    GOLD: "#e6c94f",
    INK: "#d8dde6",
    FAINT: "#3a4250",
    PAPER: "#14181e",
    "#000000": "#d8dde6",
}

WIDTH = 340  # of a panel, in pixels; a 360 px phone shrinks its 12 px type to no less than 11
WIDE = 640  # of a panel that has an aspect, on a screen with room for it

RC: dict[Any, Any] = {
    "font.size": 12,
    "axes.titlesize": 12,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "text.hinting": "none",
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": DATA,
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": DATA,
    "ytick.color": DATA,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": FAINT,
    "axes.axisbelow": True,
    "axes.prop_cycle": rcsetup.cycler(color=GROUPS),
    "lines.linewidth": 1.8,
    "hatch.color": DATA,
    "image.interpolation": "none",
    "legend.frameon": False,
    "legend.handlelength": 1.7,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.1,
    "legend.labelspacing": 0.25,
    "legend.borderpad": 0.1,
    "legend.borderaxespad": 0.2,
    "contour.negative_linestyle": "solid",
}


def _role(doc: str, **look: Any) -> Callable[..., dict[str, Any]]:
    def keywords(**changes: Any) -> dict[str, Any]:
        return look | cbook.normalize_kwargs(changes, lines.Line2D)

    keywords.__doc__ = doc
    return keywords


objective = _role("Draw the objective: solid blue.", color=OBJECTIVE, linewidth=2.4)
surrogate = _role(
    "Draw the surrogate: dashed orange.",
    color=SURROGATE,
    linewidth=2.2,
    linestyle=(0, (3.5, 1.4)),
    zorder=2.2,
)
previous = _role(
    "Draw an earlier surrogate: thin and faint.",
    color=SURROGATE,
    linewidth=1.2,
    linestyle=(0, (3.5, 2.5)),
    alpha=0.45,
)
iterate = _role(
    "Mark the current iterate: a solid dot.",
    color=ITERATE,
    marker="o",
    markersize=8,
    markeredgecolor=PAPER,
    linestyle="none",
    zorder=4,
)
optimum = _role(
    "Mark the surrogate's optimum: an orange diamond.",
    color=SURROGATE,
    marker="D",
    markersize=7,
    markeredgecolor=PAPER,
    linestyle="none",
    zorder=3.5,
)
path = _role(
    "Join the iterates so far: a thin line with dots.",
    color=ITERATE,
    linewidth=1.2,
    marker="o",
    markersize=3,
    zorder=3,
)
rival = _role(
    "Draw a competing method: dotted purple with squares.",
    color=RIVAL,
    linewidth=1.6,
    linestyle=":",
    marker="s",
    markersize=4,
    zorder=2.8,
)
data = _role(
    "Mark observations: small grey dots.",
    color=DATA,
    marker="o",
    markersize=4,
    markeredgewidth=0,
    linestyle="none",
)
guide = _role(
    "Draw a construction line: thin, dotted and grey.",
    color=DATA,
    linewidth=1.1,
    linestyle=":",
)
