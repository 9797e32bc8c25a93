"""Recording figures, and their Python side. The browser tests play them."""

import re

import ipywidgets
import numpy as np
import pytest
import traitlets
from scipy import ndimage

import mmviz
from mmviz.player.markup import markup


def dot(ax, a=0, b=0):
    ax.plot(a, hash(str(b)) % 5, "o")
    return {"a": a}


@pytest.mark.parametrize(
    ("given", "kind", "keys", "first"),
    [
        (range(3), "slider", ["0", "1", "2"], 0),
        ((0, 2), "slider", ["0", "1", "2"], 1),
        ((-0.3, 0.3, 0.3), "slider", ["-0.3", "0", "0.3"], 1),
        (np.arange(-0.3, 0.11, 0.1), "slider", ["-0.3", "-0.2", "-0.1", "0", "0.1"], 0),
        (np.array([-np.inf, -1]), "slider", ["-inf", "-1"], 0),
        (["x", "y"], "choice", ["x", "y"], 0),
        ({"one": 1, "two": 2}, "choice", ["one", "two"], 0),
        (True, "toggle", ["off", "on"], 1),
        (mmviz.Steps(1, ("up", "down")), "steps", ["0", "0.5", "1"], 0),
    ],
)
def test_controls_are_read_as_interact_reads_them(scene_of, given, kind, keys, first):
    [control] = scene_of(mmviz.animate(dot, b=given))["controls"]
    assert (control["kind"], control["keys"], control["first"]) == (kind, keys, first)


def test_traits_snap_refuse_and_follow_the_reader():
    figure = mmviz.animate(dot, a=(0, 1, 0.25), b=["x", "y"])
    seen = []
    figure.observe(lambda change: seen.append((change.name, change.new)), ["a", "b"])
    figure.a = 0.8
    assert (figure.a, figure._position) == (0.75, [3, 0])
    figure.set_state({"_position": [0, 1]})  # what the browser sends
    assert seen == [("a", 0.75), ("a", 0), ("b", "y")]
    for name, value in [("a", 2), ("a", "far"), ("b", "z")]:
        with pytest.raises(traitlets.TraitError, match=name):
            setattr(figure, name, value)


def test_ipywidgets_stay_linked_both_ways():
    slider = ipywidgets.IntSlider(2, 0, 4)
    menu = ipywidgets.Dropdown(options=[("one", 1), ("two", 2)])
    figure = mmviz.animate(dot, a=slider, b=menu)
    slider.value, figure.b = 4, 2
    assert (figure.a, menu.label, figure._position) == (4, "two", [4, 1])


@pytest.mark.parametrize(
    "fault", [lambda ax: 1 / 0, lambda ax: ax.plot([1, 2], [1, 2, 3])]
)
def test_a_fault_in_the_last_state_names_it(fault):
    with pytest.raises(ValueError, match="a=4, b='y'"):
        mmviz.animate(
            lambda ax, a, b: (a, b) == (4, "y") and fault(ax), a=range(5), b=["x", "y"]
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": range(200), "b": range(200)}, "40,000 states"),
        ({"a": range(10**12)}, "stops"),
        ({"a": (0, 1, 1e-12)}, "stops"),
        ({"a": []}, "at least one value"),
        ({"a": 3}, "control 'a' must be"),
        ({"layout": True}, "cannot be named 'layout'"),
        ({"name": '"><b>'}, "name must be"),
    ],
)
def test_bad_figures_are_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mmviz.animate(dot, **arguments)


def test_limits_that_move_are_refused():
    with pytest.raises(ValueError, match="set_xlim.*background"):
        mmviz.animate(lambda ax, a: ax.set_xlim(0, a), a=range(1, 3))


def test_free_limits_hold_every_state(scene_of):
    def draw(ax, a):
        ax.plot(a, -a, "o")
        ax.handle(a, -a, "a")

    [handle] = scene_of(mmviz.animate(draw, a=np.array([0, 50, 100])))["panels"][0][
        "handles"
    ]
    for along in (handle["x"], handle["y"]):
        assert 0 < along[0] < along[2] < 1000
        assert along[1] == pytest.approx((along[0] + along[2]) / 2, abs=1)


