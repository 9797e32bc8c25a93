"""The verdict of a feasibility run holds whatever the units, weights, angles and origin."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog, lsq_linear

import mmviz
from mmviz import Ball, Box, HalfSpace, Hyperplane, split_feasibility
from mmviz.fit.constraints.balls import StackedBalls

inf = np.inf
SHAPES = [(2, 21), (8, 4), (12, 12), (4, 230), (30, 22), (22, 30)]
METHODS = [mmviz.averaged_projections, mmviz.alternating_projections]
both = pytest.mark.parametrize("method", METHODS)


def system(seed, shape, noise=0.0, density=1.0):
    """Draw equations and inequalities, which some x >= 0 meets if there is no noise."""
    rng, (m, n) = np.random.default_rng(seed), shape
    A = rng.normal(size=shape) * (rng.random(shape) < density)
    y = A @ (rng.random(n) * (rng.random(n) < 0.7)) + noise * rng.normal(size=m)
    kind = rng.integers(4, size=m)
    low = y - np.choose(kind, [0, inf, 0.1, 0.1])
    high = y + np.choose(kind, [0, 0.1, inf, 0.1])
    return A, low, high


def units(seed, shape, digits):
    rng = np.random.default_rng([seed, 1])
    return (10 ** rng.uniform(-digits, digits, size) for size in shape)


def has_solution(A, low, high):
    above, below = np.isfinite(high), np.isfinite(low)
    rows, ends = np.r_[A[above], -A[below]], np.r_[high[above], -low[below]]
    return linprog(np.zeros(A.shape[1]), rows, ends).success


def violation(A, low, high, x):
    return max((low - A @ x).max(), (A @ x - high).max(), -x.min())


@pytest.mark.parametrize("unknowns", [2, 20, 21, 300])
@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_two_equations_in_unlike_units_are_solved(unknowns, kind):
    A = np.zeros((2, unknowns))
    A[0, 0], A[1, 1] = 1e3, 1e-4
    trace = split_feasibility(kind(A), Box(0), Box(A.sum(1), A.sum(1)))
    assert (trace.status, trace.feasible) == ("converged", True)
    assert_allclose(trace.x, np.arange(unknowns) < 2, atol=1e-9)
    assert trace.problem.objective(trace.x) == pytest.approx(trace.value, abs=1e-25)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_the_verdict_in_unlike_units_is_that_of_a_linear_program(kind):
    verdicts = []
    for seed, shape in enumerate(2 * SHAPES):
        A, low, high = system(
            seed, shape, 3.0 * (seed < 6), 1 if kind is np.array else 0.2
        )
        r, c = units(seed, shape, 5)
        trace = split_feasibility(
            kind(r[:, None] * A * c), Box(0), Box(r * low, r * high)
        )
        assert trace.converged
        assert trace.feasible == has_solution(A, low, high)
        assert trace.feasible == (violation(A, low, high, c * trace.x) < 1e-5)
        verdicts.append(trace.feasible)
    assert set(verdicts) == {True, False}


def test_a_larger_sparse_problem_in_unlike_units_is_solved():
    A, low, high = system(0, (600, 250), density=0.05)
    r, c = units(0, A.shape, 3)
    h = sparse.csr_array(r[:, None] * A * c)
    trace = split_feasibility(h, Box(0), Box(r * low, r * high))
    assert trace.feasible
    assert violation(A, low, high, c * trace.x) < 1e-5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["function", "half-spaces", "ball", "offset"])
def test_other_range_sets_in_unlike_units_are_met(seed, form):
    A, _, _ = system(seed, (12, 8))
    r, c = units(seed, A.shape, 3)
    origin = 1e6 * (form == "offset")
    y = A @ np.full(8, origin + 0.5)
    low, high = r * (y - 0.1), r * (y + 0.1)
    sets = {
        "function": lambda y: y.clip(low, high),
        "half-spaces": [
            *map(HalfSpace, np.eye(12), high),
            *map(HalfSpace, -np.eye(12), -low),
        ],
        "ball": Ball(r * y, 0.1 * r.min()),
        "offset": Box(low, high),
    }
    trace = split_feasibility(r[:, None] * A * c, Box(origin / c), sets[form])
    assert (trace.status, trace.feasible) == ("converged", True)
    assert np.abs(A @ (c * trace.x) - y).max() < 0.101


@pytest.mark.parametrize("seed", range(6))
def test_the_compromise_in_unlike_units_is_that_of_bounded_least_squares(seed):
    (m, n), rng = (40, 6 + 4 * seed), np.random.default_rng(seed)
    r, c = units(seed, (m, n), 2)
    A, low = r[:, None] * rng.normal(size=(m, n)) * c, r * rng.normal(size=m)
    trace = split_feasibility(A, Box(0), Box(low, low + r / 10), range_weights=1)
    # The unknowns are x, a point of the range set, and a point of the domain set.
    M = np.hstack([np.vstack([A, np.eye(n)]), -np.eye(m + n)])
    lengths, free = np.linalg.norm(M, axis=0), np.full(n, inf)
    ends = (
        lengths * np.r_[-free, low, np.zeros(n)],
        lengths * np.r_[free, low + r / 10, free],
    )
    exact = lsq_linear(
        M / lengths, np.zeros(m + n), ends, "bvls", tol=1e-15, max_iter=999
    )
    assert (trace.status, trace.feasible) == ("converged", False)
    assert trace.value == pytest.approx(exact.cost, rel=1e-9)
    assert_allclose(c * trace.x, c * (exact.x / lengths)[:n], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_nonlinear_equations_in_unlike_units_are_solved(seed):
    rng, (r, c) = np.random.default_rng(seed), units(seed, (5, 5), 3)
    M, solution = np.eye(5) + 0.1 * rng.normal(size=(5, 5)), 3 * rng.random(5)
    y = r * np.sinh(M @ solution)
    trace = split_feasibility(
        lambda x: r * np.sinh(M @ (c * x)),
        Box(0),
        Box(y, y),
        jacobian=lambda x: (r * np.cosh(M @ (c * x)))[:, None] * M * c,
        start=np.zeros(5),
    )
    assert trace.feasible
    assert_allclose(c * trace.x, solution, atol=1e-5)


@pytest.mark.parametrize("room", [1e-4, -0.1])
def test_two_ellipsoids_in_unlike_units_meet_only_if_they_overlap(room):
    r, c = np.array([1e2, 1e-2]), np.logspace(-1, 1, 5)
    centres = 2 + np.outer([1, -1], np.full(5, 5**-0.5))  # they are 2 apart
    trace = split_feasibility(
        lambda x: r * ((c * x - centres) ** 2).sum(axis=1),
        Box(0),
        Box(high=r * (1 + room)),
        jacobian=lambda x: 2 * r[:, None] * (c * x - centres) * c,
        start=np.zeros(5),
    )
    assert (trace.status, trace.feasible) == ("converged", room > 0)
    assert_allclose(c * trace.x, 2, atol=0.03)


@both
@pytest.mark.parametrize("angle", [1e-3, 1e-8, 0])
@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize("as_function", [False, True])
def test_a_thin_wedge_is_found_and_parallel_sides_are_not(
    method, angle, offset, as_function
):
    e, g = np.linalg.qr(np.random.default_rng(0).normal(size=(25, 2)))[0].T
    origin, tilted = np.full(25, offset), -e * np.cos(angle) - g * np.sin(angle)
    sets = [HalfSpace(e, e @ origin), HalfSpace(tilted, tilted @ origin - 1)]
    trace = method([S.project for S in sets] if as_function else sets, origin + 3 * e)
    assert (trace.status, trace.feasible) == ("converged", angle > 0)
    assert (max(S.distance(trace.x) for S in sets) < 1e-3) == (angle > 0)


@pytest.mark.parametrize("weight", [1e-12, 1e-6, 1e12])
@pytest.mark.parametrize("extra", [[], [Box(-5, 5)]])
def test_the_weights_do_not_decide_whether_a_common_point_is_found(weight, extra):
    sets = [Ball(np.eye(30)[0]), Ball(-0.999 * np.eye(30)[0]), *extra]
    weights = [weight, 1, 1][: len(sets)]
    trace = mmviz.averaged_projections(sets, np.ones(30), weights=weights)
    assert (trace.status, trace.feasible) == ("converged", True)
    assert max(S.distance(trace.x) for S in sets) < 1e-6


@pytest.mark.parametrize("weight", [1e-4, 1, 1e4])
def test_the_compromise_of_two_balls_divides_their_gap_by_the_weights(weight):
    sets = [Ball([0, 0, 0]), Ball([3, 0, 0])]
    trace = mmviz.averaged_projections(sets, [1, 2, 3], weights=[1, weight])
    assert not trace.feasible
    assert_allclose(trace.x, [1 + weight / (1 + weight), 0, 0], atol=1e-5)


def test_a_plain_run_that_stalls_says_so_and_adds_no_other_step():
    sets = [Hyperplane([0, 1], 0), Hyperplane([1e-12, 1], 1)]
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = mmviz.alternating_projections(sets, [1e5, 0], accelerate=None)
    assert not trace.feasible
    problem = mmviz.AlternatingProjections(sets)
    assert_array_equal(trace.iterates, mmviz.first(problem, [1e5, 0], trace.n_iter + 1))
    assert_allclose(mmviz.alternating_projections(sets, [1e5, 0]).x, [1e12, 0], atol=1)


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        *zip(
            METHODS,
            [mmviz.AveragedProjections, mmviz.AlternatingProjections],
            strict=True,
        )
    ],
)
@pytest.mark.parametrize("extra", [[], [Box(0), HalfSpace(np.ones(40), 1)]])
def test_the_quick_steps_for_balls_are_the_plain_steps(method, kind, extra):
    rng = np.random.default_rng(0)
    sets = [*extra, *map(Ball, rng.normal(size=(5, 40)), [1, 2, 3, 4, 20])]
    start, problem = rng.normal(size=40), kind(sets)
    trace = method(sets, start, accelerate=None, max_iter=9, warn=False)
    assert_allclose(trace.iterates, mmviz.first(problem, start, 10), atol=1e-12)
    assert_allclose(trace.values, [*map(problem.objective, trace.iterates)], rtol=1e-12)
    quick, plain = StackedBalls(problem).surrogate(trace.x), problem.surrogate(trace.x)
    assert quick(start) == pytest.approx(plain(start), rel=1e-12)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_plan_pickles_without_its_factor_and_can_be_replanned(kind):
    A = kind(np.eye(100, 200) + np.eye(100, 200, 1))
    first = split_feasibility(A, Box(0, 1), Box(3))
    assert len(pickle.dumps(first.problem)) < len(pickle.dumps(A)) + 2000
    loaded = pickle.loads(pickle.dumps(first))
    assert_array_equal(loaded.x, first.x)
    again = loaded.replan(range_sets=Box(1, 1.5))
    assert again.feasible
    assert_allclose(again.x, first.replan(range_sets=Box(1, 1.5)).x)


def slopes(x):
    return np.diag(np.exp(x))


def test_the_other_results_pickle_if_the_functions_given_do():
    traces = [method([Ball([0, 0]), np.round], [3.0, 2]) for method in METHODS]
    traces.append(
        split_feasibility(np.exp, np.abs, Box(2, 3), jacobian=slopes, start=[0])
    )
    for trace in traces:
        loaded = pickle.loads(pickle.dumps(trace))
        assert repr(loaded) == repr(trace)
    assert_allclose(loaded.replan(range_sets=Box(5, 5)).x, np.log(5))


def test_sets_and_problems_are_written_like_the_calls_that_make_them():
    assert repr(Ball([1, 2], 3)) == "Ball(centre=[1, 2], radius=3)"
    assert repr(mmviz.SparseSphere(2)) == "SparseSphere(k=2)"
    assert repr(mmviz.SplitFeasibility(np.eye(3), Box(0), np.round)) == (
        "SplitFeasibility(h=<3 x 3 matrix>, domain_sets=[Box(low=0, high=inf)], "
        "range_sets=[CustomSet(round)])"
    )


TABLE = pd.DataFrame([[1.0, 0], [0, 2]], ["protein", "fat"], ["beans", "rice"])
NEEDS, STOCK = pd.Series([1.0, 4], TABLE.index), pd.Series([5.0, 6], TABLE.columns)


def test_pandas_labels_that_agree_are_accepted():
    trace = split_feasibility(TABLE, Box(0, STOCK), Box(NEEDS, NEEDS), start=STOCK)
    assert_allclose(trace.x, [1, 2])


@pytest.mark.parametrize(
    "call",
    [
        lambda: Box(NEEDS, 9 * NEEDS[::-1]),
        lambda: Ball(NEEDS).project(NEEDS[::-1]),
        lambda: split_feasibility(TABLE, Box(0), Box(NEEDS[::-1])),
        lambda: split_feasibility(TABLE, HalfSpace(STOCK[::-1], 9), Box(NEEDS)),
        lambda: split_feasibility(TABLE, Box(0), Box(NEEDS), start=STOCK[::-1]),
        lambda: split_feasibility(TABLE, [], Box(0)).replan([], Box(high=NEEDS[::-1])),
        lambda: mmviz.averaged_projections([Ball(STOCK), Box(STOCK[::-1])]),
        lambda: mmviz.alternating_projections([Ball(STOCK), Box(0)], STOCK[::-1]),
        lambda: mmviz.pencil_beams(STOCK, STOCK, STOCK[::-1], STOCK > 0),
    ],
)
def test_pandas_labels_that_disagree_are_refused_with_the_remedy(call):
    with pytest.raises(ValueError, match=r"different pandas .*\.loc\[.*to_numpy"):
        call()
