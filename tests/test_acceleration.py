"""The accelerators are fast, and their safeguards hold.

test_contract.py crosses each of them with every built-in problem.
"""

import math

import numpy as np
import pytest

import mmviz

ACCELERATORS = ["squarem", "quasi-newton", "nesterov"]
every_accelerator = pytest.mark.parametrize("accelerate", ACCELERATORS)

DEATHS = mmviz.PoissonMixture(range(10), 2, [162, 267, 271, 185, 111, 61, 27, 8, 3, 1])
MLE = np.array([0.359885397, 1.256095101, 2.663404357])
STARTS = [(0.3, 1, 2.5), (0.4462944, 5.3433981, 0.8713513)]


def distance_to_mle(x):
    return min(np.abs(x - MLE).max(), np.abs([1 - x[0], x[2], x[1]] - MLE).max())


def from_map(f, update, **options):
    """Make a problem for solve, which never evaluates the surrogate."""
    return mmviz.custom(f, lambda x, anchor: math.nan, update, **options)


def quadratic(curvatures, centre=0.0, unit=1.0):
    """Gradient descent with L = 1, so that the rates are 1 - curvatures."""
    h = np.array(curvatures)
    return from_map(
        lambda x: unit * h @ (x - centre) ** 2 / 2, lambda a: a - h * (a - centre)
    )


@pytest.mark.parametrize(("start", "count"), [(STARTS[0], 2586), (STARTS[1], 2909)])
def test_plain_em_takes_the_published_number_of_updates(start, count):
    trace = mmviz.solve(DEATHS, start, tol=0, max_iter=3000, warn=False)
    steps = np.linalg.norm(np.diff(trace.iterates, axis=0), axis=1)
    assert np.argmax(steps < 1e-8) + 1 == pytest.approx(count, abs=1)
    assert trace.n_updates == trace.n_evaluations - 1 == 3000
    assert trace.rate == pytest.approx(0.995666, abs=2e-5)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(
    ("accelerate", "limit"),
    [("squarem", 150), ("quasi-newton", 100), ("nesterov", 150)],
)
def test_few_updates_fit_the_poisson_mixture(start, accelerate, limit):
    trace = mmviz.solve(DEATHS, start, accelerate=accelerate)
    assert trace.n_updates < limit
    assert distance_to_mle(trace.x) < 1e-5
    assert trace.value == pytest.approx(-1989.945860, abs=1e-6)


@every_accelerator
def test_any_start_climbs_inside_the_domain(accelerate):
    rng = np.random.default_rng(0)
    for start in rng.uniform([0.02, 0.05, 0.05], [0.98, 8, 8], (10, 3)):
        trace = mmviz.solve(DEATHS, start, accelerate=accelerate)
        assert np.diff(trace.values).min() > -1e-11
        assert trace.iterates.min() > 0
        assert trace.iterates[:, 0].max() < 1
        assert distance_to_mle(trace.x) < 1e-5
        assert trace.n_updates < 300


@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton"])
def test_a_step_gains_at_least_what_one_update_would(accelerate):
    rng = np.random.default_rng(1)
    for _ in range(10):
        problem = quadratic(10 ** rng.uniform(-3, 0, 8))
        trace = mmviz.solve(
            problem, rng.normal(size=8), accelerate=accelerate, max_iter=25, warn=False
        )
        plain = [problem.surrogate(x).optimize() for x in trace.iterates[:-1]]
        promised = np.array([problem.objective(x) for x in plain])
        assert np.all(trace.values[1:] <= promised * (1 + 1e-14))


@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton"])
def test_one_step_solves_a_linear_map_of_one_variable(accelerate):
    problem = quadratic([0.01], centre=3.0)
    trace = mmviz.solve(problem, [10], accelerate=accelerate, max_iter=1, warn=False)
    assert trace.x == pytest.approx([3], abs=1e-9)
    assert trace.n_updates == 3


@every_accelerator
@pytest.mark.parametrize("seed", range(4))
def test_converged_means_close_when_many_directions_are_slow(accelerate, seed):
    start = 5 + np.random.default_rng(seed).normal(size=6)
    problem = quadratic(np.geomspace(1e-3, 0.9, 6), centre=5.0)
    trace = mmviz.solve(problem, start, accelerate=accelerate)
    assert np.abs(trace.x - 5).max() < 1e-4
    assert trace.n_updates < 2000  # plain MM needs about 16,000


