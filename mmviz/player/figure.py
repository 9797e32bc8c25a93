"""A recorded figure, as a live widget, as HTML and as a picture."""

import base64
import gzip
import json
import os
import re
import uuid
from collections.abc import Mapping
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from mmviz.player.controls import Control, as_control
from mmviz.player.export import save_pictures
from mmviz.player.markup import markup
from mmviz.player.recorder import Recording

_JS = Path(__file__).parent / "js"
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>:root { color-scheme: light dark; font-family: system-ui, sans-serif }
main { max-width: 70rem; margin: 1rem auto; padding: 0 2px }</style></head>
<body><main>{figure}</main></body></html>
"""
_STILL = (
    "<style>@supports (container-type: inline-size) { .mm-still { display: none } }</style>"
    '<p class="mm-still">This is a still picture. Its controls need Chrome 105, Firefox '
    "113, Safari 16.4 or a later browser, and in a notebook its cell must be run.</p>"
)
_FILES = ("dom", "panel", "surface", "controls", "links", "share", "player", "element")
# One inline script, since a page opened from a file may not import another. It is one
# function, so that a figure can save itself by writing out that function's source.
_PLAYER = "".join(
    [
        "function mmPlayer() {\n",
        f"const STYLES = {json.dumps((_JS / 'player.css').read_text('utf-8'))};\n",
        f"const PAGE = {json.dumps(_PAGE)};\n".replace("<", r"\u003c"),
        *((_JS / f"{name}.js").read_text("utf-8") for name in _FILES),
        "}\n",
    ]
)


class Figure(anywidget.AnyWidget):
    """What `animate`, `show` and `surface` return: an ipywidget with a trait for each control.

    Setting a trait moves the figure to the nearest recorded state, and ``observe`` and
    ``link`` follow the reader. Its output is plain HTML, so a saved notebook still plays
    when no kernel runs.
    """

    _esm = _PLAYER + (_JS / "widget.js").read_text("utf-8")
    _key = traitlets.Unicode().tag(sync=True)  # ties the HTML outputs to this widget
    _name = traitlets.Unicode().tag(sync=True)
    _scene = traitlets.Unicode().tag(sync=True)
    _position = traitlets.List(traitlets.Int()).tag(sync=True)

    def __init__(
        self,
        recording: Recording,
        controls: Mapping[str, Control],
        name: str,
        caption: str,
        description: str,
        title: str = "",
    ) -> None:
        if not re.fullmatch(r"[\w-]+", name):
            raise ValueError(
                f"name must be letters, digits, hyphens or underscores, not {name!r}"
            )
        if not isinstance(title, str):
            raise TypeError(
                f"title must be text, not {title!r}. If it is a control, give it another name."
            )
        self._controls, self._recording = dict(controls), recording
        self._title, self._caption = markup(title), markup(caption)
        self._description = markup(description or caption or name)
        scene = recording.scene | {
            "name": name,
            "title": self._title,
            "caption": self._caption,
            "description": self._description,
        }
        packed = gzip.compress(
            json.dumps(scene, separators=(",", ":")).encode(), 6, mtime=0
        )
        super().__init__(
            _key=uuid.uuid4().hex,
            _name=name,
            _scene=base64.b64encode(packed).decode(),
            _position=[control.first for control in controls.values()],
        )
        self.add_traits(**{key: _Setting(control) for key, control in controls.items()})
        self.observe(self._follow_reader, "_position")
        for i, (key, control) in enumerate(controls.items()):
            self.observe(partial(self._move, i, control), key)
            if control.widget is not None:
                traitlets.link((control.widget, "value"), (self, key))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the figure to a file, in its current state.

        Parameters
        ----------
        path : path-like
            Its ending gives the format. ``.html`` is one live page, which needs nothing
            else. ``.png`` and ``.svg`` are pictures, with the values of the controls and the
            read-outs. ``.pdf`` has one page for each step, and ``.gif`` plays the steps, up
            to 1,001 of them; the other controls keep their values.
        """
        file = Path(path)
        if file.suffix.lower() in (".html", ".htm"):
            page = _PAGE.replace("{title}", self._name).replace(
                "{figure}", self._html()
            )
            file.write_text(page, "utf-8")
        elif file.suffix.lower() in (".png", ".svg", ".pdf", ".gif"):
            save_pictures(self._recording, self._title, self._position, file)
        else:
            raise ValueError(
                f"path must end in .html, .png, .svg, .pdf or .gif, not {os.fspath(path)!r}"
            )

    def _move(self, i: int, control: Control, change: Any) -> None:
        self._position = [
            *self._position[:i],
            control.index(change.new),
            *self._position[i + 1 :],
        ]

    def _follow_reader(self, change: Any) -> None:
        for (key, control), i in zip(self._controls.items(), change.new, strict=True):
            setattr(self, key, control.values[i])

    def _html(self, key: str = "") -> str:
        """Wrap the player around a picture and a caption, which show where scripts do not run."""
        png = base64.b64encode(self._recording.png).decode()
        alt = re.sub("<[^>]*>", "", self._description)
        return (
            f'<mm-figure id="figure-{escape(self._name)}" data-position="{self._position}" '
            f'data-widget="{key}" '
            f'data-scene="{self._scene}"><p><strong>{self._title}</strong></p>'
            f'<img alt="{alt}" style="max-width:100%" '
            f'src="data:image/png;base64,{png}"><p>{self._caption}</p>{_STILL}</mm-figure>'
            f'<script type="module">({_PLAYER})()</script>'
        )

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        # A widget's own view is left out: it dies with the kernel, and outranks the HTML.
        png = base64.b64encode(self._recording.png).decode()
        return {
            "text/plain": repr(self),
            "text/html": self._html(self._key),
            "image/png": png,
        }, {}

    def __repr__(self) -> str:
        return f"<Figure {self._name}({', '.join(self._controls)})>"


class _Setting(traitlets.TraitType[Any, Any]):
    """A trait that holds one of a control's values."""

    def __init__(self, control: Control) -> None:
        super().__init__(control.values[control.first], allow_none=True)
        self.control = control

    def validate(self, obj: Any, value: Any) -> Any:
        try:
            return self.control.values[self.control.index(value)]
        except ValueError as error:
            raise traitlets.TraitError(f"{self.name}: {error}") from None


def checked_controls(controls: Mapping[str, Any]) -> dict[str, Control]:
    """Read each control, and refuse a name that the widget or its links already use."""
    if sizes := {"figsize", "dpi"} & set(controls):
        raise TypeError(
            f"a figure takes the width of its page, so it has no {sizes.pop()}. Use height, "
            "aspect and panels instead."
        )
    for name in controls:
        if hasattr(Figure, name) or name == "figure":
            raise ValueError(
                f"a control cannot be named {name!r}, which the figure itself uses"
            )
    return {name: as_control(given, name) for name, given in controls.items()}
