"""iterate, solve, anneal and Trace."""

import re
import subprocess
import sys
import tracemalloc
from itertools import islice

import numpy as np
import pytest

import mmviz
from mmviz.core.progress import Ticker


def contraction(rate, target=1.0):
    """A quadratic whose MM map shrinks the error by exactly this rate."""

    def f(x):
        return np.sum((x - target) ** 2)

    return mmviz.custom(
        f,
        lambda x, a: f(x) + rate / (1 - rate) * np.sum((x - a) ** 2),
        lambda a: target + rate * (a - target),
    )


def test_iterate_begins_with_the_start():
    assert list(islice(mmviz.iterate(contraction(0.5), 9), 4)) == [9, 5, 3, 2]


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.99, 0.998])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-8, 0), (1e8, 0), (1, 1e6)])
def test_slow_steps_are_not_mistaken_for_convergence(rate, unit, offset):
    target = offset + unit
    trace = mmviz.solve(contraction(rate, target), offset + 3 * unit)
    assert trace.status == "converged"
    assert (
        abs(trace.x - target) <= 1e-4 * unit
        if offset
        else abs(trace.x - target) <= 2e-7 * unit
    )


def test_a_limit_at_zero_is_reached():
    trace = mmviz.solve(contraction(0.5, 0.0), 1.0)
    assert trace.status == "converged"
    assert abs(trace.x) < 1e-12


def test_a_coordinate_in_small_units_is_not_hidden():
    target, rates = np.array([1e8, 1e-2]), np.array([0.1, 0.9])
    problem = mmviz.custom(
        lambda x: np.sum((x / target - 1) ** 2),
        min,
        lambda a: target + rates * (a - target),
    )
    np.testing.assert_allclose(mmviz.solve(problem, [0, 0]).x, target, rtol=1e-3)


def test_the_observed_rate_and_the_counts():
    trace = mmviz.solve(contraction(0.8), 5)
    assert trace.rate == pytest.approx(0.8, rel=1e-4)
    assert (trace.n_updates, trace.n_evaluations) == (trace.n_iter, trace.n_iter + 1)


def test_a_cap_warns_at_the_callers_line():
    with pytest.warns(
        mmviz.ConvergenceWarning, match="max_iter.*Raise max_iter"
    ) as caught:
        trace = mmviz.solve(contraction(0.999), 5, max_iter=10)
    assert (trace.status, trace.n_iter, caught[0].filename) == (
        "max_iter",
        10,
        __file__,
    )


def test_nan_ends_the_trace_at_the_last_good_point():
    problem = mmviz.custom(np.sqrt, min, lambda a: a - 1)
    with pytest.warns(mmviz.ConvergenceWarning, match="not_finite"):
        trace = mmviz.solve(problem, 2.5)
    assert list(trace.iterates) == [2.5, 1.5, 0.5]


def test_maximizing_is_the_mirror_of_minimizing():
    problem = mmviz.custom(
        lambda x: -np.cos(x), min, lambda a: a + np.sin(a), maximize=True
    )
    up, down = mmviz.solve(problem, 2), mmviz.solve(mmviz.Cosine(), 2)
    np.testing.assert_array_equal(up.values, -down.values)
    assert up.status == "converged"


def test_memory_does_not_grow_with_the_steps():
    def peak(steps):
        tracemalloc.start()
        trace = mmviz.solve(
            contraction(0.999), np.zeros(50_000), max_iter=steps, warn=False
        )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size, trace

    (short, _), (long, trace) = peak(80), peak(640)
    assert long < 1.3 * short
    assert (len(trace.values), trace.kept[0], trace.kept[-1]) == (641, 0, 640)
    np.testing.assert_allclose(trace.iterates[:, 0], 1 - 0.999**trace.kept)


def test_annealing_records_the_parameter_and_judges_descent_within_a_stage():
    trace = mmviz.anneal(lambda t: contraction(0.5, t), [1, 10, 100], 0, steps=2)
    assert trace.status == "converged"
    assert list(trace.parameters[:6]) == [1, 1, 1, 10, 10, 100]
    np.testing.assert_allclose(trace.values, (trace.iterates - trace.parameters) ** 2)
    assert trace.x == pytest.approx(100)


def test_annealing_ends_when_the_caller_has_seen_enough():
    trace = mmviz.anneal(
        lambda t: contraction(0.5, t), [1, 10, 100], 0, steps=99, until=lambda x: x > 5
    )
    assert (trace.status, trace.x) == ("converged", pytest.approx(10))


def test_progress_is_printed_when_asked(monkeypatch, capsys):
    monkeypatch.setattr("time.monotonic", iter(np.arange(0, 99, 0.02)).__next__)
    monkeypatch.setattr("mmviz.core.history.TICKER", Ticker())
    mmviz.solve(mmviz.Cosine(), 2)
    assert capsys.readouterr().err == ""
    mmviz.solve(mmviz.Cosine(), 2, progress=True)
    assert capsys.readouterr().err == ""  # too short to report
    for _ in range(12):  # but many short runs add up
        mmviz.solve(mmviz.Cosine(), 2, progress=True)
    assert re.fullmatch(
        r"(run \d+, step \d: objective \S+\n){1,2}", capsys.readouterr().err
    )


@pytest.mark.parametrize("accelerate", [None, "squarem", "quasi-newton", "nesterov"])
@pytest.mark.parametrize("when", [3, 4, 5])
def test_ctrl_c_ends_a_run_at_once(accelerate, when):
    calls = []

    def update(a):
        calls.append(a)
        if len(calls) == when:
            raise KeyboardInterrupt
        return a - 0.1 * np.tanh(a)

    with pytest.raises(KeyboardInterrupt):
        mmviz.solve(mmviz.custom(np.cosh, min, update), 1, accelerate=accelerate)
    assert len(calls) == when


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": np.nan}, "start has a missing value"),
        ({"start": "two"}, "start must hold numbers"),
        ({"start": []}, "start is empty"),
        ({"start": 1, "tol": -1}, "tol must be positive"),
        ({"start": 1, "max_iter": 2.5}, "max_iter must be a whole number"),
        ({"start": 1, "accelerate": "fast"}, "squarem"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mmviz.solve(contraction(0.5), **arguments)


def test_a_trace_shows_itself(scene_of):
    trace = mmviz.solve(contraction(0.5), 9)
    assert repr(trace).startswith("Trace(status='converged', value=")
    rows = trace.table(rows=4).rows
    assert [row[0] for row in rows] == [
        "0",
        "1",
        "...",
        str(trace.n_iter - 1),
        str(trace.n_iter),
    ]
    assert rows[1] == ["1", "5", "16", "-4.80e+01"]
    assert len(scene_of(trace.plot())["panels"]) == 2


def test_a_table_keeps_text_as_text():
    assert "&lt;b&gt; &amp;" in mmviz.Table(["a"], [["<b> &"]])._repr_html_()


def test_importing_loads_no_heavy_library():
    code = "import mmviz, sys; print({'matplotlib', 'ipywidgets', 'scipy'} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True).strip()
        == "set()"
    )