@pytest.mark.parametrize("accelerate", [None, *ACCELERATORS])
@pytest.mark.parametrize("offset", [0, 1e4, 1e8, 1e11])
@pytest.mark.parametrize("slowest", [1e-1, 1e-2])
def test_an_offset_costs_only_the_digits_that_rounding_takes(
    accelerate, offset, slowest
):
    rng = np.random.default_rng(0)
    for size in 2, 3, 5:
        centre = offset + rng.normal(size=size)
        problem = quadratic(np.geomspace(slowest, 0.9, size), centre)
        start = centre + rng.normal(size=size)
        trace = mmviz.solve(problem, start, accelerate=accelerate)
        assert np.abs(trace.x - centre).max() < 1e-6 + 2e-15 * offset / slowest


def log_cosh_runs(slowest, size, accelerate, level=0.0):
    """Minimize a convex function with its minimum at 5, and rates from 0.1 to 1 - slowest."""
    h = np.geomspace(slowest, 0.9, size)
    problem = from_map(
        lambda x: level + h @ np.log1p(2 * np.sinh((x - 5) / 2) ** 2),
        lambda a: a - h * np.tanh(a - 5),
    )
    for start in 5 + np.random.default_rng(0).normal(0, 0.5, (5, size)):
        yield mmviz.solve(
            problem, start, accelerate=accelerate, max_iter=400, warn=False
        )


@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton"])
@pytest.mark.parametrize("level", [0, 1])  # at 1, rounding hides small gains in f
@pytest.mark.parametrize(("slowest", "size"), [(1e-5, 5), (1e-7, 2), (1e-7, 5)])
def test_a_stall_is_not_mistaken_for_convergence(accelerate, level, slowest, size):
    for trace in log_cosh_runs(slowest, size, accelerate, level):
        assert trace.status == "max_iter" or np.abs(trace.x - 5).max() < 1e-4


@pytest.mark.parametrize(
    ("accelerate", "slowest"),
    [("squarem", 1e-3), ("quasi-newton", 1e-4), ("nesterov", 1e-2)],
)
def test_a_slow_problem_within_reach_still_converges(accelerate, slowest):
    for trace in log_cosh_runs(slowest, 5, accelerate):
        assert trace.status == "converged"
        assert np.abs(trace.x - 5).max() < 5e-6


@every_accelerator
@pytest.mark.parametrize("start", [0.3, 0.7, 1])
def test_a_sublinear_run_admits_that_it_has_not_finished(accelerate, start):
    problem = from_map(lambda x: x**4 / 4, lambda a: a - a**3 / 3)
    trace = mmviz.solve(
        problem, start, accelerate=accelerate, max_iter=1000, warn=False
    )
    assert abs(trace.x) < 1e-2  # plain MM reaches 0.04
    assert trace.status == "max_iter" or abs(trace.x) < 1e-7


@every_accelerator
@pytest.mark.parametrize("seed", range(4))
def test_a_limit_at_zero_is_reached_through_rounding_error(accelerate, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(30, 4)) * [1, 0.5, 0.2, 0.1], rng.normal(size=30)
    y -= X @ np.linalg.lstsq(X, y)[0]
    bound = np.linalg.norm(X, 2) ** 2
    problem = from_map(
        lambda x: np.sum((y - X @ x) ** 2), lambda a: a + X.T @ (y - X @ a) / bound
    )
    trace = mmviz.solve(problem, np.ones(4), accelerate=accelerate, max_iter=1000)
    assert np.abs(trace.x).max() < 1e-5


@every_accelerator
@pytest.mark.parametrize("error", [1e-15, 1e-12, 1e-9])
def test_an_inexact_update_still_converges(accelerate, error):
    h, rng = np.array([0.01, 0.1, 0.5]), np.random.default_rng(0)
    problem = from_map(
        lambda x: 1 + h @ (x - 5) ** 2 / 2,
        lambda a: a - h * (a - 5) + error * rng.normal(size=3),
    )
    trace = mmviz.solve(problem, [3, 9, 4], accelerate=accelerate, tol=1e-14)
    assert np.abs(trace.x - 5).max() < 1e4 * error


@every_accelerator
@pytest.mark.parametrize("unit", [2.0**-100, 2.0**100])
def test_the_units_do_not_matter(accelerate, unit):
    curvatures, start = [0.01, 0.1, 0.5], np.array([3.0, -2.0, 5.0])
    options = {"accelerate": accelerate, "max_iter": 6, "warn": False}
    plain = mmviz.solve(quadratic(curvatures), start, **options)
    scaled = mmviz.solve(quadratic(curvatures, unit=unit), start * unit, **options)
    np.testing.assert_allclose(scaled.iterates / unit, plain.iterates, atol=1e-9)


