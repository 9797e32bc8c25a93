"""The sparse dominant eigenvector, against exhaustive search."""

from itertools import combinations

import numpy as np
import pytest

import mmviz
from mmviz import SparseEigenvector, sparse_eigenvector


def symmetric(p, seed):
    B = np.random.default_rng(seed).normal(size=(p, p))
    return (B + B.T) / 2


def best_of(A, supports):
    S = np.array(list(supports))
    return np.linalg.eigvalsh(A[S[:, :, None], S[:, None, :]])[:, -1].max()


def optimum(A, k):
    return best_of(A, combinations(range(len(A)), k))


def test_the_defaults_find_the_optimum_of_95_percent_of_random_matrices():
    problems = [(symmetric(12, seed), 2 + seed % 10) for seed in range(100)]
    found = [sparse_eigenvector(A, k).value > optimum(A, k) - 1e-9 for A, k in problems]
    assert sum(found) >= 95


@pytest.mark.parametrize("k", range(1, 10))
def test_every_k_of_a_correlation_matrix(k):
    rng = np.random.default_rng(0)
    A = np.corrcoef(
        rng.normal(size=(9, 3)) @ rng.normal(size=(3, 40)) + rng.normal(size=(9, 40))
    )
    trace = sparse_eigenvector(A, k)
    x = trace.x
    assert trace.value == pytest.approx(optimum(A, k))
    assert (x @ x, x @ A @ x) == pytest.approx((1, trace.value))
    assert SparseEigenvector(A, k).objective(x) == pytest.approx(-trace.value / 2)
    assert trace.residual == pytest.approx(np.linalg.norm(A @ x - trace.value * x))
    assert list(trace.support) == list(np.flatnonzero(x))
    assert len(trace.support) == k
    assert x.max() == np.abs(x).max()


@pytest.mark.parametrize("seed", range(5))
def test_no_single_swap_improves_the_answer(seed):
    A = symmetric(30, seed)
    trace = sparse_eigenvector(A, 7, start=np.ones(30))
    inside = set(trace.support)
    swaps = (
        sorted(inside - {i} | {j}) for i in inside for j in set(range(30)) - inside
    )
    assert best_of(A, swaps) <= trace.value + 1e-7


def test_the_update_is_the_formula():
    A, x = symmetric(6, 0), np.array([3.0, 0, -4, 1, 2, 0])
    expected = np.linalg.solve(9 * np.eye(6) - A, 9 * np.array([0.6, 0, -0.8, 0, 0, 0]))
    np.testing.assert_allclose(
        SparseEigenvector(A, 2, 9).surrogate(x).optimize(), expected
    )


def test_rho_must_exceed_the_top_eigenvalue_only():
    with pytest.raises(ValueError, match="must exceed the top eigenvalue of A, 3"):
        SparseEigenvector(np.diag([3, 1]), 2, rho=1.5)
    problem = SparseEigenvector(np.diag([1, -3]), 2, rho=2)  # its power series diverges
    assert problem.surrogate(np.array([0.0, 1])).optimize() == pytest.approx([0, 0.4])


@pytest.mark.parametrize(
    ("A", "k", "value"),
    [
        (np.diag([1, -3]), 2, 1),  # the most positive, not the largest in magnitude
        (np.diag([-5, -1, -3]), 2, -1),
        (np.zeros((4, 4)), 2, 0),
        (0.1 * np.eye(7), 3, 0.1),
        (np.ones((6, 6)), 4, 4),
        (-np.ones((6, 6)), 4, 0),
        ([[7]], 1, 7),
    ],
)
def test_ties_and_spectra_with_no_positive_part(A, k, value):
    trace = sparse_eigenvector(A, k)
    assert (trace.value, trace.x @ trace.x) == pytest.approx((value, 1))
    assert len(trace.support) <= k


@pytest.mark.parametrize(("unit", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e8), (1, -1e8)])
def test_units_and_shifts_do_not_matter(unit, shift):
    A = symmetric(12, 3)
    trace = sparse_eigenvector(unit * A + shift * np.eye(12), 4)
    np.testing.assert_allclose(trace.x, sparse_eigenvector(A, 4).x, atol=1e-6)
    assert (trace.value - shift) / unit == pytest.approx(optimum(A, 4))


def test_the_trace_records_each_value_at_its_own_rho():
    A = symmetric(12, 0)
    trace, s = sparse_eigenvector(A, 4), A.diagonal().mean()
    for x, rho, value in zip(
        trace.iterates, trace.parameters, trace.values, strict=True
    ):
        penalty = rho * mmviz.SparseSphere(4).distance(x) ** 2 if rho < np.inf else 0
        assert value == pytest.approx(x @ A @ x - s * (x @ x - 1) - penalty)


def test_a_capped_run_warns_and_ends_in_the_set():
    A = symmetric(12, 0)
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = sparse_eigenvector(A, 4, max_iter=2)
    assert len(trace.support) == 4
    assert trace.value == pytest.approx(trace.x @ A @ trace.x)


def test_the_residual_of_a_large_matrix_falls_to_zero():
    A = symmetric(100, 0)
    few, half, full = (sparse_eigenvector(A, k) for k in (1, 50, 100))
    assert 5 < few.residual < 9
    assert 1 < half.residual < 4
    assert full.residual < 1e-10
    assert few.value == pytest.approx(A.diagonal().max())
    assert full.value == pytest.approx(np.linalg.eigvalsh(A)[-1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": np.ones((3, 2))}, "A must be square"),
        ({"A": [[1, 2], [3, 4]]}, "symmetric, but has 3 in row 1, column 0"),
        ({"A": np.broadcast_to(np.int8(0), (5001, 5001))}, "limit is 5,000"),
        ({"A": np.eye(1001), "k": 1001}, "k must be between 1 and 1000"),
        ({"k": 4}, "k must be between 1 and 3"),
        ({"start": [1, 2]}, "start has 2 values"),
    ],
)
def test_refusals(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sparse_eigenvector(**{"A": np.eye(3), "k": 2} | change)
