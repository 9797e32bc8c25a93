"""The proximal distance algorithm, against closed forms and SciPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, linprog, nnls

import mmviz
from mmviz import Ball, Box, Hyperplane, ProximalDistance, proximal_distance


def quadratic(centre, curvature=1.0):
    """Return f = sum h (x - centre)^2 / 2, and its prox."""
    c, h = np.asarray(centre, float), np.asarray(curvature, float)
    return (
        lambda x: np.sum(h * (x - c) ** 2) / 2,
        lambda y, t: (y + t * h * c) / (1 + t * h),
    )


def least_squares(A, b):
    w, V = np.linalg.eigh(A.T @ A)
    return (
        lambda x: np.sum((A @ x - b) ** 2) / 2,
        lambda y, t: V @ (V.T @ (y + t * b @ A) / (1 + t * w)),
    )


def ridge(A, b):
    """Return the same pair, with a prox that stays accurate for columns in any units."""
    return (
        lambda x: np.sum((A @ x - b) ** 2) / 2,
        lambda y, t: np.linalg.solve(np.eye(len(y)) + t * A.T @ A, y + t * b @ A),
    )


def onto(A, b):
    inverse = np.linalg.pinv(A)
    return lambda y: y - inverse @ (A @ y - b)


LEFTMOST = (lambda x: x[0], lambda y, t: y - [t, 0])
L1 = (lambda x: np.abs(x).sum(), lambda y, t: y - np.clip(y, -t, t))


@pytest.mark.parametrize("rho", [0.5, 9, 100])
def test_the_penalized_minimum_has_its_closed_form(rho):
    trace = mmviz.solve(ProximalDistance(*quadratic(3), Box(-1, 1), rho), 0)
    assert trace.x == pytest.approx((3 + rho) / (1 + rho))  # 1.2 at rho = 9, not 3
    assert trace.value == pytest.approx(2 * rho / (1 + rho))


@pytest.mark.parametrize("side", [-1, 1])
def test_a_set_in_two_pieces_has_two_paths(side):
    def outside(y):
        return np.copysign(max(abs(y), 1), y)

    trace = mmviz.solve(ProximalDistance(*quadratic(0, 2), outside, 6), side)
    assert trace.x == pytest.approx(side * 6 / 8)
    assert proximal_distance(*quadratic(0, 2), outside, side).value == 1


@pytest.mark.parametrize(
    ("growth", "hold", "error"),
    [(2, 1, 0.33), (1.2, 1, 0.012), (2, 20, 1e-5), (None, 1, 1.41)],
)
def test_a_fast_schedule_freezes(growth, hold, error):
    x = np.array([0.0, 1.0])
    for n in range(1000):
        rho = min(growth ** (n // hold), 1e5) if growth else 1e5
        x = ProximalDistance(*LEFTMOST, Ball(), rho).surrogate(x).optimize()
    assert np.linalg.norm(x - [-1, 0]) == pytest.approx(error, rel=0.05)


@pytest.mark.parametrize("rho", [None, 1e-3, 1e5])
@pytest.mark.parametrize("start", [(0, 1), (0, 0), (0.99, 0.01), (1e6, 1e6)])
def test_the_default_schedule_does_not(start, rho):
    trace = proximal_distance(*LEFTMOST, Ball(), start, rho=rho)
    np.testing.assert_allclose(trace.x, [-1, 0], atol=2e-6)
    assert trace.feasible


def test_the_trace_records_each_value_at_its_own_rho():
    f, prox = quadratic([3, 1], [1, 5])
    trace = proximal_distance(f, prox, Ball(), [0, 1])
    *rhos, last = trace.parameters
    again = [
        ProximalDistance(f, prox, Ball(), rho).objective(x)
        for rho, x in zip(rhos, trace.iterates, strict=False)
    ]
    np.testing.assert_allclose([*again, f(trace.x)], trace.values)
    assert last == np.inf
    assert ProximalDistance(f, prox, Ball(), 7).objective(trace.x) == pytest.approx(
        trace.value
    )
    assert pickle.loads(pickle.dumps(trace)).value == trace.value
    assert np.linalg.norm(trace.x) <= 1 + 1e-15
    rises, same = np.diff(again), np.diff(rhos) == 0
    assert rises[same].max() < 1e-12 < rises[~same].max()


@pytest.mark.parametrize("seed", range(4))
def test_nonnegative_least_squares(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(30, 8)) * np.linspace(1, 1 + seed, 8), rng.normal(size=30)
    trace = proximal_distance(*least_squares(A, b), Box(0), np.ones(8))
    np.testing.assert_allclose(trace.x, nnls(A, b)[0], atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_a_linear_program_with_either_constraint_inside_prox(seed):
    rng = np.random.default_rng(seed)
    A, c = rng.normal(size=(3, 6)), rng.random(6)
    b = A @ rng.random(6)
    plane, expected = onto(A, b), linprog(c, A_eq=A, b_eq=b).x
    for f, prox, constraint in [
        (lambda x: c @ x, lambda y, t: plane(y - t * c), Box(0)),
        (
            lambda x: c @ x if x.min() >= 0 else np.inf,
            lambda y, t: np.maximum(y - t * c, 0),
            plane,
        ),
    ]:
        trace = proximal_distance(f, prox, constraint, rng.normal(size=6))
        np.testing.assert_allclose(trace.x, expected, atol=1e-5)
        assert trace.value == pytest.approx(c @ expected, abs=1e-5)


@pytest.mark.parametrize("seed", [7, 97])
def test_a_path_that_runs_straight_and_turns_only_at_a_large_rho(seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(2, 4))
    b = A[:, 0] + 1e-4 * rng.normal(size=2)
    least = linprog(np.ones(8), A_eq=np.hstack([A, -A]), b_eq=b).fun
    trace = proximal_distance(*L1, onto(A, b), np.zeros(4))
    assert trace.value == pytest.approx(least, abs=2e-6)


def test_columns_in_very_different_units():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(30, 8)) * np.logspace(0, 2, 8), rng.normal(size=30)
    trace = proximal_distance(*least_squares(A, b), Box(0), np.ones(8))
    np.testing.assert_allclose(trace.x, nnls(A, b)[0], atol=1e-7)


@pytest.mark.parametrize("decades", [3, 6, 8])
@pytest.mark.parametrize("spread", [np.linspace(0, 1, 10), np.arange(10) % 2])
@pytest.mark.parametrize("seed", range(4))
def test_nonnegative_least_squares_in_unlike_units(decades, spread, seed):
    rng = np.random.default_rng(seed)
    Z, units = rng.normal(size=(50, 10)) + seed, 10.0 ** (decades * (spread - 0.5))
    b = Z @ (rng.normal(size=10) + 0.5) + rng.normal(size=50)
    trace = proximal_distance(*ridge(Z * units, b), Box(0), np.full(10, seed % 2))
    np.testing.assert_allclose(trace.x * units, nnls(Z, b)[0], atol=1e-5)
    assert trace.n_iter < 5000


@pytest.mark.parametrize("build", [least_squares, ridge])
@pytest.mark.parametrize("seed", range(4))
def test_least_squares_with_more_unknowns_than_equations(build, seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(8, 14)) * np.logspace(0, 2, 14), rng.normal(size=8)
    trace = proximal_distance(*build(A, b), Box(0), np.zeros(14))
    np.testing.assert_allclose(A @ trace.x, A @ nnls(A, b)[0], atol=1e-5)


@pytest.mark.parametrize("size", [2, 10, 60])
@pytest.mark.parametrize("condition", [1e2, 1e6, 1e10])
def test_a_badly_conditioned_quadratic_in_a_ball(size, condition):
    h, c = np.geomspace(1, condition, size), np.linspace(1, 3, size)
    log_mu = brentq(lambda s: np.linalg.norm(h * c / (h + np.exp(s))) - 1, -30, 40)
    trace = proximal_distance(*quadratic(c, h), Ball(), np.zeros(size))
    np.testing.assert_allclose(trace.x, h * c / (h + np.exp(log_mu)), atol=2e-6)


def test_a_linear_objective_in_unlike_units():
    c = np.array([1e5, -1e-5, 1])
    trace = proximal_distance(
        lambda x: c @ x, lambda y, t: y - t * c, Box(-1, 1), np.zeros(3)
    )
    np.testing.assert_allclose(trace.x, [-1, 1, -1])


def test_a_problem_too_large_for_newton_stops_early_and_the_remedy_works():
    units, c = np.logspace(0, 5, 1001), np.random.default_rng(0).normal(size=1001)
    start = np.zeros(1001)
    with pytest.warns(mmviz.ConvergenceWarning, match="stopped early.*Rescale"):
        trace = proximal_distance(
            *quadratic(c / units, units**2), Hyperplane(units, 5), start
        )
    assert trace.n_iter < 50_000
    trace = proximal_distance(*quadratic(c), Hyperplane(np.ones(1001), 5), start)
    np.testing.assert_allclose(trace.x, c - (c.sum() - 5) / 1001, atol=1e-6)


def test_steps_lost_in_rounding_are_not_mistaken_for_convergence():
    c = np.linspace(1, 2, 1001)
    with pytest.warns(mmviz.ConvergenceWarning, match="lost in rounding"):
        proximal_distance(*quadratic(c), Box(0), np.ones(1001), rho=1e18)


def test_indefinite_quadratics_on_a_sphere_end_at_the_minimum():
    for seed in [39, 43, 59, 83, 138, 139, 249, 271, 280]:  # the first rho is too small
        rng = np.random.default_rng(seed)
        size = rng.integers(2, 8)
        a = rng.normal(size=size) * 10 ** rng.uniform(0, 2, size)
        trace = proximal_distance(
            lambda x, a=a: -a @ x**2 / 2,
            lambda y, t, a=a: y / (1 - t * a),
            mmviz.Sphere(),
            rng.normal(size=size),
        )
        assert trace.value == pytest.approx(-a.max() / 2)


def test_a_barrier_in_f():
    counts = np.array([1.0, 2, 3])
    trace = proximal_distance(
        lambda x: -counts @ np.log(x) if x.min() > 0 else np.inf,
        lambda y, t: (y + np.sqrt(y**2 + 4 * t * counts)) / 2,
        Hyperplane([1, 1, 1], 1),
        [1, 1, 1],
    )
    np.testing.assert_allclose(trace.x, counts / 6, rtol=1e-6)


@pytest.mark.parametrize("a", [(3, 1, 2), (1.2, -66, -6), (5, -7, -9), (27, 2.4, -45)])
def test_an_objective_that_curves_downward_on_a_sphere(a):
    a = np.array(a)
    f, prox = lambda x: -a @ x**2 / 2, lambda y, t: y / (1 - t * a)
    trace = proximal_distance(f, prox, mmviz.Sphere(), [1, 1, 1])
    np.testing.assert_allclose(np.abs(trace.x), [1, 0, 0], atol=1e-6)


def test_the_first_steps_are_long_enough_to_cross_the_gaps_of_a_set():
    trace = proximal_distance(*quadratic([2.3, -1.6], [1, 5]), np.round, [0, 0])
    assert list(trace.x) == [2, -2]


def test_a_small_set_far_from_both_the_start_and_the_origin():
    trace = proximal_distance(*LEFTMOST, Ball(1e8, 1), [0, 1])
    np.testing.assert_allclose(trace.x - 1e8, [-1, 0], atol=1e-4)


def test_a_constraint_that_does_not_bind():
    trace = proximal_distance(*quadratic([0.3, -0.2], [1, 20]), Ball(), [5, 5])
    np.testing.assert_allclose(trace.x, [0.3, -0.2], rtol=1e-6)


@pytest.mark.parametrize(
    ("unit", "offset", "height"),
    [(1e8, 0, 1), (1e-8, 0, 1), (1, 1e8, 1), (1, 0, 1e12), (1, 0, 1e-12)],
)
def test_units_and_origin_do_not_matter(unit, offset, height):
    problem = quadratic(np.array([3, 1]) * unit + offset, np.array([1, 5]) * height)
    trace = proximal_distance(*problem, Hyperplane([1, 1], 2 * offset), [offset] * 2)
    np.testing.assert_allclose((trace.x - offset) / unit, [-1 / 3, 1 / 3], atol=1e-5)


@pytest.mark.parametrize("offset", [0, 1e4, 1e6, 1e8, 1e10])
@pytest.mark.parametrize("condition", [1, 5, 1e2, 1e4])
@pytest.mark.parametrize("size", [2, 3, 10, 40])
def test_an_offset_costs_only_the_digits_that_rounding_takes(offset, condition, size):
    rng = np.random.default_rng(size)
    h, c = np.geomspace(1, condition, size), rng.integers(-20, 20, size) / 8
    plane = Hyperplane(np.ones(size), size * offset)
    expected = c - c.sum() / (h * np.sum(1 / h))
    for distance in 0, 1, 3:
        start = offset + distance * rng.normal(size=size)
        trace = proximal_distance(*quadratic(c + offset, h), plane, start)
        np.testing.assert_allclose(
            trace.x - offset, expected, rtol=0, atol=1e-5 + 1e-13 * offset
        )


@pytest.mark.parametrize("kind", [list, np.array, np.float32, pd.Series])
def test_any_kind_of_start_and_functions_that_overwrite_their_input(kind):
    def prox(y, t):
        y[0] -= t
        return y

    start = kind([0, 1])
    trace = proximal_distance(LEFTMOST[0], prox, Ball(), start)
    clean = proximal_distance(*LEFTMOST, Ball(), np.array([0.0, 1.0]))
    np.testing.assert_array_equal(trace.iterates, clean.iterates)
    assert list(start) == [0, 1]


def test_no_finite_minimum_is_reported():
    with pytest.warns(mmviz.ConvergenceWarning, match="no finite minimum"):
        trace = proximal_distance(*LEFTMOST, mmviz.HalfSpace([0, 1]), [0, 1])
    assert trace.status == "degenerate"


def test_constraints_that_cannot_all_hold_are_reported():
    with pytest.warns(mmviz.ConvergenceWarning, match="stay away from the set"):
        trace = proximal_distance(
            lambda x: x if x >= 0 else np.inf,
            lambda y, t: max(y - t, 0),
            Box(-2, -1),
            1,
        )
    assert not trace.feasible


@pytest.mark.parametrize("cap", [0, 3])
def test_a_capped_run_warns_and_ends_in_the_set(cap):
    f, prox = quadratic([3, 1], [1, 500])
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = proximal_distance(f, prox, Ball(), [0, 0], max_iter=cap)
    assert trace.n_iter == cap
    assert Ball().distance(trace.x) < 1e-15
    assert trace.value == f(trace.x) <= f(np.zeros(2))


def test_a_wrong_prox_is_caught():
    with pytest.warns(mmviz.ConvergenceWarning, match="not_monotone"):
        proximal_distance(LEFTMOST[0], lambda y, t: y + [t, 0], Ball(), [0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"f": 3}, "f must be a function"),
        ({"f": lambda x: x}, "f must return one number"),
        ({"f": lambda x: np.nan}, "f is nan at start"),
        ({"prox": lambda y, t: None}, "prox returned None"),
        ({"prox": lambda y, t: y[:1]}, "prox returned shape"),
        ({"constraint": Ball}, "constraint must be a set"),
        ({"constraint": Ball([0, 0, 0])}, "start has 2 coordinates"),
        ({"rho": 0}, "rho must be positive"),
    ],
)
def test_refusals(change, message):
    good = {
        "f": LEFTMOST[0],
        "prox": LEFTMOST[1],
        "constraint": Ball(),
        "start": [0, 1],
    }
    with pytest.raises((TypeError, ValueError), match=message):
        proximal_distance(**good | change)


def test_homework_a_sparse_signal_from_few_measurements():
    rng = np.random.default_rng(0)
    M, signal = rng.normal(size=(15, 40)), np.zeros(40)
    signal[[3, 17, 28]] = 2, -1, 1.5
    trace = proximal_distance(*L1, onto(M, M @ signal), np.zeros(40))
    np.testing.assert_allclose(trace.x, signal, atol=1e-5)
