"""The geometric median and quantile regression, against direct minimization."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize

import mmviz
from mmviz.numerics.simplex import best_vertex

TOWNS = np.array([(0, 0), (1, 0), (1, 1), (1, -1), (-3, 0)])
ACCELERATORS = [None, "squarem", "quasi-newton", "nesterov"]


def least_slope(points, weights, x):
    """The length of the shortest subgradient, which is zero only at a median."""
    d = np.linalg.norm(points - x, axis=1)
    away = d > 1e-9
    slope = (weights[away] / d[away]) @ (points[away] - x)
    return max(np.linalg.norm(slope) - weights[~away].sum(), 0) / weights.sum()


@pytest.mark.parametrize("accelerate", ACCELERATORS)
@pytest.mark.parametrize("start", [None, *TOWNS, (1e-300, 0), (1e9, -1e9)])
def test_a_data_point_is_no_trap(start, accelerate):
    trace = mmviz.geometric_median(TOWNS, start=start, accelerate=accelerate)
    np.testing.assert_allclose(trace.x, [1 - 3**-0.5, 0], atol=1e-6)
    assert trace.value == pytest.approx(5 + 3**0.5, rel=1e-12)


@pytest.mark.parametrize("accelerate", ACCELERATORS)
@pytest.mark.parametrize(
    ("points", "weights", "answer"),
    [
        ([(0, 0), (1, 0.5), (-1, 0.5)], None, (0, 0)),  # an angle above 120 degrees
        ([(0, 0), (4, 0), (0, 4)], [1, 2, 1], (4, 0)),  # half of the weight
        ([(3, 1), (3, 1), (3, 1), (0, 0), (9, 9)], None, (3, 1)),
        ([(2, 7)], None, (2, 7)),
        ([(2, 7)] * 3, None, (2, 7)),
        ([0, 1, 2, 10, 1000], None, [2]),
    ],
)
def test_an_answer_at_a_data_point_is_exact(points, weights, answer, accelerate):
    start = np.add(answer, 0.7)
    trace = mmviz.geometric_median(points, weights, start=start, accelerate=accelerate)
    np.testing.assert_array_equal(trace.x, answer)


@pytest.mark.parametrize("seed", range(30))
def test_random_clouds_agree_with_direct_minimization(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.choice([3, 4, 9, 60]), rng.choice([1, 2, 3, 20])
    points = rng.standard_t(2, (n, d)).round(seed % 3)  # rounding makes repeats
    weights = rng.integers(1, 5, n)
    trace = mmviz.geometric_median(points, weights)

    def total(x):
        return weights @ np.linalg.norm(points - x, axis=1)

    assert trace.value <= minimize(total, points.mean(axis=0)).fun * (1 + 1e-10)
    assert least_slope(points, weights, trace.x) < 1e-5
    np.testing.assert_allclose(trace.values, list(map(total, trace.iterates)))
    repeated = mmviz.geometric_median(points.repeat(weights, axis=0))
    assert repeated.value == pytest.approx(trace.value, rel=1e-10)


def test_four_points_in_a_flat_valley_meet_where_the_diagonals_cross():
    corners = [(-3, 0.03), (-1, -0.01), (2, -0.02), (5, 0.05)]
    np.testing.assert_allclose(mmviz.geometric_median(corners).x, 0, atol=1e-4)


def test_a_remote_point_has_no_more_influence_than_a_near_one():
    for far in [1e3, 1e12, 1e80]:
        x = mmviz.geometric_median([*TOWNS[:-1], (-far, 0)]).x
        np.testing.assert_allclose(x, [1 - 3**-0.5, 0], atol=1e-6)


@pytest.mark.parametrize("accelerate", ACCELERATORS)
@pytest.mark.parametrize("seed", range(8))
def test_a_point_at_1e20_counts_like_one_at_1e5(seed, accelerate):
    rng = np.random.default_rng(seed)
    points, direction = rng.normal(size=(60, 2)), rng.normal(size=2)
    points[:20] = 2 * rng.normal(size=2) + 1e-6 * points[:20]
    near, far = (np.vstack([points, size * direction]) for size in (1e5, 1e20))
    trace = mmviz.geometric_median(far, accelerate=accelerate)
    np.testing.assert_allclose(trace.x, mmviz.geometric_median(near).x, atol=1e-5)
    assert least_slope(far, np.ones(61), trace.x) < 1e-4
    assert trace.value == pytest.approx(mmviz.GeometricMedian(far).objective(trace.x))


def test_most_points_may_be_remote_if_their_weights_are_small():
    points = np.random.default_rng(0).normal(size=(100, 3))
    points[:80] = 1e20 * (1 + points[:80] / 10)
    weights = np.where(np.arange(100) < 80, 0.1, 1)
    trace = mmviz.geometric_median(points, weights)
    assert least_slope(points, weights, trace.x) < 1e-6


@pytest.mark.parametrize("offset", [0, 1000])
def test_the_fit_takes_the_steps_of_the_problem(offset):
    points = offset + np.vstack([TOWNS, TOWNS[1], (300, 400)])
    weights, start = np.arange(1, 8), offset + np.array([3, -2])
    trace = mmviz.geometric_median(points, weights, start=start, accelerate=None)
    plain = mmviz.solve(mmviz.GeometricMedian(points, weights), start)
    np.testing.assert_allclose(trace.iterates[:4], plain.iterates[:4], atol=1e-11)
    np.testing.assert_allclose(trace.values[:4], plain.values[:4], rtol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [1, 1, -1, 1, 1]}, "weights has.* negative value.* in row 2"),
        ({"weights": [0] * 5}, "weights is all zero"),
    ],
)
def test_bad_points_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        mmviz.geometric_median(**{"points": TOWNS} | arguments)


def least_check_loss(X, y, q):
    """Solve the dual linear program."""
    A = np.column_stack([np.ones(len(y)), X])
    return -linprog(-y, A_eq=A.T, b_eq=0 * A[0], bounds=(q - 1, q)).fun


def random_regression(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([5, 8, 20, 50, 200, 1000])
    p = min(rng.choice([1, 2, 5, 10]), n - 2)
    X, noise = rng.normal(size=(n, p)), rng.standard_t(2, n)
    match seed % 4:
        case 1:  # ties everywhere
            X, noise = rng.integers(0, 5, (n, p)) + 7 * np.eye(n, p), noise.round()
        case 2:  # leverage, and a spread that grows
            X = np.exp(2 * X)
            noise *= X[:, 0]
        case 3:  # most cases fit exactly
            noise[2:] *= rng.random(n - 2) < 0.4
            noise[-1] += 1
    return X, X.sum(axis=1) + noise, rng.choice([0.01, 0.1, 0.25, 0.5, 0.75, 0.99])


@pytest.mark.parametrize("seed", range(60))
def test_quantile_fits_reach_the_linear_programs_optimum(seed):
    X, y, q = random_regression(seed)
    trace = mmviz.quantile_regression(X, y, q)
    r = y - trace.x[0] - X @ trace.x[1:]
    assert trace.value == pytest.approx(np.maximum(q * r, (q - 1) * r).sum(), abs=1e-9)
    assert trace.value == pytest.approx(least_check_loss(X, y, q), rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("accelerate", ACCELERATORS)
@pytest.mark.parametrize(
    ("q", "published"),
    [(0.25, [95.4835, 0.47410]), (0.5, [81.4822, 0.56018]), (0.75, [62.3966, 0.64401])],
)
def test_engels_households(q, published, accelerate):
    income, food = (mmviz.data.engel()[name] for name in ["income", "foodexp"])
    trace = mmviz.quantile_regression(income, food, q, accelerate=accelerate)
    np.testing.assert_allclose(trace.x, published, rtol=1e-4)
    assert trace.value == pytest.approx(least_check_loss(income, food, q), rel=1e-6)


@pytest.mark.parametrize("wild", [0, 1e5])
def test_each_value_is_the_loss_at_its_own_smoothing(wild):
    X, y, q = random_regression(4)
    y[0] += wild
    trace = mmviz.quantile_regression(X, y, q)
    assert trace.parameters[-1] == 0
    assert np.all(np.diff(trace.parameters) <= 0)
    for beta, e, value in zip(
        trace.iterates, trace.parameters[:-1], trace.values, strict=False
    ):
        smoothed = mmviz.SmoothedQuantile(X, y, q, e).objective(beta)
        assert value == pytest.approx(smoothed, rel=1e-9)


def test_a_fit_ends_exactly_at_a_corner_that_splits_the_cases():
    X, y, _ = random_regression(0)
    r = mmviz.quantile_regression(X, y, 0.3).residuals
    assert np.sum(np.abs(r) < 1e-12) == X.shape[1] + 1
    assert np.sum(r < -1e-12) <= 0.3 * len(y) <= np.sum(r < 1e-12)


@pytest.mark.parametrize("q", [0.2, 0.5, 0.83])
def test_the_simplex_method_reaches_the_best_vertex_from_every_other(q):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 9))
    Q = np.linalg.qr(np.vander(x, 2))[0]
    for pair in map(list, combinations(range(9), 2)):
        r = y - Q @ best_vertex(Q, y, q, np.linalg.solve(Q[pair], y[pair]))
        loss = np.maximum(q * r, (q - 1) * r).sum()
        assert loss == pytest.approx(least_check_loss(x, y, q), rel=1e-10)


@pytest.mark.parametrize("q", [0.01, 0.5, 0.9])
@pytest.mark.parametrize(
    "kind", ["counts", "mostly zero", "rare categories", "far start"]
)
def test_a_long_table_is_solved_exactly_from_its_nearest_cases(kind, q):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (3000, 6)), rng.poisson(2, 3000)
    start = np.full(7, 1e15) if kind == "far start" else None
    if kind == "mostly zero":
        y = rng.exponential(size=3000) * (rng.random(3000) < 0.2)
    if kind == "rare categories":
        X = np.arange(3000)[:, None] < [1, 3, 6, 10, 100, 1000]
    trace = mmviz.quantile_regression(X, y, q, start=start)
    r = y - trace.predict(X)
    loss = np.maximum(q * r, (q - 1) * r).sum()
    assert loss == pytest.approx(least_check_loss(X, y, q), rel=1e-10)


@pytest.mark.parametrize("far", [1e12, 1e20, 1e80])
@pytest.mark.parametrize(
    ("rows", "responses"),
    [
        ([(1, 0, 0)], [0]),
        ([(1, 1, -2)], [0]),
        ([(1, 0, 0)], [1.1]),
        ([(1, 1, 1)], [6.1]),
        ([(1, 0, 0), (2, 0, 0), (1.5, 0, 0)], [1.1, 1.7, 1.8]),
    ],
)
def test_remote_cases_leave_the_others_their_digits(rows, responses, far):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(101, 3))
    y = 1 + X @ [1, 2, 3] + rng.normal(size=101)

    def table(size):
        return np.r_[X, size * np.array(rows)], np.r_[y, size * np.array(responses)]

    near = mmviz.quantile_regression(*table(1e6), 0.3)
    assert near.value == pytest.approx(least_check_loss(*table(1e6), 0.3), rel=1e-7)
    trace = mmviz.quantile_regression(*table(far), 0.3)
    np.testing.assert_allclose(trace.x, near.x, atol=1e-5)


def test_a_remote_response_in_a_category_of_its_own_leaves_the_rest_alone():
    X, y, q = random_regression(0)
    alone = np.arange(len(y)) == 0
    trace = mmviz.quantile_regression(np.c_[X, alone], np.where(alone, 1e20, y), q)
    rest = mmviz.quantile_regression(X[1:], y[1:], q)
    np.testing.assert_allclose(trace.x, [*rest.x, 1e20], rtol=1e-9)
    assert trace.value == pytest.approx(rest.value)


@pytest.mark.parametrize("seed", range(10))
def test_a_category_of_two_remote_responses_leaves_the_rest_alone(seed):
    """Any effect between the two responses is optimal, so the fit must settle on one."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    X = np.c_[X, np.arange(60) < 2]
    near = mmviz.quantile_regression(X, np.r_[100, 300, y[2:]])
    far = mmviz.quantile_regression(X, np.r_[1e20, 3e20, y[2:]])
    np.testing.assert_allclose(far.x[:3], near.x[:3], rtol=1e-9)


