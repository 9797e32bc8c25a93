"""`check` follows the algorithm's own runs, and what it says of them is true."""

import re
import subprocess
import sys

import matplotlib.figure
import numpy as np
import pytest
from scipy.optimize import minimize

import mmviz
from mmviz import check, custom


def f(x):
    return np.sum((x - 1) ** 2)


def g(x, a):
    return f(x) + np.sum((x - a) ** 2)


def right(a):
    return (a + 1) / 2


def wrong(a):
    return (a + 0.8) / 2


TEN = (np.full(10, -3), 3)


@pytest.mark.parametrize(
    "domain",
    [
        TEN,
        (np.full(100, -3), 3),
        (np.full(10, -1e4), 1e4),
        (np.full(10, -9), -5),
        lambda rng: rng.normal(0, 3, 10),
        lambda rng: rng.normal(-20, 1, 10),
    ],
    ids=["box", "large", "wide", "far away", "sampler", "sampler far away"],
)
def test_an_update_with_a_wrong_limit_is_caught(domain):
    report = check(custom(f, g, wrong), domain)
    assert report.bounds and not report.fixed_points
    anchor, point, gap = report.fixed_points.counterexample
    np.testing.assert_allclose(anchor, 0.8)
    assert gap == g(point, anchor) - g(anchor, anchor) < 0
    assert "wrong answer" in report.diagnosis


@pytest.mark.parametrize("limit", [1, 0.98])
def test_a_slow_run_is_followed_to_its_limit(limit):
    problem = custom(
        f,
        lambda x, a: f(x) + 2999 * np.sum((x - a) ** 2),
        lambda a: a + (np.r_[limit, np.ones(9)] - a) / 3000,
    )
    report = check(problem, TEN)
    assert report.fixed_points.outcome == ("pass" if limit == 1 else "FAIL")


def in_disc(z):
    return z / max(1, np.linalg.norm(z))


def disc(rng):
    return in_disc(rng.normal(size=2))


def one_at_random(a, rng=np.random.default_rng(0)):  # noqa: B008
    return np.where(np.arange(10) == rng.integers(10), right(a), a)


def by_scipy(a):
    return minimize(g, a, (a,), "Nelder-Mead").x


def two_wells(x):
    return (x * x - 1) ** 2 + x / 2


