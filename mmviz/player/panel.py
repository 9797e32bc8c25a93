"""One panel of a figure: its fixed frame, and the SVG of each call made on it."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from mmviz.player import style
from mmviz.player.sketch import Call, Sketch, fingerprint
from mmviz.player.svg import UNIT, Renderer
from mmviz.player.wrapping import wrap

MAX_LEGEND = 12
FOREGROUND = 5  # background artists of this z-order or more cover the moving ones


class Panel:
    """A matplotlib figure of one axes, at one pixel to the point."""

    def __init__(self, height: float, width: float = style.WIDTH) -> None:
        self.width = width
        self.figure = Figure((width / 72, height / 72), dpi=72, layout="constrained")
        self.canvas = FigureCanvasAgg(self.figure)
        self.ax = self.figure.add_subplot()
        self.ax.locator_params(nbins=6)  # more ticks would crowd so narrow a panel
        self.sketch = Sketch(self.ax)
        self._placed = False  # whether the axes have their place, which wrapping needs
        self._reusable: dict[Hashable, Any] = {}

    def freeze(self) -> dict[str, Any]:
        """Settle the limits, the legend and the layout, and render all that never moves."""
        ax, calls = self.ax, list(self.sketch.distinct.values())
        for call in calls:
            if call.is_setting:
                with _blame(call):
                    call.apply(ax)
        calls = [call for call in calls if not call.is_setting]
        if ax.get_autoscalex_on() or ax.get_autoscaley_on():
            self._fit_limits(calls)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        self._add_legend(calls)
        self._lay_out([call for call in calls if call.method == "set_title"])
        self._check_answers()
        self._reusable.clear()

        width, height = self.figure.bbox.size
        self.renderer = Renderer(width, height)
        divider = ax.add_artist(_Divider())
        self.figure.draw(self.renderer)
        divider.remove()
        under, _, over = self.renderer.take().partition(_Divider.MARK)
        return {
            "points": self.width,
            "width": round(width * UNIT),
            "height": round(height * UNIT),
            "under": under,
            "over": over,
        }

    def render(self, call: Call) -> tuple[float, str]:
        """Return the z-order and the SVG of what one call draws."""
        with _blame(call):
            if artist := self._reuse(call):
                artist.draw(self.renderer)
                return artist.get_zorder(), self.renderer.take()
            with self._artists([call]) as artists:
                for artist in sorted(artists, key=Artist.get_zorder):
                    artist.draw(self.renderer)
            return min(map(Artist.get_zorder, artists), default=0), self.renderer.take()

    def locate(self, points: Any) -> Any:
        """Convert data coordinates to thousandths of the panel, from its top left."""
        share = self.ax.transData.transform(points) / self.figure.bbox.size
        return np.rint(
            np.nan_to_num(share * (1000, -1000) + (0, 1000), nan=-1e6).clip(-1e6, 1e6)
        )

    def showing(self, calls: Iterable[Call]) -> AbstractContextManager[list[Artist]]:
        """Put one state on the panel, for the length of a ``with`` block."""
        return self._artists(call for call in calls if not call.is_setting)

    def photograph(self, calls: Iterable[Call]) -> Image.Image:
        """Paint one state as pixels."""
        with self.showing(calls):
            self.figure.set_dpi(108)
            self.canvas.draw()  # type: ignore[no-untyped-call]
        return Image.fromarray(np.array(self.canvas.buffer_rgba()))  # type: ignore[no-untyped-call]

    @contextmanager
    def _artists(
        self, calls: Iterable[Call], rescale: bool = False
    ) -> Iterator[list[Artist]]:
        """Really make some calls, and afterwards take away what they added."""
        ax = self.ax
        before = ax.get_children()
        titles = {
            t: t.get_text() for t in before if isinstance(t, Text) and t not in ax.texts
        }
        view = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim(), "aspect": ax.get_aspect()}
        for call in calls:
            if call.cycle or "color" not in call.kwargs:
                ax.set_prop_cycle(color=np.roll(style.GROUPS, -call.cycle).tolist())
            with _blame(call):
                call.apply(ax)
        if not rescale and view != {
            name: getattr(ax, f"get_{name}")() for name in view
        }:
            ax.set(**view)  # imshow and contour set their own
        known = set(before)
        added = [artist for artist in ax.get_children() if artist not in known]
        changed = [title for title, text in titles.items() if title.get_text() != text]
        for title in changed if self._placed else ():
            wrap(title)
        yield added + changed
        for artist in added:
            artist.remove()
        for title, text in titles.items():
            title.set_text(text)
        ax.containers[:] = [
            c for c in ax.containers if not set(c.get_children()) & set(added)
        ]

    def _reuse(self, call: Call) -> Any:
        """Move an earlier artist of the same look to this call's place, if that is possible."""
        if (
            call.method not in ("plot", "scatter", "text")
            or not 2 <= len(call.args) <= 3
        ):
            return None
        x, y, *rest = call.args
        if not all(isinstance(extra, str) for extra in rest) or not (
            _plain(x) and _plain(y)
        ):
            return None
        if np.size(x) != np.size(y):
            return None
        look = call.method, tuple(rest), fingerprint(call.kwargs), call.cycle
        if call.method == "scatter":
            look += (np.size(x),)  # type: ignore[assignment]  # colours may go point by point
        if look not in self._reusable:
            with self._artists([call]) as (artist,):
                self._reusable[look] = artist
            artist.axes = self.ax  # removal cut these ties, which drawing needs
            artist.set_figure(self.figure)
        artist = self._reusable[look]
        if call.method == "plot":
            artist.set_data(np.atleast_1d(x), np.atleast_1d(y))
        elif call.method == "scatter":
            artist.set_offsets(np.column_stack([np.ravel(x), np.ravel(y)]))
        else:
            artist.set_position((x, y))
        return artist

    def _lay_out(self, titles: list[Call]) -> None:
        """Place the axes, with room for long labels and for the tallest of the titles."""
        figure, ax = self.figure, self.ax
        for twin in figure.axes[1:]:
            if twin.get_shared_x_axes().joined(twin, ax):
                twin.spines["right"].set_visible(True)
        figure.draw_without_rendering()
        self._placed = True
        headings = [
            t for t in ax.get_children() if isinstance(t, Text) and t not in ax.texts
        ]
        fixed = [*headings, *figure.texts, ax.xaxis.label, ax.yaxis.label]

        def height(title: Call) -> int:
            with self._artists([title]) as texts:
                return sum(
                    t.get_text().count("\n") + 1 for t in texts if isinstance(t, Text)
                )

        # A label on two lines narrows the axes, and then another text may need a break.
        for turn in range(3):
            if not any([wrap(text) for text in fixed]) and (turn or not titles):
                break
            with self._artists(sorted(titles, key=height)[-1:]):
                figure.draw_without_rendering()
        figure.set_layout_engine("none")

    def _check_answers(self) -> None:
        """Refuse a drawing that relied on limits, or the like, which have since changed."""
        for name, told in self.sketch.answers.items():
            if fingerprint(getattr(self.ax, name)()) != fingerprint(told):
                raise DrawingError(
                    f"ax.{name}() is not known until every state has been drawn. Set it in "
                    "the background function. For a line or a band across the whole panel, "
                    "use ax.axvline, ax.axhline or ax.axvspan."
                )

    def _fit_limits(self, calls: list[Call]) -> None:
        """Widen the limits that the author left free, until they hold every state."""
        for call in calls:
            plain = len(call.args) >= 2 and all(map(_plain, call.args[:2]))
            with _blame(call):
                if (
                    call.method in ("plot", "scatter")
                    and plain
                    and "transform" not in call.kwargs
                ):
                    points = np.column_stack([np.ravel(v) for v in call.args[:2]])
                    self.ax.update_datalim(points)
                elif call.method not in ("text", "annotate", "set_title"):
                    with self._artists([call], rescale=True):
                        pass
        if not np.isfinite(self.ax.dataLim.get_points()).any():
            # Text sets no limits. With nothing else, frame it if it leaves the unit square.
            with self._artists(c for c in calls if c.method in ("text", "annotate")):
                texts = [
                    t for t in self.ax.texts if t.get_transform() is self.ax.transData
                ]
                places = np.reshape([text.get_position() for text in texts], (-1, 2))
            inside = np.all((places >= 0) & (places <= 1))
            self.ax.update_datalim([(0, 0), (1, 1)] if inside else places)
            self.ax.margins(0 if inside else 0.3)
        self.ax.autoscale_view()

    def _add_legend(self, calls: list[Call]) -> None:
        """List every label of every state below the axes, where it can cover nothing."""
        labelled = {
            call.kwargs["label"]: call for call in calls if call.kwargs.get("label")
        }
        if len(labelled) > MAX_LEGEND:
            raise ValueError(
                f"the legend would have {len(labelled)} entries, and the limit is {MAX_LEGEND}. "
                "All states share it, so return changing numbers as read-outs."
            )
        own: dict[str, Any] = {}  # the entries of a legend that the background made
        for legend in filter(None, (ax.get_legend() for ax in self.figure.axes)):
            texts = (text.get_text() for text in legend.get_texts())
            own |= zip(texts, legend.legend_handles, strict=True)
            legend.remove()
        with self._artists(labelled.values()):
            entries: dict[str, Any] = {}
            for ax in self.figure.axes:
                entries |= zip(*ax.get_legend_handles_labels()[::-1], strict=True)
            labels, handles = list(own | entries), list((own | entries).values())
            for rows in range(1, len(labels) + 1):
                columns = -(-len(labels) // rows)
                legend = self.figure.legend(
                    handles, labels, ncols=columns, loc="outside lower center"
                )
                size = legend.get_window_extent().size
                if size[0] <= self.width - 8 or columns == 1:
                    self.figure.set_figheight(
                        self.figure.get_figheight() + (size[1] + 6) / 72
                    )
                    break
                legend.remove()


class _Divider(Artist):
    """Marks the place of the moving artists among the fixed ones."""

    MARK = "<!---->"
    zorder = FOREGROUND - 1e-6

    def draw(self, renderer: Any) -> None:
        renderer.parts.append(self.MARK)


def _plain(values: Any) -> bool:
    """Say whether values are a number or a flat list of numbers."""
    array = np.asanyarray(values)
    return array.ndim <= 1 and array.dtype.kind in "fiu" and not np.ma.is_masked(array)


@contextmanager
def _blame(call: Call) -> Iterator[None]:
    try:
        yield
    except DrawingError:
        raise
    except Exception as error:
        raise DrawingError(
            f"ax.{call.method} failed at {call.state}: {error}"
        ) from error


class DrawingError(ValueError):
    """A figure could not be drawn in one of its states."""
