"""What `show`, `along_step` and a trace draw is what the problem computes."""

import sys

import matplotlib.figure
import numpy as np
import pytest

import mmviz


@pytest.fixture
def drawn(monkeypatch):
    """Draw one state of `show` on real axes, and return them with the read-outs."""

    def draw_state(problem, start, at, **options):
        def animate(draw, background, step, panels, **_):
            axes = matplotlib.figure.Figure().subplots(panels)
            background(axes)
            return axes, draw(axes, step.values[step.index(at)])

        with monkeypatch.context() as patch:
            patch.setattr(sys.modules[mmviz.show.__module__], "animate", animate)
            return mmviz.show(problem, start, **options)

    return draw_state


def line(ax, label):
    [found] = [each for each in ax.lines if each.get_label().startswith(label)]
    return found.get_xydata().T


def bowl(sign=1, **options):
    """Halve the distance to 0 at each step."""
    return mmviz.custom(
        lambda x: sign * np.sum(x**2),
        lambda x, a: sign * np.sum(x**2 + (x - a) ** 2),
        lambda a: np.clip(a / 2, *options.get("bounds", (-np.inf, np.inf))),
        maximize=sign < 0,
        **options,
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_one_variable_gives_the_curves_and_the_half_steps(drawn, sign):
    for step, here in [(1.5, 2), (2, 1)]:
        (ax, progress), readouts = drawn(bowl(sign), 4, step)
        x, g = line(ax, "surrogate")
        np.testing.assert_allclose(g, sign * (x**2 + (x - 2) ** 2))
        np.testing.assert_allclose(line(ax, "objective")[1], sign * x**2)
        assert line(ax, "its optimum").ravel().tolist() == [1, 2 * sign]
        assert line(ax, "$x_n$").ravel().tolist() == [here, sign * here**2]
        assert progress.lines[-1].get_ydata() == pytest.approx([here**2])
        assert readouts["$x_n$"] == str(here)


def test_two_variables_give_the_path_and_the_surrogates_contour(drawn):
    (ax, _), _ = drawn(bowl(-1), [4, 2], 1)
    assert line(ax, "path").tolist() == [[4, 2], [2, 1]]
    circle = ax.collections[-1].get_paths()[0].vertices
    np.testing.assert_allclose(np.hypot(*(circle - [2, 1]).T), 5**0.5, rtol=0.01)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("step", [0.5, 11.5])
def test_every_slice_fills_its_panel(drawn, sign, step):
    (ax, _), _ = drawn(bowl(sign), np.arange(20), step)
    t, g = line(ax, "surrogate")
    f = (1 - t / 2) ** 2 - 1
    np.testing.assert_allclose(line(ax, "objective")[1], sign * f / 0.5, atol=1e-9)
    np.testing.assert_allclose(g, sign * (f + t**2 / 4) / 0.5, atol=1e-9)


def test_a_cut_zooms_out_for_a_step_that_far_exceeds_its_promise():
    problem = mmviz.custom(
        lambda x: x**2, lambda x, a: x**2 + 0.9 * (x - a) ** 2, lambda a: 0 * a
    )
    cut = mmviz.StepCut(problem, 2)  # f falls by 4, and g by 0.4
    np.testing.assert_allclose([cut.f[cut.t == 1], cut.g[cut.t == 1]], [[-3], [-0.3]])
    np.testing.assert_allclose(cut.heights([4, 2]), [0, -1.5])


def test_a_long_point_is_not_read_out(drawn):
    _, readouts = drawn(bowl(), [2, 2, 2, 2], 1)
    assert readouts == {"$n$": 1, "$f(x_n)$": "4"}


def test_a_thinned_trace_is_still_shown_step_by_step(drawn, monkeypatch):
    monkeypatch.setattr("mmviz.core.history.MAX_STORED", 20)
    _, readouts = drawn(bowl(), [8, 16, 32], 3)
    assert readouts["$x_n$"] == "[1, 2, 4]"


@pytest.mark.parametrize("start", [4, [4, 3]])
def test_bounds_are_marked(drawn, start):
    (ax, _), _ = drawn(bowl(bounds=(1.5, 9)), start, 1, domain=(0, 5))
    assert ax.get_xlim() == (0, 5)
    assert "outside the domain" in ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize("start", [4, [4, 3]])
def test_the_window_stays_inside_the_domain(drawn, start):
    def f(x):
        return np.sum(x - 0.1 * np.log(x))

    declared = bowl(bounds=(0.1, 4.5))
    undeclared = mmviz.custom(f, lambda x, a: f(x), lambda a: (a + 0.1) / 2)
    for problem, ends in [(declared, (0.1, 4.5)), (undeclared, (0, np.inf))]:
        (ax, _), _ = drawn(problem, start, 1)
        for low, high in [ax.get_xlim(), ax.get_ylim()][: np.size(start)]:
            assert ends[0] <= low < ends[0] + 1e-4
            assert 3 < high <= ends[1]
        assert "outside the domain" not in ax.get_legend_handles_labels()[1]


def test_the_progress_panel_keeps_late_steps_apart(drawn):
    (_, progress), _ = drawn(mmviz.Cosine(4), 2, 1)
    exact = np.cos(mmviz.first(mmviz.Cosine(4), 2, 13)) + 1
    assert progress.get_yscale() == "log"
    np.testing.assert_allclose(progress.lines[0].get_ydata(), exact, rtol=1e-6)


@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton", "nesterov"])
@pytest.mark.parametrize("size", [1, 2, 5])
def test_an_accelerated_run_is_drawn_at_equal_work(drawn, accelerate, size):
    problem = mmviz.custom(
        lambda x: np.sum(np.cos(x)),
        lambda x, a: np.sum(np.cos(a) - np.sin(a) * (x - a) + 5 * (x - a) ** 2),
        lambda a: a + np.sin(a) / 10,
    )
    start = np.linspace(2, 2.6, size)
    (ax, progress), readouts = drawn(problem, start, 7, accelerate=accelerate)
    runs = [
        mmviz.solve(problem, start, max_iter=n, accelerate=accelerate, warn=False)
        for n in range(8)
    ]
    runs = [run for run in runs if run.n_updates <= 7]
    *_, (name, value) = readouts.items()
    assert float(value) == pytest.approx(runs[-1].value, rel=1e-7)
    assert float(value) < float(readouts["$f(x_n)$"])
    name = name.removeprefix("$f$ with ")
    updates = line(progress, name)[0][: len(runs)]
    assert updates.tolist() == [run.n_updates for run in runs]
    if size < 3:
        np.testing.assert_allclose(line(ax, name)[0], runs[-1].iterates[:, 0])


@pytest.mark.parametrize("start", [4, [4, 2], [4, 2, 1]])
def test_without_a_surrogate_none_is_drawn(drawn, start):
    problem = mmviz.custom(lambda x: np.sum(x**2), update=lambda a: a / 2)
    axes, readouts = drawn(problem, start, 1)
    labels = {
        text for ax in np.ravel(axes) for text in ax.get_legend_handles_labels()[1]
    }
    assert labels <= {"objective $f$", "$x_n$", "path"}
    assert float(readouts["$f(x_n)$"]) == np.sum(np.square(start)) / 4
    assert mmviz.show(problem, start).step == 1


def test_named_and_complex_parts_keep_their_names(drawn):
    def f(x):
        return x["p"] ** 2 + x["q"] ** 2

    problem = mmviz.custom(f, lambda x, a: f(x), lambda a: {k: a[k] / 2 for k in a})
    domain = {"q": (0, 3), "p": (-1, 5)}
    (ax, _), readouts = drawn(problem, {"p": 4, "q": 2}, 1, domain=domain)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim()) == ("p", "q", (-1, 5))
    assert readouts["$x_n$"] == "{p: 2, q: 1}"
    (ax, _), readouts = drawn(mmviz.custom(abs, update=lambda z: z / 2), 2 + 4j, 1)
    assert (ax.get_ylabel(), readouts["$x_n$"]) == ("x.imag", "1+2j")


