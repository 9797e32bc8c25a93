"""Split feasibility, and the treatment plan made with it."""

import tracemalloc
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog, minimize

import mmviz
from mmviz import Ball, Box, HalfSpace, split_feasibility
from mmviz.problems import pencil_beam

inf = np.inf
EASY = np.array([[1, 1], [1, 0]]), Box(0), Box([2, -inf], [inf, 0.5])
IMPOSSIBLE = np.array([[1, 1], [1, 2]]), Box(0), Box([2, -inf], [inf, 1])
ARCTAN = {"h": lambda x: 10 * np.arctan(x), "jacobian": lambda x: 10 / (1 + x**2)}


def least_proximity(A, low, high):
    def value_and_gradient(x):
        r, below = A @ x - np.clip(A @ x, low, high), np.minimum(x, 0)
        return (r @ r + below @ below) / 2, A.T @ r + below

    options = {"ftol": 0, "gtol": 0, "maxiter": 2000}
    start = np.zeros(A.shape[1])
    return minimize(
        value_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    ).fun


def test_the_reference_iterates_and_their_limit():
    trace = split_feasibility(*EASY)
    assert_allclose(trace.iterates[1:3], [[0.4, 0.8], [0.56, 1.12]])
    assert_allclose(trace.x, [0.5, 1.5], atol=1e-8)
    assert trace.feasible


def test_constraints_that_cannot_all_hold_give_the_compromise():
    trace = split_feasibility(*IMPOSSIBLE)
    assert (trace.status, trace.feasible) == ("converged", False)
    assert_allclose([*trace.x, trace.value], [2, -1 / 3, 1 / 6], atol=1e-8)
    assert_allclose(trace.distances, [1 / 3, np.sqrt(2) / 3], atol=1e-8)
    assert_allclose(trace.image, IMPOSSIBLE[0] @ trace.x)
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        assert not split_feasibility(*IMPOSSIBLE, max_iter=2).feasible


@pytest.mark.parametrize("shape", [(40, 12), (12, 40), (20, 300)])
@pytest.mark.parametrize("kind", [np.array, sparse.coo_matrix, sparse.csc_array])
def test_a_step_is_the_formula_however_the_matrix_is_held(shape, kind):
    rng = np.random.default_rng(0)
    A = rng.normal(size=shape) * (rng.random(shape) < 0.15)
    C, Q, v, w = [Box(0), Ball(1.0, 2)], [Box(1, 2), Ball()], [1, 2], [3, 0.5]
    x = rng.normal(size=shape[1])
    right = sum(k * c.project(x) for k, c in zip(v, C, strict=True))
    right += A.T @ sum(k * q.project(A @ x) for k, q in zip(w, Q, strict=True))
    expected = np.linalg.solve(sum(v) * np.eye(x.size) + sum(w) * A.T @ A, right)
    problem = mmviz.SplitFeasibility(kind(A), C, Q, domain_weights=v, range_weights=w)
    assert_allclose(problem.surrogate(x).optimize(), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(16))
def test_value_and_verdict_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    p = [4, 30][seed % 2]
    A = rng.normal(size=(2 * p, p))
    low = A @ rng.random(p) - 0.5 + 0.5 * rng.normal(size=2 * p)
    trace = split_feasibility(A, Box(0), Box(low, low + 1))
    program = linprog(np.zeros(p), np.vstack([A, -A]), np.append(low + 1, -low))
    assert trace.feasible == program.success
    assert trace.value == pytest.approx(least_proximity(A, low, low + 1), 1e-6, 1e-12)


@pytest.mark.parametrize("unit", [1e-8, 1e-4, 1e-2, 1e2, 1e4, 1e8])
def test_the_units_of_the_range_do_not_change_the_verdict(unit):
    for rows, cap, possible in [
        ([[1, -1], [1, 2]], 5, True),
        (IMPOSSIBLE[0], 1, False),
    ]:
        limits = Box([2 * unit, -inf], [inf, cap * unit])
        assert (
            split_feasibility(unit * np.array(rows), Box(0), limits).feasible
            == possible
        )


