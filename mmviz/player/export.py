"""Save recorded states as pictures: PNG or SVG for one, and PDF or GIF for a run of steps."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from mmviz.player import style
from mmviz.player.recorder import Recording

MAX_FRAMES = 1001
LINE = 17  # points, for each line of text below the panels


def save_pictures(
    recording: Recording, title: str, position: Sequence[int], path: Path
) -> None:
    """Write the state at `position`, or every step through it, as the suffix says."""
    scene, kind = recording.scene, path.suffix.lower()[1:]
    positions = [list(position)]
    if kind in ("pdf", "gif") and (i := scene["stepper"]) is not None:
        steps = range(len(scene["controls"][i]["keys"]))
        positions = [[*position[:i], n, *position[i + 1 :]] for n in steps]
    if len(positions) > MAX_FRAMES:
        raise ValueError(
            f"a {kind} may have {MAX_FRAMES:,} steps, but this figure has "
            f"{len(positions):,}. Record fewer steps."
        )
    file = io.BytesIO()  # so that a failure leaves an earlier file as it was
    with matplotlib.style.context(["default", style.RC]):
        sheets = _sheets(recording, title, positions)
        if kind == "pdf":
            with PdfPages(file) as pages:
                for sheet in sheets:
                    pages.savefig(sheet)
        elif kind == "gif":
            first, *rest = map(_frame, sheets)
            pause = int(np.clip(12_000 / len(positions), 40, 750))
            first.save(
                file, "gif", save_all=True, append_images=rest, duration=pause, loop=0
            )
        else:
            for sheet in sheets:
                sheet.savefig(file, format=kind, dpi=4 * 72)
    path.write_bytes(file.getvalue())


def _sheets(
    recording: Recording, title: str, positions: list[list[int]]
) -> Iterator[Figure]:
    """Yield a page for each position. All have one size, so that nothing jumps."""
    scene, panels = recording.scene, recording.panels
    sizes = np.array([panel.figure.get_size_inches() for panel in panels]) * 72
    left = style.WIDTH if recording.relief else 0
    width = left + sizes[:, 0].sum()
    shape = [len(control["keys"]) for control in scene["controls"]]
    states = [int(np.ravel_multi_index(p, shape)) if p else 0 for p in positions]
    texts = [
        _lines(scene, title, position, state, width)
        for position, state in zip(positions, states, strict=True)
    ]
    bottom = LINE * max(map(len, texts)) + 6
    height = bottom + sizes[:, 1].max()
    for state, lines in zip(states, texts, strict=True):
        sheet = Figure((width / 72, height / 72), facecolor="white")
        for i, line in enumerate(lines, 1):
            sheet.text(8 / width, (bottom - LINE * i + 3) / height, line, size=11)
        if recording.relief:
            box = (0, bottom / height, left / width, 1 - bottom / height)
            recording.relief(sheet.add_axes(box, projection="3d"), state)
        with ExitStack() as stack:
            x = left
            for panel, calls, (w, h) in zip(
                panels, recording.calls[state], sizes, strict=True
            ):
                stack.enter_context(panel.showing(calls))
                stack.enter_context(_moved(panel.figure, x / 72, (height - h) / 72))
                sheet.add_artist(_Inset(panel.figure))
                x += w
            yield sheet


class _Inset(Artist):
    """Draws a panel's own figure on a larger one."""

    def __init__(self, inset: Figure) -> None:
        super().__init__()
        self.inset = inset

    def draw(self, renderer: Any) -> None:
        self.inset.set_dpi(self.figure.dpi)
        self.inset.draw(renderer)


@contextmanager
def _moved(figure: Figure, x: float, y: float) -> Iterator[None]:
    """Place a figure's lower left corner so many inches from the origin."""
    corners = figure.bbox_inches.get_points().copy()
    figure.bbox_inches.set_points(corners + (x, y))
    try:
        yield
    finally:
        figure.bbox_inches.set_points(corners)


def _frame(sheet: Figure) -> Image.Image:
    png = io.BytesIO()
    sheet.savefig(png, format="png", dpi=2 * 72)
    return Image.open(png).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)


def _lines(
    scene: dict[str, Any], title: str, position: list[int], state: int, width: float
) -> list[str]:
    """Write the title, the controls' values and the read-outs, in lines that fit."""
    pairs = [
        (control["label"], control["texts"][i])
        for control, i in zip(scene["controls"], position, strict=True)
    ]
    pairs += [(r["label"], r["texts"][r["states"][state]]) for r in scene["readouts"]]
    words = re.findall(r"(?:<[^>]*>|\S)+", title)
    values = [f"{label} = {text}" for label, text in pairs if text]

    def wrap(parts: list[str], gap: str) -> list[str]:
        lines: list[str] = []
        for part in parts:
            longer = html.unescape(re.sub("<[^>]*>", "", gap.join([*lines[-1:], part])))
            fits = (
                lines and 6.5 * len(longer) < width - 16
            )  # a letter is under 6.5 wide
            lines[-1:] = [lines[-1] + gap + part] if fits else [*lines[-1:], part]
        return lines

    return list(map(_mathtext, wrap(words, " ") + wrap(values, ";   ")))


def _mathtext(label: str) -> str:
    """Turn the HTML of a label into text for matplotlib, keeping its scripts."""

    def script(match: re.Match[str]) -> str:
        inside = re.sub(r"<[^>]*>|[{}\\$]", "", match[2])
        return rf"${'_' if match[1] == 'sub' else '^'}{{\text{{{inside}}}}}$"

    label = re.sub(r"<(sub|sup)>(.*?)</\1>", script, label.replace("$", r"\$"))
    return html.unescape(re.sub("<[^>]*>", "", label).replace("$$", ""))
