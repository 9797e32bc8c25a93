"""The stand-in for matplotlib's axes that a drawing function is given.

Making an artist is what costs, and most states repeat most of their neighbours' calls.
So a sketch only notes each call. Every distinct call is drawn once, afterwards.
"""

import copy
import sys
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import TransformNode

_SETTINGS = ("set", "grid", "legend", "axis", "tick_params", "invert_", "margins")
_LOG_PLOTS = {"semilogx": "x", "semilogy": "y", "loglog": "xy"}
# Methods that take the next colour unless they are given one. Fills have their own sequence.
_COLOURED = dict.fromkeys(
    ("plot", "scatter", "step", "bar", "barh", "errorbar", "hist", "stairs"), "lines"
) | dict.fromkeys(("fill", "fill_between", "fill_betweenx"), "fills")
_LIBRARIES = ("pandas", "seaborn", "xarray", "statsmodels", "sklearn")


@dataclass(eq=False)
class Call:
    """One call of a method of the axes, with the first state that made it."""

    path: tuple[Any, ...]  # such as ("plot",) or ("spines", ["top"], "set_visible")
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    cycle: int  # its place in the colour cycle
    state: str

    @cached_property
    def method(self) -> str:
        """The call's name, as it was written after ``ax.``."""
        parts = (f".{p}" if isinstance(p, str) else f"[{p[0]!r}]" for p in self.path)
        return "".join(parts)[1:]

    def apply(self, ax: Axes) -> None:
        """Really make the call."""
        target: Any = ax
        for part in self.path:
            target = getattr(target, part) if isinstance(part, str) else target[part[0]]
        target(*self.args, **self.kwargs)

    @cached_property
    def is_setting(self) -> bool:
        """Whether it changes the axes themselves, which all states share."""
        return len(self.path) > 1 or (
            self.method.startswith(_SETTINGS) and self.method != "set_title"
        )


@dataclass
class Handle:
    """A point that the reader can drag, and the controls that move it."""

    x: float
    y: float
    controls: tuple[str, ...]