@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e8)])
def test_moving_and_scaling_the_sets_moves_the_answer(scale, shift):
    A, origin = IMPOSSIBLE[0], np.full(2, shift)
    low, high = scale * np.array([[2, -inf], [inf, 1]]) + A @ origin
    trace = split_feasibility(A, Box(shift), Box(low, high), start=origin)
    assert_allclose((trace.x - shift) / scale, [2, -1 / 3], atol=1e-5)
    assert not trace.feasible
    assert not split_feasibility(A, Box(shift), Box(low, high)).feasible


def test_any_array_like_will_do_and_is_left_alone():
    A, C, Q = IMPOSSIBLE
    for kind in (np.ndarray.tolist, np.float32, pd.DataFrame, sparse.lil_array):
        assert_allclose(split_feasibility(kind(A), C, Q).x, [2, -1 / 3], atol=1e-8)
    unsorted = sparse.csr_array(([1.0, 2, 3], [9, 0, 9], [0, 3, 3]), shape=(2, 10))
    trace = split_feasibility(unsorted, [], Box([20, 0], [20, 0]))
    assert trace.feasible
    assert 2 * trace.x[0] + 4 * trace.x[9] == pytest.approx(20)
    assert unsorted.indices.tolist() == [9, 0, 9]


def test_a_step_that_would_rise_is_halved():
    problem = mmviz.SplitFeasibility(domain_sets=Box(), range_sets=Box(0, 0), **ARCTAN)
    x0, x1 = islice(mmviz.iterate(problem, [2]), 2)
    full = x0 + 2 * (x1 - x0)
    assert full == pytest.approx(-2.428595)
    values = [problem.objective(x) for x in (x0, full, x1)]
    assert_allclose(values, [61.29, 69.64, 2.23], atol=0.005)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_nonlinear_map_meets_both_kinds_of_set(kind):
    trace = split_feasibility(
        lambda x: [x @ x, x[0] * x[1]],
        HalfSpace([-1, 1]),
        Box([25, 12], [25, 12]),
        jacobian=lambda x: kind([2 * x, x[::-1]]),
        start=[3, 1],
    )
    assert trace.feasible
    assert_allclose(trace.x, [4, 3], atol=1e-7)


def test_a_step_out_of_the_domain_of_h_is_halved_too():
    trace = split_feasibility(
        np.log, [], Box(-3, -3), jacobian=lambda x: 1 / x, start=[5]
    )
    assert trace.x == pytest.approx(np.exp(-3))


def test_replanning_keeps_the_factor_and_the_first_plan(monkeypatch):
    first = split_feasibility(*IMPOSSIBLE)
    monkeypatch.delattr(mmviz.SplitFeasibility, "factor")
    second = first.replan(range_sets=Box([2, -inf], [inf, 3]))
    assert second.feasible
    assert second.replan().feasible
    assert_allclose(second.iterates[0], first.x)
    assert first.problem.objective(first.x) == first.value
    with pytest.raises(ValueError, match="range_sets has 2 sets"):
        first.replan(range_sets=[Box(0), Box(1)])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"h": [[1, np.nan], [1, 2]]}, "h has a missing value.*row 0, column 1"),
        ({"h": sparse.diags_array([1, 1, 1, 1, inf])}, "h has inf in row 4"),
        ({"h": [1, 2]}, "h must be a matrix"),
        ({"h": sparse.eye_array(20_000)}, "at most 15,000"),
        ({"h": np.ones((3, 2))}, r"h\(x\) has 3 coordinates"),
        ({"domain_sets": Ball([0, 0, 0])}, "x has 2 coordinates"),
        ({"range_sets": []}, "range_sets is empty"),
        ({"range_weights": -1}, "range_weights must be positive"),
        ({"start": [0, 0, 0]}, "start has 3 values"),
        ({"h": np.sin}, "jacobian must be"),
        ({"jacobian": np.cos}, "its own jacobian"),
        ({"h": np.sin, "jacobian": np.cos}, "start is needed"),
        ({"h": np.sin, "jacobian": np.cos, "start": [1, 1]}, r"has shape \(1, 2\)"),
        ({"h": np.log, "jacobian": np.diag, "start": [-1, 1]}, r"h\(start\) has"),
        ({"h": np.exp, "jacobian": lambda x: -np.eye(2), "start": [0, 1]}, "not the"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, cause):
    given = dict(zip(["h", "domain_sets", "range_sets"], EASY, strict=True))
    with pytest.raises((ValueError, TypeError), match=cause):
        split_feasibility(**given | changes)


