"""Run a drawing function through every state of its controls, and pool what it draws."""

import io
import itertools
import math
import re
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import matplotlib.style
import numpy as np
from PIL import Image

from mmviz.player import style
from mmviz.player.controls import MAX_STATES, Control
from mmviz.player.markup import markup
from mmviz.player.panel import DrawingError, Panel
from mmviz.player.sketch import Call, Handle

MAX_BYTES = 100_000_000  # of SVG, before compression


@dataclass
class Recording:
    """All that the player needs, and a picture of the first state for where it cannot run."""

    scene: dict[str, Any]
    png: bytes
    # For saving pictures: the panels, each state's calls on each, and any view in 3-D.
    panels: list[Panel]
    calls: list[list[list[Call]]]
    relief: Callable[[Any, int], None] | None = None


@dataclass
class _State:
    calls: list[list[Call]]  # for each panel
    handles: list[list[Handle]]
    readouts: dict[str, str]


def record(
    draw: Callable[..., Any],
    background: Callable[..., Any] | None,
    heights: Sequence[float],
    controls: Mapping[str, Control],
    width: float = style.WIDTH,
) -> Recording:
    """Record every state. They are numbered with the last control varying fastest."""
    shape = [len(control.values) for control in controls.values()]
    if math.prod(shape) > MAX_STATES:
        sizes = " x ".join(
            f"{n} ({name})" for name, n in zip(controls, shape, strict=True)
        )
        raise ValueError(
            f"{sizes} makes {math.prod(shape):,} states, and the limit is "
            f"{MAX_STATES:,}. Give the controls fewer values."
        )
    with matplotlib.style.context(["default", style.RC]):
        panels = [Panel(height, width) for height in heights]
        with _without_pyplot():
            if background is not None:
                background(_one_or_all([panel.ax for panel in panels]))
            for panel in panels:
                panel.figure.stale = False  # any change to a real artist sets it again
            states = [
                _sketch(draw, panels, dict(zip(controls, values, strict=True)))
                for values in itertools.product(*(c.values for c in controls.values()))
            ]
        pieces: dict[str, int] = {}
        scene = {
            "controls": [control.describe(name) for name, control in controls.items()],
            "stepper": _stepper(controls),
            "panels": [
                _film(panel, [state.calls[i] for state in states], pieces)
                | {
                    "handles": _handles(
                        panel, [s.handles[i] for s in states], list(controls)
                    )
                }
                for i, panel in enumerate(panels)
            ],
            "pieces": list(pieces),
            "readouts": _readouts(states),
            "dark": style.DARK,
        }
        first = states[
            int(np.ravel_multi_index([c.first for c in controls.values()], shape))
            if controls
            else 0
        ]
        png = _side_by_side(list(map(Panel.photograph, panels, first.calls)))
        return Recording(scene, png, panels, [state.calls for state in states])


def _stepper(controls: Mapping[str, Control]) -> int | None:
    """Choose the control that back, forward and play move: the steps, or the likeliest."""
    kinds = [control.kind for control in controls.values()]
    for wanted, among in [
        ("steps", kinds),
        ("step", list(controls)),
        ("slider", kinds),
    ]:
        if wanted in among:
            return among.index(wanted)
    return len(kinds) - 1 if kinds else None


@contextmanager
def _without_pyplot() -> Iterator[None]:
    """Refuse calls such as ``plt.plot``, which draw on some other figure."""

    def open_figures() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums()) if pyplot else set()

    before = open_figures()
    current = sys.modules["matplotlib.pyplot"].gcf() if before else None
    if current:
        current.stale = False
    try:
        yield
    finally:
        opened = open_figures() - before
        for number in opened:
            sys.modules["matplotlib.pyplot"].close(number)
    if opened or (current and current.stale):
        raise DrawingError(
            "plt functions draw on another figure. Call the methods of the axes that your "
            "function is given: ax.plot for plt.plot, ax.set_title for plt.title, and so on."
        )


def _one_or_all(axes: list[Any]) -> Any:
    return axes[0] if len(axes) == 1 else axes


