"""Sets, and averaged and alternating projections."""

from itertools import combinations, islice

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, linprog

import mmviz
from mmviz import Ball, Box, CustomSet, HalfSpace, Hyperplane, SparseSphere, Sphere

both = pytest.mark.parametrize(
    "method", [mmviz.averaged_projections, mmviz.alternating_projections]
)
CONVEX = [
    Ball([1, 0, -1], 1.5),
    Box([-1, 0, -np.inf], [1, 0, 2]),
    Hyperplane([1, 2, -2], 3),
    HalfSpace([1, 2, -2], -1),
]


def nth(problem, start, n):
    return next(islice(mmviz.iterate(problem, start), n, None))


@pytest.mark.parametrize(
    ("given", "y", "nearest"),
    [
        (Ball([3, 0], 1), [5, 0], [4, 0]),
        (Ball([3, 0], 1), [3, 0.5], [3, 0.5]),
        (Box(0, [1, 2]), [-1, 3], [0, 2]),
        (Box(0), [-1, 3], [0, 3]),
        (Hyperplane([3, 4], 25), [0, 0], [3, 4]),
        (Hyperplane([3e200, 4e200], 25e200), [0, 0], [3, 4]),
        (HalfSpace([3, 4], 25), [0, 0], [0, 0]),
        (HalfSpace([3, 4], 25), [6, 8], [3, 4]),
        (Sphere(), [3e-200, 4e-200], [0.6, 0.8]),
        (Sphere([1, 1], 2), [1, 1], [3, 1]),
        (SparseSphere(2), [1, -4, 3], [0, -0.8, 0.6]),
        (SparseSphere(1), [2, -2, 2], [1, 0, 0]),
        (SparseSphere(2), [0, 0, 0], [1, 0, 0]),
        (CustomSet(np.round), [0.4, 2.7], [0, 3]),
    ],
)
def test_a_projection_has_its_known_value(given, y, nearest):
    assert_allclose(given.project(y), nearest, atol=1e-14)
    assert given.distance(y) == pytest.approx(np.linalg.norm(np.subtract(y, nearest)))


@pytest.mark.parametrize("given", [*CONVEX, Sphere([1, 0, 0], 2), SparseSphere(2)])
def test_no_point_of_the_set_is_nearer_than_the_projection(given):
    ys = 3 * np.random.default_rng(0).normal(size=(200, 3))
    ps = np.array([given.project(y) for y in ys])
    assert_allclose([given.project(p) for p in ps], ps, atol=1e-14)
    gaps = np.linalg.norm(ys[:, None] - ps, axis=2)
    assert np.all(gaps.diagonal() <= gaps.min(axis=1) + 1e-14)
    if given in CONVEX:  # the angle at the projection is obtuse
        assert np.einsum("id,ijd->ij", ys - ps, ps - ps[:, None]).max() < 1e-12


