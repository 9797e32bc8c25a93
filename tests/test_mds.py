"""Multidimensional scaling against scikit-learn's SMACOF and exact maps."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import smacof

import mmviz
from mmviz import ConvergenceWarning, mds


def table(n, dim, seed=0):
    points = np.random.default_rng(seed).normal(size=(n, dim)) * 0.7 ** np.arange(dim)
    return squareform(pdist(points))


@pytest.mark.parametrize("n, dim", [(12, 1), (12, 2), (96, 2), (200, 3)])
def test_plain_steps_are_scikit_learns(n, dim):
    delta, start = table(n, 5), np.random.default_rng(1).normal(size=(n, dim))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = mds(delta, dim, start=start, accelerate=None, max_iter=2)
    x, stress = smacof(
        delta, n_components=dim, init=start, max_iter=2, normalized_stress=False
    )
    assert_allclose(fit.x, x, atol=1e-9)
    assert fit.value == pytest.approx(stress)


@pytest.mark.parametrize("seed", range(4))
def test_defaults_are_as_good_as_scikit_learns_restarts(seed):
    delta = table(25, 6, seed)
    _, stress = smacof(delta, n_init=4, random_state=seed, normalized_stress=False)
    fit = mds(delta)
    assert fit.value <= stress
    assert fit.value == pytest.approx(np.sum((squareform(delta) - pdist(fit.x)) ** 2))


@pytest.mark.parametrize("n, true, dim", [(2, 1, 2), (9, 2, 2), (9, 1, 3), (210, 2, 2)])
def test_an_exact_map_is_recovered(n, true, dim):
    delta = table(n, true)
    assert_allclose(pdist(mds(delta, dim).x), squareform(delta), atol=1e-7)


@pytest.mark.parametrize("n", [5, 96, 200])
def test_the_fit_takes_the_steps_of_the_listed_problem(n):
    delta, start = table(n, 5), np.random.default_rng(1).normal(size=(n, 2))
    start[1] = start[0]
    problem = mmviz.MDS(delta)
    fit = mds(delta, start=start, accelerate=None, max_iter=5, warn=False)
    assert_allclose(fit.iterates, mmviz.first(problem, start, 6), atol=1e-12)
    assert_allclose(fit.values, list(map(problem.objective, fit.iterates)), rtol=1e-12)


def test_a_pickle_is_about_the_size_of_the_map():
    fit = mds(table(210, 6))
    saved = pickle.dumps(fit)
    assert len(saved) < 3 * fit.x.nbytes < fit.iterates.nbytes
    back = pickle.loads(saved)
    assert back.kept.tolist() == [0, fit.n_iter]
    assert_allclose(back.iterates, fit.iterates[[0, -1]])


def test_a_tetrahedron_flattens_to_a_square():
    assert mds(1 - np.eye(4)).value == pytest.approx(3 - 2 * np.sqrt(2))


def test_coincident_objects():
    twice = np.repeat(np.arange(6), 2)
    fit = mds(table(6, 4)[np.ix_(twice, twice)])
    assert_allclose(fit.x[::2], fit.x[1::2], atol=1e-5)
    assert fit.value == pytest.approx(4 * mds(table(6, 4)).value)
    for n in 3, 120:
        assert not mds(np.zeros((n, n))).x.any()


def test_a_start_with_two_objects_in_one_place():
    start = np.array([[0, 0], [0, 0], [1, 0], [0, 1]])
    for gap in 0, 1e-17, 1e-15:
        assert mds(table(4, 2), start=start + gap * np.eye(4, 2)).value < 1e-10


def test_objects_that_classical_scaling_stacks_are_parted():
    box = [(x, y, z) for x in (0, 3) for y in (0, 2) for z in (0, 1)]
    assert pdist(mds(squareform(pdist(box)), restarts=1).x).min() > 0.1


def test_a_start_is_the_first_of_the_restarts():
    delta = table(8, 3)
    best, line = mds(delta), np.outer(np.arange(8), [1, 0]) + 1e8  # MM keeps it a line
    assert mds(delta, start=line).value > 1.5 * best.value
    assert mds(delta, start=line, restarts=9).value == pytest.approx(best.value)


def test_rounding_in_the_table_is_forgiven():
    delta = table(8, 3)
    rounded = delta + np.random.default_rng(0).normal(0, 1e-8, delta.shape)
    assert mds(rounded).value == pytest.approx(mds(delta).value, rel=1e-5)


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"dissimilarities": [1, 2, 3]}, "square"),
        (
            {"dissimilarities": [[0, 1], [2, 0]]},
            "symmetric, but has 2 in row 1, column 0",
        ),
        ({"dissimilarities": [[0, -1], [-1, 0]]}, "negative.* row 0, column 1"),
        ({"dissimilarities": [[1, 0.5], [0.5, 1]]}, "zero diagonal"),
        ({"dissimilarities": np.broadcast_to(0.0, (10**5, 10**5))}, "limit is 20,000"),
        ({"start": np.ones((3, 3))}, r"start must have shape \(3, 2\)"),
        ({"start": np.ones((3, 2))}, "in one place"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(ValueError, match=cause):
        mds(**{"dissimilarities": 1 - np.eye(3)} | changes)


def test_classical_scaling_is_the_same_by_either_eigensolver():
    points = np.random.default_rng(0).normal(size=(150, 20)) * 0.7 ** np.arange(20)
    delta = squareform(pdist(points))
    few, many = (mmviz.MDS(delta, dim).classical() for dim in (2, 20))
    assert_allclose(few, many[:, :2], atol=1e-9)
    assert_allclose(pdist(many), pdist(points))