@pytest.mark.parametrize("method", ["plot", "scatter"])
def test_a_reused_artist_draws_what_a_fresh_one_would(scene_of, method):
    def last_piece(values):
        buffer = np.zeros(3)  # reused from state to state, as a user may

        def draw(ax, a):
            buffer[:] = a, 2 * a, 1
            getattr(ax, method)([0.2, 0.5, 0.8], buffer / 10)

        figure = mmviz.animate(
            draw, lambda ax: ax.set(xlim=(0, 1), ylim=(0, 1)), a=values
        )
        return scene_of(figure)["pieces"]

    pieces = last_piece(range(4))
    assert len(set(pieces)) == 4
    assert (pieces[0], pieces[3]) == (*last_piece([0]), *last_piece([3]))


def test_the_same_figure_gives_the_same_bytes():
    first, second = (
        mmviz.show(mmviz.Cosine(), 1)._repr_mimebundle_()[0] for _ in range(2)
    )
    assert first["text/plain"] == "<Figure show(step)>"
    assert first["image/png"].startswith("iVBOR")
    key = re.compile(r'data-widget="\w+"')  # which ties one output to its own widget
    assert key.sub("", first["text/html"]) == key.sub("", second["text/html"])


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("</script><b>&", "&lt;/script&gt;&lt;b&gt;&amp;"),
        ("$5 and $6", "$5 and $6"),
        (r"$x_{1}<\rho$", '<span class="maths"><i>x</i><sub>1</sub>&lt;ρ</span>'),
    ],
)
def test_text_stays_text(text, html):
    assert markup(text) == html


def test_grid_minima_agree_with_a_minimum_filter():
    z = np.random.default_rng(0).random((30, 40))
    expected = np.argwhere((z == ndimage.minimum_filter(z, 3))[1:-1, 1:-1]) + 1
    np.testing.assert_array_equal(mmviz.grid_minima(z), expected)
    assert (
        len(mmviz.grid_minima(np.abs(np.arange(-3, 4)) * np.ones((5, 1)))) == 0
    )  # a flat valley


def test_a_surface_sends_its_heights_and_minima(scene_of):
    x, y = np.linspace(-2, 2, 9), np.linspace(-1, 1, 5)
    figure = mmviz.surface(lambda X, Y, a: (X - a) ** 2 + Y**2, x, y, a=range(2))
    state = scene_of(figure)["surface"]["states"][1]
    heights = np.reshape(state["differences"], (5, 9)).cumsum(0).cumsum(1) / 4095
    np.testing.assert_allclose(
        heights, ((x - 1) ** 2 + y[:, None] ** 2) / 10, atol=2e-4
    )
    assert state["minima"] == [2 * 9 + 6]


@pytest.mark.parametrize("shape", [(), (1,), (2,), (5,), (2, 3)])
@pytest.mark.parametrize("sign", [1, -1])
def test_show_steps_through_any_problem(scene_of, shape, sign):
    problem = mmviz.custom(
        lambda x: sign * np.sum(x**2),
        lambda x, a: sign * np.sum(x**2 + (x - a) ** 2),
        lambda a: a / 2,
        maximize=sign < 0,
    )
    scene = scene_of(mmviz.show(problem, np.full(shape, 4), steps=2))
    size = np.prod(shape)
    shown = [float(text.replace("−", "-")) for text in scene["readouts"][-1]["texts"]]
    assert shown == [sign * size * value for value in (16, 4, 1)]
    assert len({tuple(state) for state in scene["panels"][0]["states"][:3]}) == 3


def test_along_step_cuts_both_functions():
    f, g = mmviz.along_step(mmviz.Cosine(), 2, [0, 1])
    np.testing.assert_allclose(f, np.cos([2, 2 + np.sin(2)]))
    np.testing.assert_allclose(g, [np.cos(2), np.cos(2) - np.sin(2) ** 2 / 2])


def test_source_is_the_packages_own():
    listing = str(mmviz.source(mmviz.iterate))
    assert "x = g.optimize()" in listing
    assert "Parameters" not in listing