def test_the_sparse_sphere_agrees_with_trying_every_support():
    for y in np.random.default_rng(1).normal(size=(20, 6)):
        best = max(np.linalg.norm(y[list(s)]) for s in combinations(range(6), 3))
        assert SparseSphere(3).project(y) @ y == pytest.approx(best)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Ball([0, 0], -1), "radius must be positive"),
        (lambda: Ball([0, np.nan]), "centre has a missing value"),
        (lambda: Box([0, 2], 1), "empty.*coordinate 1"),
        (lambda: Box([0, 0], [1, 1, 1]), "low has 2 values"),
        (lambda: Box(np.nan), "low has a missing value"),
        (lambda: Hyperplane([0, 0], 1), "normal must not be zero"),
        (lambda: HalfSpace([1, 0], np.inf), "offset must be finite"),
        (lambda: SparseSphere(0), "k must be at least 1"),
        (lambda: SparseSphere(3).project([1, 2]), "only 2 coordinates"),
        (lambda: Ball([0, 0]).project([1, 2, 3]), "y has 3 coordinates"),
        (lambda: CustomSet(np.sum).project([1, 2]), "returned shape"),
        (lambda: CustomSet(lambda y: None).project([1]), "returned None"),
        (lambda: mmviz.averaged_projections([]), "sets is empty"),
        (lambda: mmviz.averaged_projections([Ball]), r"sets\[0\] must be a set"),
        (lambda: mmviz.averaged_projections([Box(0)]), "start is needed"),
        (lambda: mmviz.averaged_projections([Ball([0]), Ball([0, 0])]), "differ"),
        (lambda: mmviz.averaged_projections(CONVEX, [0, 0]), "start has 2"),
        (lambda: mmviz.averaged_projections(CONVEX, [0, "a", 0]), "start must hold"),
        (lambda: mmviz.averaged_projections(CONVEX, weights=[1, 2]), "4 sets"),
        (lambda: mmviz.averaged_projections(CONVEX, weights=0), "must be positive"),
        (lambda: mmviz.alternating_projections(CONVEX[:1]), "at least two"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_the_updates_are_the_formulas():
    y, (first, second) = np.array([4.0, -2, 1]), CONVEX[::2]
    mean = np.average([each.project(y) for each in CONVEX], 0, [1, 2, 3, 4])
    assert_allclose(nth(mmviz.AveragedProjections(CONVEX, [1, 2, 3, 4]), y, 1), mean)
    there_and_back = first.project(second.project(first.project(y)))
    assert_allclose(
        nth(mmviz.AlternatingProjections([first, second]), y, 1), there_and_back
    )


def test_two_lines_at_30_degrees_give_the_known_rates():
    lines = [Hyperplane([0, 1]), Hyperplane([-1, np.sqrt(3)])]
    rates = [
        method(lines, [2, 1], accelerate=None).rate
        for method in (mmviz.alternating_projections, mmviz.averaged_projections)
    ]
    assert_allclose(rates, [0.75, 0.933013], atol=1e-6)


def test_tangent_discs_converge_slowly_and_the_run_says_so():
    discs = [Ball([-1, 0]), Ball([1, 0])]
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = mmviz.alternating_projections(discs, [-1, 1], accelerate=None)
    errors = np.linalg.norm(trace.iterates[[100, 10_000]], axis=1)
    assert_allclose(errors, [0.0498, 0.0050], atol=5e-5)


def test_the_limit_is_not_the_nearest_common_point():
    sets = [HalfSpace([0, 1]), HalfSpace([1, 1])]
    assert_allclose(mmviz.alternating_projections(sets, [2, 1]).x, [1, -1])


def test_sets_that_never_meet_but_come_ever_closer_make_the_run_drift():
    def above_exponential(y):
        u = brentq(lambda u: u - y[0] + (np.exp(u) - y[1]) * np.exp(u), y[0] - 1, y[0])
        return [u, np.exp(u)]

    sets = [Hyperplane([0, 1]), above_exponential]
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = mmviz.alternating_projections(sets, [0, 0], max_iter=500)
    assert trace.x[0] < -4
    assert not trace.feasible


def test_sets_that_are_not_convex_trap_the_run():
    def pair(*points):
        return lambda y: min(points, key=lambda p: abs(p - y))

    trace = mmviz.averaged_projections([pair(0, 10), pair(1, 10)], 0)
    assert (trace.status, trace.feasible, trace.x) == ("converged", False, 0.5)


@both
@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_on_half_spaces_is_that_of_a_linear_program(method, seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(9, 3)), rng.normal(size=9) + 0.4
    trace = method([HalfSpace(*row) for row in zip(A, b, strict=True)])
    assert trace.feasible == linprog(np.zeros(3), A, b, bounds=(None, None)).success
    assert trace.feasible == np.all(A @ trace.x <= b + 1e-6)


@both
@pytest.mark.parametrize("gap", [-0.1, 0.01, 2])
@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e8)])
def test_units_and_origin_change_nothing(method, gap, scale, shift):
    def run(scale, shift, start):
        centres = scale * np.array([[0, 0], [2 + gap, 0]]) + shift
        return method([Ball(c, scale) for c in centres], start)

    start = np.array([1.0, 3])
    clean, moved = run(1, 0, start), run(scale, shift, scale * start + shift)
    assert_allclose((moved.x - shift) / scale, clean.x, atol=1e-4)
    assert clean.feasible == moved.feasible == (gap < 0)


@both
@pytest.mark.parametrize(("centre", "start"), [(1e8, 0), (0, 1e9)])
def test_a_long_journey_does_not_hide_a_gap(method, centre, start):
    discs = [Ball([centre, centre]), Ball([centre + 3, centre])]
    assert not method(discs, [start, start]).feasible


@both
def test_a_capped_run_on_disjoint_sets_is_not_feasible(method):
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = method([Ball([0, 0]), Ball([2.1, 0])], [0, 1e4], max_iter=2)
    assert not trace.feasible


@both
def test_a_feasible_result_is_feasible_as_a_start(method):
    lines = [Hyperplane([0, 1], 1), Hyperplane([0.05, 1], 2)]
    trace = method(lines, [0, 0])
    assert_allclose(trace.x, [20, 1], rtol=1e-7)
    assert trace.feasible
    assert method(lines, trace.x).feasible


@both
def test_any_array_like_will_do_and_a_function_may_overwrite_its_point(method):
    def clip(y):
        return np.clip(y, 1, 2, out=y)

    clean = method([Ball([0.0, 0.0], 2.0), Box(1.0, 2.0)], np.array([5.0, -3.0]))
    for kind in (list, np.array, np.float32, pd.Series):
        start = kind([5, -3])
        assert_allclose(method([Ball(kind([0, 0]), 2), clip], start).x, clean.x)
        assert list(start) == [5, -3]


def test_homework_a_correlation_matrix_with_three_entries_given():
    rows, columns, given = [0, 1, 2], [1, 2, 3], [0.9, 0.8, -0.9]

    def semidefinite(y):
        values, vectors = np.linalg.eigh((y.reshape(4, 4) + y.reshape(4, 4).T) / 2)
        return ((vectors * values.clip(0)) @ vectors.T).ravel()

    def complete(rows, columns, given):
        def entries(y):
            Y = y.reshape(4, 4)
            Y[rows, columns] = Y[columns, rows] = given
            np.fill_diagonal(Y, 1)
            return y

        return mmviz.alternating_projections([entries, semidefinite], np.zeros(16))

    trace = complete(rows, columns, given)
    assert trace.feasible
    assert np.linalg.eigvalsh(trace.x.reshape(4, 4)).min() > -1e-6
    assert not complete([*rows, 0], [*columns, 3], [*given, 0.5]).feasible
