"""Ordinary matplotlib habits give the right picture, or a refusal with the remedy."""

import re
import xml.etree.ElementTree as ET

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import EllipseCollection
from matplotlib.ticker import MultipleLocator
from PIL import Image

import mmviz
from mmviz import style

TABLE = pd.DataFrame({"x": [0, 1], "y": [1, 2]})
LONG = "A title with $x_n + 1$ that is far too long for one line of so narrow a panel"


def pieces(scene, state):
    return [scene["pieces"][i] for i in scene["panels"][0]["states"][state]]


def ink(figure, tmp_path):
    """Return which pixels of the saved picture are not white, one to a point."""
    figure.save(tmp_path / "picture.png")
    with Image.open(tmp_path / "picture.png") as image:
        return np.array(image.convert("L").reduce(4)) < 240


def nothing(ax, a):
    pass


@pytest.mark.parametrize(
    ("draw", "remedy"),
    [
        (lambda ax, a: ax.figure.suptitle(f"step {a}"), "can go in ax.set_title"),
        (lambda ax, a: ax.get_figure().suptitle(f"step {a}"), "can go in ax.set_title"),
        (lambda ax, a: ax.title.set_text(f"step {a}"), "can go in ax.set_title"),
        (lambda ax, a: ax.legend(["one"]), "its own label"),
        (lambda ax, a: ax.plot([a, a], np.add(ax.get_ylim(), a)), "ax.axvline"),
        (lambda ax, a: TABLE.plot(ax=ax), r"pandas needs real axes.*ax.plot\(table"),
        (
            lambda ax, a: ax.pcolormesh(np.eye(3), shading="gouraud"),
            "Leave out shading",
        ),
        (lambda ax, a: ax.figure.colorbar(ax.imshow(np.eye(2))), "in the background"),
        (lambda ax, a: [line.remove() for line in ax.lines], "in the background"),
        (lambda ax, a: ax.set_title("m" * 60), "Shorten it"),
    ],
)
def test_what_cannot_be_recorded_is_refused(draw, remedy):
    with pytest.raises(ValueError, match=remedy):
        mmviz.animate(draw, a=range(3))


@pytest.mark.parametrize("already_open", [0, 1])
def test_pyplot_is_refused_and_leaves_no_figure_open(already_open):
    matplotlib.use("agg")
    mine = [plt.figure().number for _ in range(already_open)]
    for draw, background in [(lambda ax, a: plt.plot(a), None), (nothing, plt.title)]:
        with pytest.raises(ValueError, match="ax.plot for plt.plot"):
            mmviz.animate(draw, background, a=range(3))
    mmviz.animate(lambda ax, a: ax.add_patch(plt.Circle((a, 0))), a=range(3))
    assert plt.get_fignums() == mine
    plt.close("all")


def test_the_background_may_not_be_changed_by_a_state():
    made = {}

    def background(ax):
        made.update(twin=ax.twinx(), line=ax.plot([0, 1])[0])

    for draw in (
        lambda ax, a: made["twin"].plot(a),
        lambda ax, a: made["line"].set_ydata([a, a]),
    ):
        with pytest.raises(ValueError, match="use a second panel"):
            mmviz.animate(draw, background, a=range(3))


@pytest.mark.parametrize("keyword", [{"figsize": (4, 6)}, {"dpi": 100}, {"b": [1]}])
def test_an_unknown_keyword_is_not_taken_for_a_control(keyword):
    with pytest.raises(TypeError, match="Use height|unexpected keyword argument 'b'"):
        mmviz.animate(nothing, a=range(3), **keyword)


def test_settings_that_never_change_work_from_either_function(scene_of):
    def settings(ax):
        ax.figure.suptitle("always")
        ax.spines["top"].set_visible(True)
        ax.xaxis.set_major_locator(MultipleLocator(0.5))

    def limits(ax):
        ax.set(xlim=(0, 2), ylim=(0, 5))

    def habits(ax, a):
        ax.plot(9, 9)
        ax.clear()
        settings(ax)
        ax.plot([a, a], ax.get_ylim(), color="k")

    def plain(ax, a):
        ax.plot([a, a], [0, 5], color="k")

    one = scene_of(mmviz.animate(habits, limits, a=range(3)))
    other = scene_of(
        mmviz.animate(plain, lambda ax: [limits(ax), settings(ax)], a=range(3))
    )
    assert one["panels"][0]["under"] == other["panels"][0]["under"]
    assert [pieces(one, i) for i in range(3)] == [pieces(other, i) for i in range(3)]


def test_a_legend_of_the_background_and_a_twin_are_listed():
    def background(ax):
        TABLE.plot(x="x", ax=ax)
        ax.plot([0, 1])
        ax.legend(["first", "second"])
        ax.twinx().plot([5, 9], label="twin")

    figure = mmviz.animate(lambda ax, a: ax.plot(a, label="moving"), background, a=[1])
    [legend] = figure._recording.panels[0].figure.legends
    assert {"first", "second", "twin", "moving"} <= {t.get_text() for t in legend.texts}