class Sketch:
    """Takes the calls of matplotlib's ``Axes``, and also `handle`."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self.distinct: dict[Hashable, Call] = {}
        self.answers: dict[str, Any] = {}  # what each call such as get_ylim() was told
        self._colours: dict[Hashable, int] = {}
        self._used: Counter[str] = Counter()
        self.begin("")

    def begin(self, state: str) -> None:
        """Start on a new state."""
        self.calls: list[Call] = []
        self.handles: list[Handle] = []
        self._state = state
        self._visits: Counter[Hashable] = Counter()

    def handle(self, x: float, y: float, *controls: str) -> None:
        """Put a handle at (x, y). Dragging sets the named controls to bring it nearest."""
        if not controls:
            raise TypeError(
                'a handle needs the name of a control: ax.handle(x, y, "start")'
            )
        self.handles.append(Handle(float(x), float(y), controls))

    def clear(self) -> None:
        """Forget what this state has drawn so far. The background stays."""
        self.calls[:] = [call for call in self.calls if call.is_setting]

    cla = clear

    def __getattr__(self, name: str) -> Any:
        library = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        if library in _LIBRARIES:
            raise TypeError(
                f"{library} needs real axes, and a drawing function gets only a stand-in. "
                'Pass the columns to its methods, as in ax.plot(table["x"], table["y"]), '
                f"or call {library} in the background function."
            )
        real = getattr(self._ax, name)
        if isinstance(real, TransformNode) or name.endswith("axis_transform"):
            return real
        if name == "get_figure":
            return lambda *_: _Member(self, ("figure",))
        if name.startswith("get_"):
            return lambda: self._answer(name)
        return _Member(self, (name,))

    def _answer(self, name: str) -> Any:
        if name not in self.answers:
            figure = self._ax.figure
            stale, self.answers[name] = figure.stale, getattr(self._ax, name)()
            figure.stale = stale  # a question is not a change
        return self.answers[name]

    def note(
        self, path: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> "_NoArtist":
        """Take note of one call."""
        method = path[0]
        if method == "legend" and (args or {"handles", "labels"} & set(kwargs)):
            raise TypeError(
                "all states share one legend, so ax.legend cannot list its entries. Give "
                'each curve its own label instead, as in ax.plot(x, y, label="name").'
            )
        if any(isinstance(argument, _NoArtist) for argument in args):
            raise TypeError(
                "calls in a drawing function return no artist, so there is none to pass "
                "on. Make a colour bar or contour labels in the background function."
            )
        for axis in _LOG_PLOTS.get(method, ""):
            self.note((f"set_{axis}scale",), ("log",), {})
        path = ("plot",) if method in _LOG_PLOTS else path
        cycle = self._colour(path[0], args, kwargs)
        key = repr(path), fingerprint(args), fingerprint(kwargs), cycle
        if key not in self.distinct:
            self.distinct[key] = Call(
                path, _snapshot(args), _snapshot(kwargs), cycle, self._state
            )
        self.calls.append(self.distinct[key])
        return _NoArtist()

    def _colour(
        self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> int:
        """Give a curve one colour in all states, whichever other curves are present.

        A curve is known by its label, or else by the lines of code that lead to it.
        """
        if method not in _COLOURED or not kwargs.keys().isdisjoint(("color", "c")):
            return 0
        family, identity = _COLOURED[method], fingerprint(kwargs.get("label"))
        if not identity:
            frame, identity = sys._getframe().f_back, ()
            while frame and frame.f_globals.get("__name__") != "mmviz.player.recorder":
                identity, frame = (*identity, frame.f_lasti), frame.f_back
        self._visits[family, identity] += 1
        key = family, identity, self._visits[family, identity]
        if key not in self._colours:
            taken = len(self._ax.lines) if family == "lines" else 0
            self._colours[key] = taken + self._used[family]
            tables = [a for a in args if method == "plot" and np.ndim(a) == 2]
            self._used[family] += max((np.shape(a)[1] for a in tables), default=1)
        return self._colours[key]


class _Member:
    """A method of the axes, or a part of them such as ``ax.xaxis``, whose calls are noted."""

    def __init__(self, sketch: Sketch, path: tuple[Any, ...]) -> None:
        self._sketch, self._path = sketch, path

    def __getattr__(self, name: str) -> "_Member":
        if name.startswith(("get_", "__")):
            raise AttributeError(
                f"a drawing function cannot ask a part of the axes for {name}. Do this in "
                "the background function."
            )
        return _Member(self._sketch, (*self._path, name))

    def __getitem__(self, key: Any) -> "_Member":
        return _Member(self._sketch, (*self._path, [key]))

    def __iter__(self) -> NoReturn:
        raise TypeError(
            "a drawing function cannot loop over the parts of the axes. Do this in the "
            "background function."
        )

    def __call__(self, *args: Any, **kwargs: Any) -> "_NoArtist":
        return self._sketch.note(self._path, args, kwargs)


class _NoArtist:
    def __iter__(self) -> Any:
        return iter([self])  # for the habit of writing "line, = ax.plot(...)"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"calls in a drawing function return no artist, so there is no {name!r}. Pass "
            "properties as keywords, or make the artist in the background function."
        )


class _Identity:
    """Stands for an object that cannot be hashed, and keeps its id from being reused."""

    def __init__(self, thing: object) -> None:
        self.thing = thing

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.thing is self.thing


def fingerprint(value: Any) -> Hashable:
    """Return a key that is equal for equal arguments."""
    if value is None or isinstance(value, str | float | int):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(fingerprint, value))
    if isinstance(value, dict):
        return tuple((key, fingerprint(item)) for key, item in value.items())
    if (
        type(value).__module__ == "matplotlib.ticker"
    ):  # each state makes its own locator
        return type(value).__name__, fingerprint(vars(value))
    if hasattr(value, "dtype") and not np.ma.is_masked(value):
        array = np.asarray(value)
        if array.dtype != object:
            return array.shape, array.dtype.str, array.tobytes()
    return value if isinstance(value, range) else _Identity(value)


def _snapshot(value: Any) -> Any:
    """Copy data, which the drawing function may reuse for its next state."""
    if type(value) in (list, tuple):
        kind: Callable[[Any], Any] = type(value)
        return kind(map(_snapshot, value))
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    return copy.copy(value) if hasattr(value, "dtype") else value