def test_a_quantile_fit_names_its_columns_and_checks_its_index():
    table = pd.DataFrame(mmviz.data.engel())
    trace = mmviz.quantile_regression(table[["income"]], table.foodexp)
    np.testing.assert_allclose(trace.predict(table) + trace.residuals, table.foodexp)
    assert [row[0] for row in trace.summary().rows] == ["intercept", "income"]
    for fit in mmviz.quantile_regression, mmviz.geometric_median:
        with pytest.raises(ValueError, match="different pandas indexes"):
            fit(table[["income"]], table.foodexp[::-1])


def test_a_start_on_the_wrong_line_through_two_cases_is_left():
    x, y = np.arange(7), np.array([0, 9, 1.8, 3.3, 3.9, 5.2, 6])
    trace = mmviz.quantile_regression(x, y, start=[0, 9])
    assert trace.value == pytest.approx(least_check_loss(x, y, 0.5), rel=1e-6)


def test_a_wild_response_that_the_fit_must_follow():
    x, y = np.array([0, 1, 2, 3, 1e7]), np.array([1, 0, 3, 2, 1e9])
    trace = mmviz.quantile_regression(x, y)
    assert trace.value == pytest.approx(least_check_loss(x, y, 0.5), rel=1e-6)


@pytest.mark.parametrize("q", [0, 1, 50, -0.1, np.nan])
def test_a_quantile_outside_the_unit_interval_is_refused(q):
    with pytest.raises(ValueError, match="q must be"):
        mmviz.quantile_regression([0, 1, 2], [1, 3, 4], q)


def test_homework_a_signal_with_jumps():
    signal = np.repeat([0, 3, 1], 6) + np.random.default_rng(0).normal(0, 0.4, 18)
    D = np.diff(np.eye(18), axis=0)

    def f(x):
        return np.sum((x - signal) ** 2) / 2 + np.hypot(D @ x, 0.01).sum()

    def g(x, anchor):
        now, then = np.hypot(D @ x, 0.01), np.hypot(D @ anchor, 0.01)
        return np.sum((x - signal) ** 2) / 2 + np.sum(now**2 / then + then) / 2

    def update(anchor):
        weights = 1 / np.hypot(D @ anchor, 0.01)
        return np.linalg.solve(np.eye(18) + D.T * weights @ D, signal)

    problem = mmviz.custom(f, g, update)
    assert mmviz.check(problem, (np.full(18, -1), 4)).ok
    x = mmviz.solve(problem, signal).x
    np.testing.assert_allclose(x, minimize(f, signal).x, atol=1e-4)
    assert list(np.flatnonzero(np.abs(D @ x) > 1)) == [5, 11]