def test_a_step_to_the_edge_of_the_domain_keeps_its_end():
    assert 0.7 + (0.1 - 0.7) < 0.1  # so the end of the line must not be recomputed
    problem = mmviz.custom(abs, lambda x, a: x, lambda a: 0.1, bounds=(0.1, 1))
    f, g = mmviz.along_step(problem, 0.7, [0, 1, 1.5])
    np.testing.assert_array_equal([f, g], [[0.7, 0.1, np.nan]] * 2)


def test_a_false_bound_is_shown_with_a_warning(drawn):
    with pytest.warns(mmviz.ConvergenceWarning, match="not_monotone"):
        (ax, _), _ = drawn(mmviz.Cosine(0.4), 3, 1)
    low, high = ax.get_ylim()
    assert low < line(ax, "its optimum")[1, 0] < -1 < high


@pytest.mark.parametrize("start", [0, [0, 0], [0, 0, 0]])
def test_a_start_that_is_already_optimal_is_shown(start):
    assert mmviz.show(bowl(), start).step == 0.5


@pytest.mark.parametrize(
    ("start", "options", "cause"),
    [
        (1, {"steps": 501}, "steps must be between 1 and 500"),
        (1, {"domain": (2, 1)}, "low < high"),
        (1, {"domain": 3}, "one pair"),
        ([1, 2], {"domain": ([0, 0, 0], 3)}, "domain has 3 variables"),
        ([1, 2, 3], {"domain": (0, 3)}, "one or two variables"),
        (1, {"accelerate": "fast"}, "accelerate must be one of"),
        (1e200, {}, "no step to show"),
    ],
)
def test_bad_input_is_refused(start, options, cause):
    with pytest.raises(ValueError, match=cause):
        mmviz.show(bowl(), start, **options)


def test_the_convergence_plot_stops_where_rounding_begins(monkeypatch):
    axes = matplotlib.figure.Figure().subplots(2)
    monkeypatch.setattr("mmviz.player.convergence.still", lambda draw, **_: draw(axes))
    mmviz.solve(mmviz.Cosine(2), 3, tol=0).plot()
    gaps = axes[1].lines[0].get_ydata()
    shown = gaps[np.isfinite(gaps)]
    assert 10 < len(shown) < len(gaps)
    np.testing.assert_allclose(shown[1:] / shown[:-1], 0.25, rtol=0.02)


def test_an_annealed_table_gives_the_parameter():
    trace = mmviz.anneal(mmviz.Cosine, [4, 2, 1], 2)
    table = trace.table(rows=100)
    assert table.header[-1] == "parameter"
    assert [row[-1] for row in table.rows[:4]] == ["4", "4", "2", "1"]
    with pytest.raises(ValueError, match="rows must be at least 2"):
        trace.table(rows=0)
