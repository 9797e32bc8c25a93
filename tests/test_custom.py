"""Problems made from plain functions, and their numerical updates."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq, linprog, lsq_linear

import mmviz


def parabola(x, a):
    return np.cos(a) - np.sin(a) * (x - a) + (x - a) ** 2 / 2


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
@pytest.mark.parametrize("height", [1, 1e-8, 1e8])
def test_a_numerical_update_matches_the_formula_at_any_scale(unit, height):
    problem = mmviz.custom(
        lambda x: height * np.cos(x / unit),
        lambda x, a: height * parabola(x / unit, a / unit),
    )
    assert problem.surrogate(2 * unit).optimize() / unit == pytest.approx(
        2 + np.sin(2), rel=1e-6
    )
    assert mmviz.solve(problem, 2 * unit).x / unit == pytest.approx(np.pi, rel=1e-6)


def test_bounds_hold_the_answer_on_the_edge():
    trace = mmviz.solve(mmviz.custom(np.cos, parabola, bounds=(0, 2.5)), 1)
    assert (trace.status, trace.x) == ("converged", pytest.approx(2.5))


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
@pytest.mark.parametrize("start", [0, 1e-30, 0.1, 2, 1e6])
@pytest.mark.parametrize("high", [np.inf, 1e12, 1e6])
def test_a_bound_does_not_make_the_start_look_like_a_fixed_point(unit, start, high):
    def f(x):
        return (x / unit - 0.5) ** 2

    problem = mmviz.custom(
        f, lambda x, a: f(x) + 0.1 * ((x - a) / unit) ** 2, bounds=(0, high * unit)
    )
    assert mmviz.solve(problem, start * unit).x / unit == pytest.approx(0.5, rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_numerical_update_solves_bounded_least_squares_in_unlike_units(seed):
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.integers(-4, 5, 4)
    A, b = rng.normal(size=(9, 4)) / units, rng.normal(size=9)
    bounds = np.array([0, 0, -np.inf, 0]), np.array([np.inf, 1, 0, np.inf]) * units

    def f(x):
        return np.sum((A @ x - b) ** 2)

    problem = mmviz.custom(
        f, lambda x, a: f(x) + 0.1 * np.sum(((x - a) / units) ** 2), bounds=bounds
    )
    exact = lsq_linear(A * units, b, tuple(end / units for end in bounds), "bvls").x
    found = mmviz.solve(problem, [2, 1, -3, 0] * units).x
    np.testing.assert_allclose(found / units, exact, atol=1e-5)


@pytest.mark.parametrize("start", [[0, 0, 0], [5, 5, -1], [-3, 8, 1]])
def test_a_kink_that_joins_coordinates_is_followed(start):
    def f(x):
        return np.sum((x - [1, 2, 6]) ** 2) + 20 * np.abs(np.diff(x)).sum()

    problem = mmviz.custom(f, lambda x, a: f(x) + np.sum((x - a) ** 2))
    np.testing.assert_allclose(mmviz.solve(problem, start).x, 3, atol=1e-4)


@pytest.mark.parametrize(
    "inside", [lambda x: x @ x <= 1, lambda x: np.isclose(x.sum(), 1)]
)
def test_an_edge_that_the_search_cannot_follow_is_refused(inside):
    def f(x):
        return np.sum((x - [3, 1]) ** 2)

    declared = mmviz.custom(f, lambda x, a: f(x), contains=inside)
    undeclared = mmviz.custom(f, lambda x, a: f(x) if inside(x) else np.inf)
    for problem in declared, undeclared:
        with pytest.raises(ValueError, match="cannot follow. Give custom an update"):
            mmviz.solve(problem, [0.2, 0.8])


def test_least_absolute_deviations_are_minimized_numerically():
    rng = np.random.default_rng(7)
    A, b = rng.normal(size=(15, 5)), rng.normal(size=15)

    def f(x):
        return np.abs(A @ x - b).sum()

    problem = mmviz.custom(f, lambda x, a: f(x) + np.sum((x - a) ** 2))
    least = -linprog(-b, A_eq=A.T, b_eq=np.zeros(5), bounds=(-1, 1)).fun  # its dual
    assert mmviz.solve(problem, 3 * rng.normal(size=5)).value == pytest.approx(least)


def test_a_surrogate_with_no_minimum_does_not_converge():
    trace = mmviz.solve(mmviz.custom(lambda x: -x, lambda x, a: -x), 3, warn=False)
    assert (trace.status, trace.x) == ("not_finite", 3)


def test_a_kink_in_the_surrogate_is_found():
    def f(x):
        return np.sum((x - [3, 0.5]) ** 2) / 2 + np.abs(x).sum()

    trace = mmviz.solve(
        mmviz.custom(f, lambda x, a: f(x) + np.sum((x - a) ** 2)), [1, 1]
    )
    np.testing.assert_allclose(trace.x, [2, 0], atol=1e-5)


def test_maximizing_a_function_that_raises_outside_its_domain():
    def f(x):
        return math.log(x) - x

    problem = mmviz.custom(f, lambda x, a: f(x) - (x - a) ** 2, maximize=True)
    assert mmviz.solve(problem, 0.01).x == pytest.approx(1, rel=1e-5)


def test_functions_may_change_their_arguments():
    def update(a):
        a /= 2
        return a

    trace = mmviz.solve(
        mmviz.custom(lambda x: x @ x, min, update), [4, 8], max_iter=2, warn=False
    )
    assert trace.iterates.tolist() == [[4, 8], [2, 4], [1, 2]]


@pytest.mark.parametrize(
    ("objective", "update", "message"),
    [
        (np.square, np.sqrt, "is a sum missing"),
        (np.sum, lambda a: None, "update returned None"),
        (np.sum, np.sum, r"update returned shape \(\)"),
        (3, np.sqrt, "objective must be a function"),
    ],
)
def test_common_slips_are_named(objective, update, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mmviz.solve(mmviz.custom(objective, min, update), [1, 2])


@pytest.mark.parametrize(
    ("bounds", "start", "message"),
    [
        (3, 1, "one pair"),
        ([(0, 1)] * 3, 1, r"bounds has \(3,\)"),
        (([0, 0], [1, 1, 1]), 1, "shapes"),
        ((0, None), -1, "outside the domain"),
        ((0, [2, 2]), 1, r"start has shape \(\), but bounds has \(2,\)"),
        ((0, 2), 3, "outside the domain"),
    ],
)
def test_bad_bounds_are_refused(bounds, start, message):
    with pytest.raises(ValueError, match=message):
        mmviz.solve(mmviz.custom(np.cos, parabola, bounds=bounds), start)


def test_homework_the_cheapest_box():
    def terms(x):
        return np.array([x[0] * x[1], 1 / x[0], 2 / x[1]])

    problem = mmviz.custom(
        lambda x: terms(x).sum(),
        lambda x, a: a.prod() * np.mean((x / a) ** 2) + terms(x)[1:].sum(),
        lambda a: np.cbrt([a[0] / a[1], 2 * a[1] / a[0]]),
    )
    assert mmviz.check(problem, ([0, 0], 10)).ok
    # The product of the terms is always 2, so their sum is least when they are equal.
    np.testing.assert_allclose(
        terms(mmviz.solve(problem, [1, 1]).x), 2 ** (1 / 3), 1e-6
    )


def test_homework_the_whole_village():
    def zeros(p, x):
        return np.array([1 - p, p * np.exp(-x)])

    def rest(p, x):
        return 55 * np.log(p) + 86 * np.log(x) - 55 * x

    def shares(a):
        return zeros(*a) / zeros(*a).sum()

    def update(a):
        exposed = 55 + 168 * shares(a)[1]
        return exposed / 223, 86 / exposed

    problem = mmviz.custom(
        lambda t: 168 * np.log(zeros(*t).sum()) + rest(*t),
        lambda t, a: 168 * shares(a) @ np.log(zeros(*t) / shares(a)) + rest(*t),
        update,
        maximize=True,
    )
    assert mmviz.check(problem, (0, [1, 5])).ok
    mean = brentq(lambda x: x / (1 - np.exp(-x)) - 86 / 55, 0.1, 5)
    found = mmviz.solve(problem, [0.9, 3]).x
    np.testing.assert_allclose(found, [86 / mean / 223, mean], rtol=1e-5)