@pytest.mark.parametrize("labelled", [True, False])
def test_a_curve_keeps_its_colour_when_another_comes_and_goes(scene_of, labelled):
    def curve(ax, label):
        ax.plot([0, 1], **{"label": label} if labelled else {})

    def draw(ax, a):
        if a == 1:
            curve(ax, "sometimes")
        curve(ax, "always")

    scene = scene_of(mmviz.animate(draw, a=range(3)))
    colours = [
        re.findall('stroke="(#.{6})', "".join(pieces(scene, i))) for i in range(3)
    ]
    always, sometimes = style.GROUPS[:2]
    assert colours == [[always], [sometimes, always], [always]]


@pytest.mark.parametrize("moving", [True, False])
def test_a_long_title_is_broken_and_stays_inside(moving, tmp_path):
    def draw(ax, a):
        ax.set_title(LONG if a == 0 else "short")

    figure = (
        mmviz.animate(draw, a=range(2))
        if moving
        else mmviz.still(lambda ax: draw(ax, 0))
    )
    panel, [calls] = figure._recording.panels[0], figure._recording.calls[0]
    with matplotlib.rc_context(style.RC), panel.showing(calls):
        title = panel.ax.get_title("left")
    assert title.split() == LONG.split() and "\n" in title and "$x_n + 1$" in title
    pixels = ink(figure, tmp_path)
    assert pixels[:20].any() and not pixels[0].any() and not pixels[:, -1].any()


@pytest.mark.parametrize("place", [0.5, 40, -3])
def test_a_panel_of_text_alone_shows_its_text(place, tmp_path):
    def draw(ax, a):
        ax.axis("off")
        ax.text(place * a, place, f"text {a}")

    figure = mmviz.animate(draw, a=[1, 0.5])
    for figure.a in 1, 0.5:
        assert ink(figure, tmp_path)[:260].sum() > 50


@pytest.mark.parametrize("size", [0.02, 0.5])
def test_ellipses_have_their_size(scene_of, size):
    def background(ax):
        ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")

    def draw(ax):
        ax.add_collection(
            EllipseCollection(
                size,
                size,
                0,
                units="xy",
                offsets=[(0.3, 0.3), (0.6, 0.6)],
                offset_transform=ax.transData,
            )
        )

    figure = mmviz.animate(draw, background)
    side = figure._recording.panels[0].ax.get_position().height * 2600
    outline = re.search(r'd="M[\d -]+(.*?)z', pieces(scene_of(figure), 0)[0])[1]
    moves = np.array(re.findall(r"-?\d+", outline.split("c", 1)[1]), float).reshape(
        -1, 6
    )
    assert np.ptp(moves[:, 4].cumsum()) == pytest.approx(size * side, rel=0.05)


@pytest.fixture(scope="module")
def stepper():
    def draw(axes, k, step):
        axes[1].axvline(step, linewidth=9, color="k")
        return {"$x_{n+1}$ costs $5": k * step}

    return mmviz.animate(
        draw,
        lambda axes: axes[1].set(xlim=(-1, 4)),
        panels=2,
        title="Figure 1. $a^2$ & <b>",
        k=[7, 8],
        step=mmviz.Steps(3),
    )


def test_a_saved_picture_shows_the_current_state_with_its_values(stepper, tmp_path):
    places = []
    for stepper.step in 0, 3:
        places.append(ink(stepper, tmp_path)[50:200].all(axis=0).nonzero()[0].max())
    assert style.WIDTH < places[0] < places[1] - 150
    stepper.k = 8
    stepper.save(tmp_path / "one.svg")
    text = (tmp_path / "one.svg").read_text("utf-8")
    assert ET.fromstring(text).tag.endswith("svg")
    assert "k = 8;   step = 3" in text and "5 = 24" in text


def test_a_pdf_and_a_gif_have_one_page_for_each_step(stepper, tmp_path):
    stepper.save(tmp_path / "all.pdf")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "all.pdf").read_bytes())) == 4
    stepper.save(tmp_path / "all.gif")
    places = []
    with Image.open(tmp_path / "all.gif") as film:
        for frame in range(film.n_frames):
            film.seek(frame)
            dark = np.array(film.convert("L"))[100:400] < 99
            places.append(dark.all(axis=0).nonzero()[0].max())
    np.testing.assert_allclose(np.diff(places), [np.ptp(places) / 3] * 3, atol=2)


def test_a_saved_surface_has_both_views(tmp_path):
    grid = np.linspace(-1, 1, 9)
    pixels = ink(mmviz.surface(lambda X, Y: X**2 + Y**2, grid, grid), tmp_path)
    assert pixels[:, : style.WIDTH].mean() > 0.1 < pixels[:, style.WIDTH :].mean()
