"""The design matrix, and the weighted fit that is made on it."""

import numpy as np
import pandas as pd
import pytest

from mmviz.numerics.design import Design
from mmviz.problems.families.least_squares import weighted_fit

X = np.random.default_rng(0).normal(size=(40, 3))
TABLES = {
    "plain": X,
    "offset": X + 1e8,
    "units": X * [1e-8, 1, 1e8],
    "huge": X * 1e200,
    "tiny": X * 1e-200,
    "powers": np.vander(np.linspace(1, 2, 40), 7)[:, :-1],
    "wild row": np.vstack([X, [1e8, 1e8, 1e8]]),
}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", TABLES)
def test_the_basis_is_orthonormal_and_gives_the_same_fits(name, intercept):
    table = TABLES[name]
    design = Design(table, intercept)
    full = np.column_stack([np.ones(len(table)), table]) if intercept else table
    p = full.shape[1]
    np.testing.assert_allclose(design.Q.T @ design.Q, np.eye(p), atol=1e-11)
    beta = np.arange(1, p + 1) / np.abs(full).max(axis=0)
    z = design.coordinates(beta)
    np.testing.assert_allclose(design.Q @ z, full @ beta, atol=1e-12)
    np.testing.assert_allclose(design.coefficients(z), beta, rtol=1e-5)
    stack = design.coefficients(np.array([z, 0 * z, 2 * z]))
    np.testing.assert_allclose(stack, [beta, 0 * beta, 2 * beta], rtol=1e-5)


@pytest.mark.parametrize("change", [lambda x: x, lambda x: x + 1e8, lambda x: x * 1e-8])
@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (X[:, 1], "columns 1 and 3 of X are linearly dependent"),
        (X[:, 0] - 0.3 * X[:, 2] + 7, "columns 0, 2 and 3 of X"),
        (np.full(40, 0.1), "column 3 of X is constant"),
    ],
)
def test_dependent_columns_are_named(extra, message, change):
    with pytest.raises(ValueError, match=message):
        Design(change(np.column_stack([X, extra])))


def test_only_a_row_beyond_reach_is_divided():
    assert Design(X, reach=100).divisors is None
    table, beta = np.vstack([X, [1e20, 0, -3e20]]), np.array([1.0, 2, 3, 4])
    design = Design(table, reach=100)
    assert (design.divisors[:-1] == 1).all() and design.divisors[-1] > 1e17
    fitted = design.divisors * (design.Q @ design.coordinates(beta))
    np.testing.assert_allclose(fitted, 1 + table @ beta[1:], rtol=1e-10)
    nearer = design.less_divided(design.divisors > 1)
    assert nearer.divisors[-1] == pytest.approx(design.divisors[-1] / 100)


def test_refusals():
    frame = pd.DataFrame({"male": [1, 0, 1, 0, 1], "age": [3, 1, 4, 1, 5]})
    with pytest.raises(ValueError, match="columns 'male' and 'female'"):
        Design(frame.assign(female=1 - frame.male))
    with pytest.raises(ValueError, match="column 0 of X is all zero"):
        Design(np.zeros(4), intercept=False)
    with pytest.raises(ValueError, match="3 rows, too few for 4"):
        Design(X[:3])
    with pytest.raises(ValueError, match="limit is 5000"):
        Design(np.ones((2, 5001)))
    with pytest.raises(TypeError, match="intercept must be True or False"):
        Design(X, "no")
    with pytest.raises(ValueError, match="start has 3 values, but 4"):
        Design(X).coordinates([1, 2, 3])


@pytest.mark.parametrize("heavy", [1, 1e6, 1e16])
@pytest.mark.parametrize("rows", [30, 40_000])
def test_a_weighted_fit_survives_very_unequal_weights(rows, heavy):
    rng = np.random.default_rng(1)
    A, y, w = rng.normal(size=(rows, 3)), rng.normal(size=rows), rng.random(rows)
    w[0] = heavy
    expected = np.linalg.lstsq(A * w[:, None] ** 0.5, y * w**0.5)[0]
    np.testing.assert_allclose(weighted_fit(A, y, w), expected, atol=1e-6)