@every_accelerator
def test_the_counts_are_the_calls_made(accelerate):
    calls = []

    def f(x):
        calls.append("f")
        return np.cos(x)

    def update(x):
        calls.append("update")
        return x + np.sin(x) / 30

    trace = mmviz.solve(from_map(f, update), 0.5, accelerate=accelerate)
    assert trace.n_updates == calls.count("update")
    assert trace.n_evaluations == calls.count("f")


@every_accelerator
def test_no_function_is_called_outside_the_bounds(accelerate):
    seen = []

    def f(x):
        seen.append(x)
        return (x + 1) ** 2

    problem = from_map(f, lambda a: max(a - (a + 1) / 100, 0), bounds=(0, 10))
    trace = mmviz.solve(problem, 9, accelerate=accelerate)
    assert trace.x == 0
    assert min(seen) >= 0


@every_accelerator
@pytest.mark.parametrize("log", [math.log, np.log], ids=["raises", "gives NaN"])
def test_a_proposal_outside_an_undeclared_domain_is_dropped(accelerate, log):
    outside = []

    def f(x):
        outside.append(x < 0)
        return x - 0.01 * log(x)

    problem = from_map(f, lambda a: a - (a - 0.01) / (a + 1) / 5)
    trace = mmviz.solve(problem, 5, accelerate=accelerate)
    assert any(outside)
    assert trace.x == pytest.approx(0.01, rel=1e-4)


@every_accelerator
def test_an_infinite_value_is_no_gain(accelerate):
    problem = from_map(
        lambda x: (x + 1) ** 2 if x >= 0 else -math.inf,
        lambda a: max(a - (a + 1) / 100, 0) if a >= 0 else a,
    )
    trace = mmviz.solve(problem, 9, accelerate=accelerate)
    assert (trace.x, trace.value) == (0, 1)


@every_accelerator
def test_a_proposal_that_returns_to_its_start_is_no_fixed_point(accelerate):
    # Only the plain path 12, 8, 7 leads down. Any guess is sent back to 8.
    problem = from_map(lambda x: x, lambda a: 7 if a in (8, 7) else 8)
    assert mmviz.solve(problem, 12, accelerate=accelerate).x == 7


@every_accelerator
def test_a_fixed_point_is_left_alone(accelerate):
    trace = mmviz.solve(
        quadratic([0.5, 0.1], centre=2.0), [2, 2], accelerate=accelerate
    )
    assert trace.n_iter == 1
    np.testing.assert_array_equal(trace.x, [2, 2])


@every_accelerator
def test_steps_of_equal_length_divide_nothing_by_zero(accelerate):
    problem = from_map(abs, lambda a: np.sign(a) * max(abs(a) - 1, 0))
    assert mmviz.solve(problem, 20, accelerate=accelerate).x == 0


@every_accelerator
def test_a_fault_in_the_plain_update_is_not_hidden(accelerate):
    with pytest.raises(ZeroDivisionError):
        mmviz.solve(from_map(abs, lambda a: 1 / 0), 1, accelerate=accelerate)
    for update, status in [(math.exp, "not_monotone"), (np.log, "not_finite")]:
        problem = from_map(lambda x: x, update)
        trace = mmviz.solve(problem, -0.5, accelerate=accelerate, warn=False)
        assert trace.status == status


def test_homework_on_two_cauchy_points():
    def run(a, **options):
        y = np.array([-a, a])
        problem = from_map(
            lambda x: np.log1p((y - x) ** 2).sum(),
            lambda x: np.average(y, weights=1 / (1 + (y - x) ** 2)),
        )
        return mmviz.solve(problem, 0.3, max_iter=3000, warn=False, **options)

    for a in [0.5, 0.99]:
        assert run(a).rate == pytest.approx(2 * a**2 / (1 + a**2), abs=1e-3)
    assert run(1).status == "max_iter"
    assert run(1.1).x == pytest.approx(np.sqrt(1.1**2 - 1), abs=1e-5)
    for accelerate in ACCELERATORS:
        assert run(0.99, accelerate=accelerate).n_updates < run(0.99).n_updates / 5
        assert run(0.999, accelerate=accelerate).status == "converged"
