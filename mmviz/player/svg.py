"""A matplotlib renderer that writes small, self-contained pieces of SVG.

Matplotlib's own SVG renderer writes one whole document, with six decimals. A figure here
has thousands of states, so paths are relative and in whole tenths of a pixel, and equal
shapes give equal text, which can be pooled and compresses well.
"""

import base64
import hashlib
import io
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Transform
from PIL import Image

UNIT = 10  # SVG units to a pixel


class Renderer(RendererBase):
    """Collects the SVG of whatever draws itself on it. The y axis runs up from zero."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__()
        self.width, self.height = width, height
        self.parts: list[str] = []
        self.defs: dict[str, str] = {}

    def take(self) -> str:
        """Hand over what has been drawn since the last call."""
        svg, self.parts = "".join(self.parts), []
        return svg

    def flipy(self) -> bool:
        """Ask for text positions measured from the bottom, like all others."""
        return False

    def get_canvas_width_height(self) -> tuple[float, float]:
        """Return the size in pixels."""
        return self.width, self.height

    def option_scale_image(self) -> bool:
        """Take images at their own resolution, and let the browser enlarge them."""
        return True

    def option_image_nocomposite(self) -> bool:
        """Keep images apart."""
        return True

    def draw_path(
        self,
        gc: GraphicsContextBase,
        path: Path,
        transform: Transform,
        rgbFace: Any = None,
    ) -> None:
        """Write one line or filled shape."""
        hatched = gc.get_hatch() is not None
        page = None if rgbFace is not None or hatched else self._page()
        if outline := _outline(path, transform, page):
            paint = _paint(gc, rgbFace)
            if paint != 'fill="none"':
                self._add(gc, f'<path {paint} d="M0 0{outline}"/>')
            if hatched:
                self._add(
                    gc, f'<path fill="url(#{self._hatch(gc)})" d="M0 0{outline}"/>'
                )

    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        """Write one marker at each vertex of a path."""
        self._stamp(
            gc,
            _outline(marker_path, marker_trans),
            trans.transform(path.vertices),
            rgbFace,
        )

    def draw_path_collection(
        self,
        gc: GraphicsContextBase,
        master_transform: Transform,
        paths: Any,
        all_transforms: Any,
        offsets: Any,
        offset_trans: Transform,
        facecolors: Any,
        edgecolors: Any,
        linewidths: Any,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        """Write a scatter plot as a few groups of equal markers, and anything else plainly."""
        n, dashes = len(offsets), args[0] if args else kwargs["linestyles"]
        matrices = master_transform.get_matrix() @ np.reshape(
            all_transforms, (-1, 3, 3)
        )
        # A marker is a small, solid shape of about unit size, scaled to some pixels.
        markers = (
            len(paths) == 1
            and n > 1
            and len(matrices) > 0
            and np.abs(paths[0].vertices).max(initial=0) <= 1.5
            and np.abs(matrices).max() < 30
            and not any(pattern for _, pattern in dashes)
        )
        if not markers or gc.get_hatch():
            super().draw_path_collection(
                gc,
                master_transform,
                paths,
                all_transforms,
                offsets,
                offset_trans,
                facecolors,
                edgecolors,
                linewidths,
                *args,
                **kwargs,
            )
            return
        columns = [
            (np.round(matrices.reshape(-1, 9), 1), 9),
            (facecolors, 4),
            (edgecolors, 4),
            (linewidths, 1),
        ]
        looks = np.hstack([np.resize(column, (n, width)) for column, width in columns])
        points = offset_trans.transform(np.ma.filled(offsets, np.nan))
        groups: dict[tuple[float, ...], list[int]] = {}
        for i, look in enumerate(looks.tolist()):
            groups.setdefault(tuple(look), []).append(i)
        for key, members in groups.items():
            gc.set_alpha(None)  # type: ignore[arg-type]  # each colour carries its own
            gc.set_foreground(key[13:17], isRGBA=True)  # type: ignore[arg-type]
            gc.set_linewidth(key[17])
            shape = Affine2D(np.reshape(key[:9], (3, 3)))
            self._stamp(gc, _outline(paths[0], shape), points[members], key[9:13])

    def draw_gouraud_triangles(self, *args: Any, **kwargs: Any) -> None:
        """Refuse smooth shading, which SVG lacks."""
        raise ValueError(
            'Gouraud shading cannot be drawn. Leave out shading="gouraud", or use '
            "ax.contourf with many levels."
        )

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        """Write text as outlines, so that it needs no font and can hold no markup."""
        size = prop.get_size_in_points()
        turn = f"rotate({-angle:g})" if angle else ""
        place = f"translate({x * UNIT:.0f} {-y * UNIT:.0f}){turn}scale({size / 50:g})"
        glyphs = _glyphs(s, prop.copy(), ismath)
        self._add(
            gc,
            f'<path {_colour("fill", gc.get_rgb(), gc)} data-size="{size:g}" '
            f'transform="{place}" d="M0 0{glyphs}"/>',
        )

    def draw_image(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        im: Any,
        transform: Any = None,
    ) -> None:
        """Write an image as a PNG."""
        height, width = im.shape[:2]
        place = (
            Affine2D()
            if transform is None
            else Affine2D().scale(1 / width, 1 / height) + transform
        )
        place += Affine2D().translate(x, y).scale(UNIT, -UNIT)
        matrix = " ".join(f"{v:.6g}" for v in place.get_matrix()[:2].T.ravel())
        png = io.BytesIO()
        Image.fromarray(im).save(png, "png")
        self._add(
            gc,
            f'<image width="{width}" height="{height}" transform="matrix({matrix})" '
            f'opacity="{gc.get_alpha():g}" style="image-rendering:pixelated" '
            f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>',
        )

    def _page(self) -> tuple[float, float, float, float]:
        return -10, -10, self.width + 10, self.height + 10

    def _stamp(
        self, gc: GraphicsContextBase, outline: str, points: Any, face: Any
    ) -> None:
        page = self._page()
        points = points[((points > page[:2]) & (points < page[2:])).all(axis=1)]
        stamps = [
            f"M{round(x * UNIT)} {round(-y * UNIT)}{outline}"
            for x, y in points.tolist()
        ]
        paint = _paint(gc, face, dashed=False)
        # One path is far quicker to paint, but overlaps show only between separate ones.
        edged = (
            "stroke" in paint
            and face is not None
            and tuple(face[:3]) != gc.get_rgb()[:3]
        )
        shapes = stamps if edged or "opacity" in paint else ["".join(stamps)]
        if stamps:
            self._add(
                gc,
                f"<g {paint}>" + "".join(f'<path d="{d}"/>' for d in shapes) + "</g>",
            )

    def _add(self, gc: GraphicsContextBase, svg: str) -> None:
        path, transform = gc.get_clip_path()
        if path is not None and transform is not None:
            svg = self._clipped(svg, _outline(path, transform))  # type: ignore[arg-type]
        if (box := gc.get_clip_rectangle()) is not None:
            left, bottom, right, top = (
                round(v * UNIT) for v in box.get_points().ravel().tolist()
            )
            svg = self._clipped(svg, f"M{left} {-bottom}H{right}V{-top}H{left}z")
        self.parts.append(svg)

    def _clipped(self, svg: str, outline: str) -> str:
        name = self._define("clipPath", f'><path d="M0 0{outline}"/>')
        return f'<g clip-path="url(#{name})">{svg}</g>'

    def _hatch(self, gc: GraphicsContextBase) -> str:
        side = 72 * UNIT
        lines = _outline(gc.get_hatch_path(), Affine2D().scale(72).translate(0, -72))
        ink = gc.get_hatch_color()
        return self._define(
            "pattern",
            (
                f' patternUnits="userSpaceOnUse" width="{side}" height="{side}"><path '
                f'{_colour("stroke", ink)} {_colour("fill", ink)} stroke-width="{UNIT}" '
                f'd="M0 0{lines}"/>'
            ),
        )

    def _define(self, tag: str, body: str) -> str:
        """Name a definition by its content, so that panels can share a page."""
        name = "d" + hashlib.sha1(body.encode()).hexdigest()[:7]
        self.defs[name] = f'<{tag} id="{name}"{body}</{tag}>'
        return name


def _outline(path: Path, transform: Transform, page: Any = None) -> str:
    """Write a path in relative moves from the origin, without points that change nothing."""
    curved = path.codes is not None and not {3, 4}.isdisjoint(
        np.asarray(path.codes).tolist()
    )
    path = path.cleaned(
        transform,
        remove_nans=True,
        clip=page,
        curves=True,
        simplify=len(path) > 32 and not curved,
    )
    points = np.rint(np.clip(np.nan_to_num(path.vertices), -1e6, 1e6) * (UNIT, -UNIT))
    words, last, x0, y0, start, controls = [], "", 0, 0, (0, 0), 0
    for (x, y), code in zip(
        points.astype(int).tolist(), np.asarray(path.codes).tolist(), strict=True
    ):
        if code == Path.CLOSEPOLY:
            words.append(last := "z")
            x0, y0 = start
        elif code:
            letter = " mlqc"[code]
            words.append(f"{' ' if letter == last != 'm' else letter}{x - x0} {y - y0}")
            last, controls = letter, (controls + 1) % max(code - 1, 1)
            if controls == 0:  # a curve's control points do not move the pen
                x0, y0 = x, y
            if letter == "m":
                start = x, y
    return "".join(words).replace(" -", "-")


@lru_cache(maxsize=4096)
def _glyphs(text: str, font: FontProperties, ismath: Any) -> str:
    """Outline text at a size of 50 pixels, which keeps its curves smooth on a projector."""
    vertices, codes = text_to_path.get_text_path(font, text, ismath=ismath)
    scale = Affine2D().scale(50 / text_to_path.FONT_SCALE)
    return _outline(Path(vertices, codes), scale) if len(vertices) else ""


def _colour(attribute: str, rgba: Any, gc: GraphicsContextBase | None = None) -> str:
    red, green, blue = (round(255 * float(v)) for v in rgba[:3])
    alpha = (
        gc.get_alpha()
        if gc and gc.get_forced_alpha()
        else rgba[3]
        if len(rgba) > 3
        else 1
    )
    opacity = f' {attribute}-opacity="{alpha:.2g}"' if alpha < 1 else ""
    return f'{attribute}="#{red:02x}{green:02x}{blue:02x}"{opacity}'


def _paint(gc: GraphicsContextBase, face: Any, dashed: bool = True) -> str:
    clear = face is None or (len(face) > 3 and face[3] == 0)
    paint = 'fill="none"' if clear else _colour("fill", face, gc)
    if gc.get_linewidth() > 0 and np.asarray(gc.get_rgb())[3] > 0:
        paint += f" {_colour('stroke', gc.get_rgb(), gc)}"
        paint += f' stroke-width="{gc.get_linewidth() * UNIT:.3g}"'
        if dashed and (dashes := gc.get_dashes()[1]) is not None:
            paint += f' stroke-dasharray="{" ".join(f"{d * UNIT:.0f}" for d in np.ravel(dashes))}"'
        elif gc.get_capstyle() == "round":
            paint += ' stroke-linecap="round"'
    return paint