def _sketch(
    draw: Callable[..., Any], panels: list[Panel], values: dict[str, Any]
) -> _State:
    name = (
        ", ".join(f"{key}={value!r}" for key, value in values.items())
        or "its only state"
    )
    sketches = [panel.sketch for panel in panels]
    for sketch in sketches:
        sketch.begin(name)
    try:
        result = draw(_one_or_all(sketches), **values)
    except Exception as error:
        raise DrawingError(f"drawing failed at {name}: {error!r}") from error
    if any(panel.figure.stale for panel in panels):
        raise DrawingError(
            "the drawing function changed something that the background made, such as a "
            "line or twin axes, and all states share those. Draw what moves on the axes "
            "that the function is given. For a second scale, use a second panel."
        )
    readouts = result if isinstance(result, Mapping) else {}
    return _State(
        [sketch.calls for sketch in sketches],
        [sketch.handles for sketch in sketches],
        {str(label): _write(value) for label, value in readouts.items()},
    )


def _write(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    inexact = isinstance(value, Real) and not isinstance(value, Integral)
    text = f"{value:.6g}" if inexact else str(value)
    return re.sub(r"(?<![\w)-])-(?=\d)", "−", text)  # a true minus sign


def _film(
    panel: Panel, states: list[list[Call]], pieces: dict[str, int]
) -> dict[str, Any]:
    """Render a panel's distinct calls, and list the pieces that make each state."""
    settings = [{call for call in calls if call.is_setting} for calls in states]
    for each in settings:
        for call in each ^ settings[0]:
            raise DrawingError(
                f"ax.{call.method} at {call.state} differs from other states, but all states "
                "share their axes. Make the call in the background function. Text that "
                "changes can go in ax.set_title, ax.text or a read-out."
            )
    frame = panel.freeze()
    drawn: dict[Hashable, tuple[float, int]] = {}
    size = 0
    for call in panel.sketch.distinct.values():
        if not call.is_setting:
            zorder, svg = panel.render(call)
            drawn[call] = zorder, pieces.setdefault(svg, len(pieces))
            if (size := size + len(svg)) > MAX_BYTES:
                raise ValueError(
                    f"a panel's states exceed {MAX_BYTES // 10**6} MB of SVG. Draw "
                    "fewer points or states, or move more to the background."
                )
    layers = [
        sorted(
            (drawn[call] for call in calls if call in drawn), key=lambda pair: pair[0]
        )
        for calls in states
    ]
    return frame | {
        "defs": "".join(panel.renderer.defs.values()),
        "states": [[piece for _, piece in layer] for layer in layers],
    }


def _handles(
    panel: Panel, states: list[list[Handle]], names: list[str]
) -> list[dict[str, Any]]:
    """Give each handle its place in every state; off the panel where it is absent."""
    places: dict[tuple[str, ...], Any] = {}
    for i, handles in enumerate(states):
        for handle in handles:
            if handle.controls not in places:
                if unknown := set(handle.controls) - set(names):
                    raise ValueError(
                        f"a handle names {sorted(unknown)}, but the controls are {names}"
                    )
                places[handle.controls] = np.full((len(states), 2), np.nan)
            places[handle.controls][i] = handle.x, handle.y
    return [
        {"controls": [names.index(name) for name in controls]}
        | dict(zip("xy", panel.locate(points).astype(int).T.tolist(), strict=True))
        for controls, points in places.items()
    ]


def _readouts(states: list[_State]) -> list[dict[str, Any]]:
    columns = []
    for label in dict.fromkeys(label for state in states for label in state.readouts):
        texts: dict[str, int] = {}
        chosen = [
            texts.setdefault(state.readouts.get(label, ""), len(texts))
            for state in states
        ]
        columns.append(
            {
                "label": markup(label),
                "texts": list(map(markup, texts)),
                "states": chosen,
            }
        )
    return columns


def _side_by_side(images: list[Image.Image]) -> bytes:
    size = sum(image.width for image in images), max(image.height for image in images)
    sheet = Image.new("RGB", size, "white")
    for i, image in enumerate(images):
        sheet.paste(image, (i * image.width, 0), image)
    png = io.BytesIO()
    sheet.quantize(96, Image.Quantize.FASTOCTREE).save(png, "png")
    return png.getvalue()
