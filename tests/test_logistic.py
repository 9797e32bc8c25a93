"""Logistic regression against statsmodels, and its test of separation against an LP."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize
from scipy.special import expit, log_expit
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from statsmodels.discrete.discrete_model import Logit

import mmviz
from mmviz import ConvergenceWarning, logistic_regression


def sample(seed=0, n=200, p=3, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 0.3 + strength * X @ rng.normal(size=p) + rng.logistic(size=n) > 0


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def newton_decrement(X, y, beta):
    """Estimate how much log-likelihood is still to be had."""
    A = with_ones(X) / np.abs(with_ones(X)).max(axis=0)
    eta = with_ones(X) @ beta
    score = A.T @ (y - expit(eta))
    return score @ np.linalg.solve(A.T * (expit(eta) * expit(-eta)) @ A, score)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("strength", [0, 1, 4])
def test_agrees_with_statsmodels(intercept, strength):
    X, y = sample(1, strength=strength)
    peer = Logit(y, with_ones(X) if intercept else X).fit(disp=0)
    fit = logistic_regression(X, y, intercept)
    assert fit.status == "converged" and fit.separator is None
    assert_allclose(fit.x, peer.params, atol=1e-7)
    assert_allclose(
        fit.values, [peer.model.loglike(b) for b in fit.iterates], rtol=1e-12
    )


def test_a_two_by_two_table_gives_the_log_odds_ratio():
    fit = logistic_regression([0] * 4 + [1] * 5, [1, 0, 0, 0, 1, 1, 1, 1, 0])
    assert_allclose(fit.x, np.log([1 / 3, 12]))


def test_plain_steps_are_bohnings():
    X, y = sample()
    A, beta = with_ones(X), np.array([1.0, -2, 0, 3])
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = logistic_regression(X, y, start=beta, accelerate=None, max_iter=10)
    assert fit.n_iter == 10
    for iterate in fit.iterates:
        assert_allclose(iterate, beta, atol=1e-12)
        beta = beta + 4 * np.linalg.solve(A.T @ A, A.T @ (y - expit(A @ beta)))


def test_the_problem_takes_the_same_steps_in_the_units_of_the_data():
    X, y = sample()
    X = X * [1, 100, 0.01] + 5
    problem, start = mmviz.Logistic(X, y), np.array([1, 0.1, 0.01, -3])
    fit = logistic_regression(X, y, start=start, accelerate=None)
    assert_allclose(mmviz.first(problem, start, 10), fit.iterates[:10], rtol=1e-9)
    assert problem.objective(fit.x) == pytest.approx(fit.value, rel=1e-12)
    # The design converts between the coefficients and the problem's x.
    trace = mmviz.solve(problem, problem.design.coordinates(start))
    assert_allclose(problem.design.coefficients(trace.x), fit.x, rtol=1e-5)


def test_the_default_start_is_linear_discriminant_analysis():
    X, y = sample()
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    start = logistic_regression(X, y).iterates[0]
    assert_allclose(start, np.append(peer.intercept_, peer.coef_), rtol=1e-9)


def test_naming_the_default_accelerator_changes_nothing():
    X, y = next(loose_cases())
    named = logistic_regression(X, y, accelerate="squarem")
    np.testing.assert_array_equal(named.iterates, logistic_regression(X, y).iterates)


def test_the_result_predicts_and_summarizes_as_statsmodels_does():
    X, y = sample()
    table = pd.DataFrame(X * [1, 1e4, 1e-4] + [0, 0, 1], columns=["a", "b", "c"])
    peer = Logit(y, with_ones(table)).fit(disp=0)
    fit = pickle.loads(pickle.dumps(logistic_regression(table, y)))
    assert_allclose(fit.standard_errors, peer.bse, rtol=1e-6)
    assert_allclose(
        fit.predict_proba(table[["c", "a", "b"]]), peer.predict(), rtol=1e-7
    )
    np.testing.assert_array_equal(fit.predict(table), peer.predict() > 0.5)
    cells = np.array(fit.summary().rows)
    assert cells[:, 0].tolist() == ["intercept", "a", "b", "c"]
    expected = [peer.params, peer.bse, peer.tvalues, peer.pvalues]
    assert_allclose(cells[:, 1:].astype(float).T, expected, rtol=1e-4)


@pytest.mark.parametrize("far", [1e12, 1e20, 1e200])
@pytest.mark.parametrize("direction", [(1, 0, 0), (1, -2, 1)])
def test_a_remote_case_only_restricts_the_sign_of_its_log_odds(direction, far):
    X, y = sample()
    free = Logit(y, with_ones(X)).fit(disp=0)
    expected = free.params[1:] @ direction > 0
    table = np.vstack([X, far * np.array(direction)])
    fit = logistic_regression(table, np.append(y, expected))
    assert_allclose(fit.x, free.params, atol=1e-7)
    assert_allclose(fit.standard_errors, free.bse, rtol=1e-5)
    assert fit.value == pytest.approx(free.llf, rel=1e-8)

    # With the other outcome, the best slopes are those orthogonal to its direction.
    plane = null_space([direction])
    bound = Logit(y, with_ones(X @ plane)).fit(disp=0)
    fit = logistic_regression(table, np.append(y, not expected))
    assert_allclose(fit.x, np.r_[bound.params[0], plane @ bound.params[1:]], atol=1e-6)
    assert fit.value == pytest.approx(bound.llf, rel=1e-6)


def test_remote_cases_with_both_outcomes_act_as_a_category():
    X, y = sample()
    remote = np.arange(200) < 30
    peer = Logit(y, with_ones(np.c_[remote, X[:, 1:]])).fit(disp=0)
    X[remote, 0] = 1e20
    assert_allclose(
        logistic_regression(X, y).x * [1, 1e20, 1, 1], peer.params, atol=1e-7
    )
    X[remote] = 1e20
    with pytest.raises(ValueError, match=r"row \d+ of X lies so far"):
        logistic_regression(X, y)


def loose_cases():
    rng = np.random.default_rng(0)
    cancer = load_breast_cancer()
    yield cancer.data[:, :25], cancer.target
    for X in np.exp(3 * rng.normal(size=(500, 4))), rng.standard_cauchy((500, 4)):
        yield X, X @ rng.normal(size=4) + rng.logistic(size=500) > 0
    X, y = sample()
    yield np.vstack([X, 1e6 * X[np.argmax(np.abs(X).sum(axis=1))]]), np.append(y, True)
    yield np.c_[[-3, -2, -1, 1e-6, 0, 1, 2, 5]], np.repeat([0, 1], 4)


@pytest.mark.parametrize("X, y", list(loose_cases()))
def test_defaults_arrive_where_the_bound_is_very_loose(X, y):
    fit = logistic_regression(X, y)
    assert fit.status == "converged" and fit.n_iter < 100
    assert newton_decrement(X, y, fit.x) < 1e-12
    recomputed = log_expit((2 * y - 1) * (fit.iterates @ with_ones(X).T)).sum(axis=1)
    assert_allclose(recomputed, fit.values[fit.kept], rtol=1e-8)
    assert np.diff(fit.values).min() > -1e-9


@pytest.mark.parametrize("cap", [0, 2, 3, 5, 9, 10])
def test_the_cap_counts_both_stages(cap):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert logistic_regression(*next(loose_cases()), max_iter=cap).n_iter == cap


@pytest.mark.parametrize("size", [30, 1e4, 1e10])
def test_a_wild_start_ends_at_the_same_fit(size):
    X, y = sample()
    fit = logistic_regression(X, y, start=size * np.array([1, -1, 2, 1]))
    assert_allclose(fit.x, logistic_regression(X, y).x, atol=1e-6)


@pytest.mark.parametrize("accelerate", [None, "squarem", "quasi-newton", "nesterov"])
@pytest.mark.parametrize(
    "x, y",
    [
        ([1, 2, 3, 4], [0, 0, 1, 1]),
        ([1, 2, 3, 3, 4], [0, 0, 0, 1, 1]),
        ([0, 0, 0, 0, 1], [0, 1, 0, 1, 1]),
        ([1, 2, 3], [1, 1, 1]),
    ],
    ids=["complete", "a tie on the plane", "a rare category", "one class"],
)
def test_separable_data_has_no_estimate(x, y, accelerate):
    with pytest.warns(ConvergenceWarning, match="no finite estimate exists") as caught:
        fit = logistic_regression(x, y, accelerate=accelerate)
    assert fit.status == "degenerate" and len(caught) == 1
    margins = (2 * np.array(y) - 1) * (with_ones(x) @ fit.separator)
    assert margins.min() > -1e-9 and margins.max() > 0.1
    assert np.isnan([fit.coefficients, fit.standard_errors]).all()
    for use in lambda: fit.predict(x), lambda: fit.predict_proba(x), fit.summary:
        with pytest.raises(ValueError, match="no finite estimate exists"):
            use()


def test_one_case_in_thousands_is_enough_to_separate():
    X, y = sample(n=5000, p=8)
    X[:, 4] = np.arange(5000) == 77
    with pytest.warns(ConvergenceWarning, match="degenerate"):
        fit = logistic_regression(X, y)
    assert_allclose(np.abs(fit.separator), np.eye(9)[5], atol=1e-8)


def test_separation_agrees_with_a_linear_program():
    rng, verdicts = np.random.default_rng(0), []
    for trial in range(120):
        n, p = rng.choice([15, 40]), rng.integers(1, 5)
        X = rng.integers(0, 3, (n, p)) if trial % 2 else rng.normal(size=(n, p))
        y = 3 * (X - X.mean(axis=0)) @ rng.normal(size=p) + rng.logistic(size=n) > 0
        Z = (2 * y - 1)[:, None] * with_ones(X)
        verdicts.append(-linprog(-Z.sum(0), -Z, np.zeros(n), bounds=(-1, 1)).fun > 1e-6)
        for moved in X, X * 1e-8, X + 1e8:
            assert (mmviz.Logistic(moved, y).separator is not None) == verdicts[-1]
            fit = logistic_regression(moved, y, warn=False)
            assert fit.status == ("degenerate" if verdicts[-1] else "converged")
    assert 30 < sum(verdicts) < 90


@pytest.mark.parametrize(
    "X, y, cause",
    [
        ([1, 2, 3], [0, 2, 1], "y must be 0 or 1, but has 2 in row 1"),
        ([1, 2, 3], [-1, 1, 1], "has -1 in row 0"),
        ([1, 2, 3], [1, 2, 1], r"pass np.asarray\(y\) == 2\.$"),
        ([1, 2, 3], ["yes", "no", "no"], r"pass np.asarray\(y\) == 'yes'"),
        ([1, 2, 3], pd.Series(["no", "yes", "no"], dtype="category"), "y == 'yes'"),
        ([1, 2, 3], [0, 0.5, 1], "3 different values"),
        (pd.Series([1, 2, 3]), pd.Series([0, 1, 0])[::-1], "different pandas indexes"),
        ([[1, 1], [2, 2], [4, 4], [3, 3]], [0, 1, 0, 1], "columns 0 and 1"),
    ],
)
def test_refusals(X, y, cause):
    for read in logistic_regression, mmviz.Logistic:
        with pytest.raises((ValueError, TypeError), match=cause):
            read(X, y)


def test_homework_ridge():
    x, y, penalty = np.array([-2.0, -1, 1, 3]), np.array([0, 0, 1, 1]), 0.5

    def f(b):
        return log_expit((2 * y - 1) * x * b).sum() - penalty / 2 * b**2

    def slope(b):
        return x @ (y - expit(x * b)) - penalty * b

    L = x @ x / 4 + penalty
    problem = mmviz.custom(
        f,
        lambda b, a: f(a) + slope(a) * (b - a) - L / 2 * (b - a) ** 2,
        lambda a: a + slope(a) / L,
        maximize=True,
    )
    assert mmviz.check(problem, (-10, 10)).ok
    end = mmviz.solve(problem, 0.0).x
    assert_allclose(end, minimize(lambda b: -f(b[0]), [0]).x[0], rtol=1e-4)