RIGHT = {
    "a short step": (custom(f, g, lambda a: a + (1 - a) / 1000), TEN),
    "one coordinate at random": (custom(f, g, one_at_random), TEN),
    "an inner solver": (custom(f, g, by_scipy), [(-3, 3), (-3, 3)]),
    "clipped to the box": (
        custom(f, g, lambda a: right(a).clip(max=0.5)),
        (TEN[0], 0.5),
    ),
    "clipped beyond the box": (
        custom(f, g, lambda a: right(a).clip(max=0.5)),
        (TEN[0], 0),
    ),
    "projected": (custom(f, g, lambda a: in_disc(right(a))), disc),
    "projected, from a box inside": (
        custom(f, g, lambda a: in_disc(right(a))),
        ([-0.5, -0.5], 0.5),
    ),
    "projected and damped": (custom(f, g, lambda a: (a + in_disc(right(a))) / 2), disc),
    "a local minimum of g": (
        custom(
            two_wells,
            lambda x, a: two_wells(x),
            lambda a: a - (4 * a * (a * a - 1) + 0.5) / 50,
        ),
        (-2, 2),
    ),
    "a very flat minimum": (
        custom(lambda x: (x - 0.1) ** 6, update=lambda a: a - (a - 0.1) ** 5 / 10),
        (-1, 1),
    ),
    "no minimum": (custom(np.exp, update=lambda a: a - 1), (-1, 1)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_an_update_need_only_improve_the_surrogate_within_its_constraints(name):
    report = check(*RIGHT[name])
    assert report and not report.diagnosis, report


def test_a_saddle_point_is_no_false_rest():
    def misfit(x):
        return (x[0] * x[1] - 1) ** 2 + x @ x / 10

    def alternate(a):
        u = a[1] / (a[1] ** 2 + 0.1)
        return [u, u / (u**2 + 0.1)]

    assert check(custom(misfit, update=alternate), (-2, 2), start=[0, 0])


def test_a_wrong_factor_that_makes_a_run_drift_for_ever_is_caught():
    def misfit(x):
        return (x[0] * x[1] - 1) ** 2

    drifting = custom(misfit, update=lambda a: [1 / a[1], 0.99 * a[1]])
    assert not check(drifting, [(0.1, 2), (0.1, 2)])


def test_a_constraint_that_is_not_stated_is_neither_accused_nor_vouched_for():
    report = check(*RIGHT["projected"])
    assert report.fixed_points.outcome == "skip"
    assert "if a constraint stops the update" in report.fixed_points.detail
    problem, _ = RIGHT["projected"]
    stated = custom(f, g, problem.update, contains=lambda x: x @ x < 1 + 1e-12)
    assert check(stated, disc).fixed_points.outcome == "pass"
    short = custom(f, g, lambda a: 0.95 * problem.update(a), contains=stated.inside)
    assert not check(short, disc).fixed_points


def test_the_advice_of_solve_leads_to_the_fault():
    def update(a):  # it errs only in a place that the domain and its runs never reach
        return a + 3 if 20 < a < 21 else a - 1 if a > 10 else right(a)

    problem = custom(f, lambda x, a: f(x), update)
    assert check(problem, (-3, 3))
    trace = mmviz.solve(problem, 300.5, warn=False)
    assert "mmviz.check(problem, domain, start=x)" in trace.message
    assert "maximize" not in trace.message
    report = check(problem, (-3, 3), start=300.5)
    assert 20 < report.update_improves.counterexample.anchor < 21


def test_a_bound_that_fails_only_on_the_run_from_the_start_is_caught():
    problem = custom(
        lambda x: x**4,
        lambda x, a: a**4 + 4 * a**3 * (x - a) + 6 * (x - a) ** 2,
        lambda a: a - a**3 / 3,
    )
    assert check(problem, (-1, 1))
    assert not check(problem, (-1, 1), start=2.5).bounds


@pytest.mark.parametrize(
    "surrogate", [lambda x, a: -g(x, a), lambda x, a: 7 - g(x, a), None]
)
def test_a_forgotten_maximize_is_suggested(surrogate):
    problem = custom(lambda x: -f(x), surrogate, right)
    assert "pass maximize=True" in check(problem, TEN).diagnosis
    assert "maximize=True" in mmviz.solve(problem, np.zeros(10), warn=False).message


def test_a_small_setback_is_printed_with_enough_digits():
    problem = custom(lambda x: 5828.745966 + 1e-7 * x, update=lambda a: a + 1)
    message = mmviz.solve(problem, 0, warn=False).message
    old, new = map(float, re.search(r"from (\S+) to (\S+)\. ", message).groups())
    assert new - old == pytest.approx(1e-7, rel=0.1)
    report = check(custom(f, g, lambda a: a + 1e-7), (1e3, 1e3 + 1))
    old, new = re.search(
        r"from (\S+) to (\S+) ", report.update_improves.detail
    ).groups()
    assert float(new) - float(old) == pytest.approx(1e-7, rel=0.2)


def test_a_report_says_where_two_large_arrays_differ():
    limit = np.ones((4, 4))
    limit[2, 3] = 0.5
    report = check(custom(f, g, lambda a: (a + limit) / 2), (np.zeros((4, 4)), 3))
    assert "x[2, 3], from 0.5 to" in report.fixed_points.detail
    assert "array>" not in repr(report)


@pytest.mark.parametrize("role", ["objective", "surrogate", "update", "contains"])
def test_an_error_in_any_function_names_its_point_exactly(role):
    functions = {
        "objective": f,
        "surrogate": g,
        "update": right,
        "contains": np.isfinite,
    }
    sound, seen = functions[role], []

    def failing(x, *anchor):
        if 0.9 < x[1, 1] < 2.5:
            seen.append(x)
            raise ZeroDivisionError
        return sound(x, *anchor)

    problem = custom(**functions | {role: failing})
    with pytest.raises(ZeroDivisionError) as error:
        check(problem, (np.zeros((2, 2)), 3))
    assert str(seen[-1].tolist()) in error.value.__notes__[0]
    if role in ("objective", "update"):
        with pytest.raises(ZeroDivisionError) as error:
            mmviz.solve(problem, np.zeros((2, 2)))
        assert str(seen[-1].tolist()) in error.value.__notes__[0]


@pytest.mark.parametrize(
    ("domain", "start", "words"),
    [
        ((0, 5), None, "x from 0 to 5."),
        ([(0, 1), (0, 5)], None, "x[0] from 0 to 1 and x[1] from 0 to 5."),
        ((-3, 3), np.zeros((2, 2)), "each entry of x from -3 to 3."),
        (([0, 2, 0], [1, 2, 3]), None, "x[1] fixed at 2 and x[2] from 0 to 3."),
        ((1e8, 1e8 + 1), None, "x from 100000000 to 100000001."),
    ],
)
def test_the_report_prints_the_ranges(domain, start, words):
    assert words in " ".join(
        repr(check(custom(f, g, right), domain, start=start)).split()
    )


def named(update, surrogate=True, **options):
    def join(t):
        return np.r_[t["mu"], t["s"]]

    return custom(
        lambda t: f(join(t)),
        (lambda t, a: g(join(t), join(a))) if surrogate else None,
        lambda a: {"mu": right(a["mu"]), "s": update(a["s"])},
        **options,
    )


START = {"s": 2, "mu": [0, 0]}


@pytest.mark.parametrize(
    ("domain", "start", "bounds"),
    [
        ({"mu": ([-3, -3], 3), "s": (0, 5)}, None, None),
        ({"mu": [(-3, 3), (-3, 3)]}, None, {"s": (0, 5)}),
        ({"mu": (-3, 3), "s": (-5, 5)}, START, {"s": (0, np.inf)}),
        (({"mu": [-3, -3], "s": 0}, {"s": 5, "mu": 3}), None, None),
        (None, None, {"mu": ([-3, -3], 3), "s": (0, 5)}),
        (None, START, {"mu": (-3, 3), "s": (0, 5)}),
    ],
)
def test_a_box_may_name_the_parts(domain, start, bounds):
    report = check(named(wrong, bounds=bounds), domain, start=start)
    assert report.ranges == {"mu[0]": (-3, 3), "mu[1]": (-3, 3), "s": (0, 5)}
    assert report.fixed_points.counterexample.anchor["s"] == pytest.approx(0.8)
    assert "along s, from 0.8" in report.fixed_points.detail


@pytest.mark.parametrize(
    ("domain", "start", "error", "cause"),
    [
        ({"mu": (-3, 3)}, START, TypeError, "s has no finite bounds"),
        (None, START, TypeError, "say where to look"),
        ({"nu": (0, 1)}, START, ValueError, "names the part 'nu'"),
        ({"mu": (np.zeros(3), 1)}, START, ValueError, r"mu has shape \(2,\)"),
        ({"mu": (0, 1)}, [0, 0], ValueError, "start must be a dict"),
        (lambda rng: START, [0, 0], ValueError, "start must be a dict"),
        (lambda rng: rng.random(3), START, ValueError, "x is a dict"),
        (lambda rng: rng.random(3), [0, 0], ValueError, "shapes"),
        (TEN, [0, 0], ValueError, r"start has shape \(2,\)"),
    ],
)
def test_a_domain_that_does_not_fit_the_start_is_refused(domain, start, error, cause):
    with pytest.raises(error, match=cause):
        check(named(right), domain, start=start)


def test_a_complex_start_makes_the_box_complex():
    def size(z):
        return np.sum(np.abs(z - 1j) ** 2)

    problem = custom(size, lambda z, a: size(z), lambda a: (a.conj() + 1j) / 2)
    report = check(problem, (-2, 2), start=[1j])
    assert report.ranges == {"x[0].real": (-2, 2), "x[0].imag": (-2, 2)}
    np.testing.assert_allclose(
        report.fixed_points.counterexample.anchor, [1j / 3], 1e-6
    )


def test_without_a_surrogate_only_the_update_is_judged():
    report = check(custom(f, update=right), TEN)
    assert [v.outcome for v in report.verdicts] == 4 * ["skip"] + 2 * ["pass"]
    assert "touches" not in repr(report) and "only its update" in repr(report)
    assert not check(custom(f, update=wrong), TEN).objective_improves
    assert not check(custom(f, update=lambda a: a * np.nan), TEN)
    assert not check(custom(f, update=lambda a: a), TEN)


@pytest.mark.parametrize("surrogate", [True, False])
def test_a_part_that_never_moves_is_named_and_drawn(surrogate, monkeypatch):
    report = check(named(lambda s: s, surrogate), (-3, 3), start=START)
    assert report.objective_improves and not report.fixed_points
    assert "never changes s" in report.diagnosis
    axes = matplotlib.figure.Figure().subplots(2)
    monkeypatch.setattr(
        "mmviz.player.counterexample.still", lambda draw, **_: draw(axes)
    )
    report.plot()
    assert axes[1].lines[-1].get_ydata()[0] == pytest.approx(report.counterexample.gap)
    assert axes[1].collections[0].get_paths()[0].vertices[:, 1].min() < 0


def test_check_needs_no_scipy():
    program = (
        "import sys; sys.modules['scipy'] = None; import mmviz\n"
        "slow = mmviz.custom(lambda x: x * x, lambda x, a: x * x, lambda a: 0.999 * a)\n"
        "assert mmviz.check(slow, (-1, 1)).fixed_points.outcome == 'pass'"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
