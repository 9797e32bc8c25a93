"""Nonnegative factorization against scikit-learn and the singular value decomposition."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.datasets import load_wine
from sklearn.decomposition import non_negative_factorization

import mmviz
from mmviz import ConvergenceWarning, nmf
from mmviz.fit.factorization.coordinate_descent import CoordinateNMF


def sample(seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    V = rng.gamma(0.5, size=(20, 3)) @ rng.gamma(0.5, size=(3, 12))
    return V + noise * rng.random(V.shape)


@pytest.mark.parametrize("steps", [1, 2, 50])
def test_plain_steps_are_scikit_learns(steps):
    rng = np.random.default_rng(1)
    V, W, H = sample(), rng.random((20, 3)), rng.random((3, 12))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = nmf(V, 3, start=(W, H), accelerate=None, max_iter=steps)
    W, H, _ = non_negative_factorization(
        V, W, H, 3, init="custom", solver="mu", tol=0, max_iter=steps
    )
    assert_allclose(fit.W, W, rtol=1e-9)
    assert_allclose(fit.H, H, rtol=1e-9)
    assert fit.value == pytest.approx(np.sum((V - W @ H) ** 2))


@pytest.mark.parametrize("seed", range(4))
def test_defaults_match_coordinate_descent(seed):
    V = sample(seed)
    W, H, _ = non_negative_factorization(V, n_components=3, tol=1e-7, max_iter=10**5)
    fit = nmf(V, 3)
    assert fit.value <= 1.001 * np.sum((V - W @ H) ** 2)
    assert fit.iterates.min() >= 0
    assert fit.value == pytest.approx(np.sum((V - fit.W @ fit.H) ** 2))


def test_a_plateau_is_not_taken_for_the_end():
    V = load_wine().data  # one column holds 98% of the sum of squares
    floor = np.sum(np.linalg.svd(V, compute_uv=False)[3:] ** 2)
    assert (
        nmf(V, 3, restarts=1).value < 1.1 * floor
    )  # the plateau is at 3 times the floor


@pytest.mark.parametrize("shape", [(20, 12), (300, 220)])
@pytest.mark.parametrize("offset", [100, 1e4, 1e8])
def test_under_a_large_offset_the_fit_is_the_best_of_its_rank(shape, offset):
    V = offset + np.random.default_rng(0).normal(size=shape)
    fit = nmf(V, 3)
    floor = np.sum(np.linalg.svd(V, compute_uv=False)[3:] ** 2)
    assert np.sum((V - fit.W @ fit.H) ** 2) == pytest.approx(floor, rel=1e-5)
    assert fit.x.min() >= 0


@pytest.mark.parametrize("transposed", [False, True])
def test_columns_in_very_different_units(transposed):
    V = load_wine().data.T if transposed else load_wine().data
    floor = np.sum(np.linalg.svd(V, compute_uv=False)[6:] ** 2)
    assert nmf(V, 6, restarts=1).value < 1.01 * floor


def test_restarts_improve_on_a_start():
    start = np.ones((32, 3))  # multiplicative updates never separate equal components
    alone = nmf(sample(), 3, start=start, accelerate=None).value
    assert nmf(sample(), 3, start=start, restarts=2, accelerate=None).value < alone / 2


@pytest.mark.parametrize("rows", [20, 12_000])
def test_a_step_of_coordinate_descent_is_scikit_learns(rows):
    rng = np.random.default_rng(1)
    V, W, H = rng.random((rows, 12)), rng.random((rows, 3)), rng.random((3, 12))
    fit = nmf(V, 3, start=(W, H), max_iter=3, warn=False)
    g = CoordinateNMF(mmviz.NMF(V, 3)).surrogate(fit.x.T)
    assert g.value == pytest.approx(np.sum((V - fit.W @ fit.H) ** 2), rel=1e-12)
    W, H = fit.W.copy(), fit.H.copy()
    W, H, _ = non_negative_factorization(V, W, H, 3, init="custom", tol=0, max_iter=1)
    assert_allclose(g.optimize(), np.hstack([W.T, H]), atol=1e-10)


@pytest.mark.parametrize("unit", [1e-40, 1, 1e40])
def test_transform_is_nonnegative_least_squares(unit):
    fit, new = nmf(unit * sample(), 3), unit * sample(1)
    new[0] = 0
    expected = [nnls(fit.H.T / unit**0.5, row / unit)[0] for row in new]
    assert 0 < np.count_nonzero(expected[1:]) < 57  # some constraints are active
    assert_allclose(fit.transform(new) / unit**0.5, expected, atol=1e-9)
    assert_allclose(fit.transform(unit * sample()), fit.W, atol=0.01 * fit.W.max())


def test_transform_matches_columns_by_name_and_refuses_bad_rows():
    table = pd.DataFrame(sample(), columns=list("abcdefghijkl"))
    fit = nmf(table, 3)
    assert_allclose(fit.transform(table.iloc[:, ::-1]), fit.transform(sample()))
    assert fit.transform(sample()[0]).shape == (1, 3)
    for bad, cause in [(-table, "negative"), (sample()[:, :5], "12 columns")]:
        with pytest.raises(ValueError, match=cause):
            fit.transform(bad)


def test_transform_when_components_are_redundant():
    for V in np.ones((4, 5)), np.zeros((4, 5)):
        fit = nmf(V, 3)
        assert_allclose(fit.transform(V) @ fit.H, V, atol=1e-6)


def test_a_pickle_is_about_the_size_of_the_factors():
    V = np.random.default_rng(0).random((300, 20))
    fit = nmf(V, 4)
    saved = pickle.dumps(fit)
    assert len(saved) < 3 * fit.x.nbytes < fit.iterates.nbytes
    back = pickle.loads(saved)
    assert back.kept.tolist() == [0, fit.n_iter]
    values = list(map(mmviz.NMF(V, 4).objective, back.iterates))
    assert_allclose(values, back.values[back.kept])
    assert_allclose(back.transform(V), fit.transform(V))


def test_a_finished_fit_is_a_good_start():
    fit = nmf(sample(), 3)
    assert nmf(sample(), 3, start=(fit.W, fit.H)).value == pytest.approx(
        fit.value, 1e-3
    )


def test_rank_one_is_the_leading_singular_pair():
    singular = np.linalg.svd(sample(), compute_uv=False)
    assert nmf(sample(), 1).value == pytest.approx(np.sum(singular[1:] ** 2))


@pytest.mark.parametrize(
    "V, rank",
    [(sample(noise=0), 3), (np.eye(3), 3), (np.ones((4, 5)), 2), (np.zeros((3, 2)), 2)],
)
def test_an_exact_factorization_is_found(V, rank):
    fit = nmf(V, rank)
    assert np.linalg.norm(V - fit.W @ fit.H) <= 1e-3 * np.linalg.norm(V)


@pytest.mark.parametrize("start", [None, (np.tri(20, 3) + 1, np.tri(3, 12, 4) + 1)])
def test_a_zero_row_and_column_are_fitted_by_zeros(start):
    V = sample()
    V[4], V[:, 7] = 0, 0
    fit = nmf(V, 3, start=start)
    assert not fit.W[4].any() and not fit.H[:, 7].any()
    without = nmf(np.delete(np.delete(V, 4, 0), 7, 1), 3)
    assert fit.value == pytest.approx(without.value, rel=1e-3)


def test_plain_updates_keep_a_zero_but_the_default_escapes():
    V, start = [[1, 2], [2, 4]], ([[1], [0]], [[1, 1]])
    assert nmf(V, 1, start=start, accelerate=None).value == pytest.approx(20)
    rng = np.random.default_rng(0)
    W, H = rng.random((20, 3)), rng.random((3, 12))
    W[::2, 0] = W[1::2, 1] = 0
    assert nmf(sample(), 3, start=(W, H)).value < 1.01 * nmf(sample(), 3).value


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"V": [[1, 2], [-3, 4]]}, "V has .*negative.* row 1, column 0"),
        ({"V": pd.DataFrame({"a": [1, 2], "b": [1, -2]})}, "column 'b'"),
        ({"rank": 0}, "rank must be between 1 and 2"),
        ({"rank": 3}, "rank must be between 1 and 2"),
        ({"start": ([[1], [1]], [[1], [1]])}, "start must have shapes"),
        ({"start": ([[1], [1]], [[0, 0]])}, "could never move"),
        ({"start": np.ones((3, 1))}, "start must be a pair"),
        ({"start": ([[1], [-1]], [[1, 1]])}, "start .*negative"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(ValueError, match=cause):
        nmf(**{"V": [[1, 2], [3, 4]], "rank": 1} | changes)


def test_homework_counts():
    H, v = np.array([[3.0, 1, 0, 1], [0, 1, 2, 2]]), np.array([7.0, 2, 5, 4])

    def g(w, anchor):
        shares = anchor[:, None] * H / (anchor @ H)
        logs = np.log(np.outer(w / anchor, anchor @ H))
        return np.sum(w @ H) - np.sum(v * shares * logs)

    problem = mmviz.custom(
        lambda w: np.sum(w @ H - v * np.log(w @ H)),
        g,
        lambda w: w * (H @ (v / (w @ H))) / H.sum(1),
    )
    assert mmviz.check(problem, ([0.1, 0.1], [5, 5])).ok
    w = mmviz.solve(problem, [1, 1]).x
    assert_allclose(H @ (1 - v / (w @ H)), 0, atol=1e-5)
    assert (w @ H).sum() == pytest.approx(v.sum())