def test_a_large_sparse_problem_takes_little_more_memory_than_its_factor():
    n, p = 40_000, 2_000  # the benchmark runs 100,000 by 5,000
    A = sparse.random_array((n, p), density=0.004, format="csr", rng=0)
    dose = A @ np.ones(p)
    tracemalloc.start()
    trace = split_feasibility(A, Box(0), Box(0.9 * dose, 0.9 * dose))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert trace.feasible
    assert_allclose(trace.x, 0.9, atol=1e-6)
    assert peak < 2 * 8 * p**2


@pytest.mark.parametrize("density", [0.02, 0.15])
@pytest.mark.parametrize("shape", [(5000, 300), (1200, 1100), (100, 600)])
def test_the_factor_of_a_sparse_matrix_solves_its_system(shape, density):
    rng = np.random.default_rng(0)
    J = rng.normal(size=shape) * (rng.random(shape) < density)
    b = rng.normal(size=shape[1])
    weights = {"domain_weights": 2, "range_weights": 3}
    problem = mmviz.SplitFeasibility(J, Box(), Box(), **weights)
    x = problem.factor(sparse.csr_array(J)).solve(b)
    np.testing.assert_allclose(2 * x + 3 * J.T @ (J @ x), b, atol=1e-6)


def test_a_broad_beam_in_water_follows_the_depth_dose_curve():
    x, y = (2.0 * grid.ravel() for grid in np.mgrid[:61, :40])
    for density in (1.0, 0.5):
        beam = mmviz.pencil_beams(x, y, np.full(x.size, density), x >= 0, beams=1)
        dose, depth = beam.matrix.sum(axis=1)[x == 60], density * (y[x == 60] + 1)
        assert_allclose(dose[2:], pencil_beam.depth_dose(depth)[2:], rtol=0.005)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"target": [0, 0, 0]}, "true for some"),
        ({"density": [1, -1, 1]}, "density .*negative"),
        ({"x_mm": [0, 1, 2.5]}, "regular grid"),
        ({"y_mm": [0, 0]}, "y_mm has 2 values"),
        ({"width": 1e-9}, "more than 15,000"),
    ],
)
def test_a_bad_body_is_refused(changes, cause):
    body = {"x_mm": [0, 1, 2], "y_mm": [0, 0, 0], "density": [1] * 3, "target": [1] * 3}
    with pytest.raises(ValueError, match=cause):
        mmviz.pencil_beams(**body | changes)


PHANTOM = mmviz.data.tg119_slice()
TARGET, CORE = PHANTOM["structure"] == "target", PHANTOM["structure"] == "core"


def prescription(beams):
    body = [PHANTOM[name] for name in ("x_mm", "y_mm", "density")]
    A = mmviz.pencil_beams(*body, TARGET, beams).matrix
    low, high = np.where(TARGET, 50, 0), np.select([TARGET, CORE], [50, 10], 30)
    s = np.where(TARGET | CORE, 1, 0.1)
    return A, (sparse.diags_array(s) @ A, s * low, s * high)


def test_the_plan_covers_the_target_and_spares_the_core():
    A, (scaled, low, high) = prescription(9)
    trace = split_feasibility(scaled, Box(0), Box(low, high))
    assert trace.value == pytest.approx(least_proximity(scaled, low, high), rel=1e-6)
    dose = A @ trace.x.clip(0)
    assert 47 < np.percentile(dose[TARGET], 5) < dose[TARGET].max() < 55
    assert dose[CORE].max() < 15


def test_homework_how_many_beams_are_enough():
    def enough(beams):
        A, (scaled, low, high) = prescription(beams)
        trace = split_feasibility(scaled, Box(0), Box(low, high), domain_weights=10)
        dose = A @ trace.x.clip(0)
        return np.percentile(dose[TARGET], 5) >= 48 and dose[CORE].max() <= 15

    assert [enough(beams) for beams in (3, 5, 7, 9)] == [False, False, False, True]
