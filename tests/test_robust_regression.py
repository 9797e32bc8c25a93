"""Geman-McClure regression: reference values, the start, the scale, and the homework."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import mmviz
from mmviz.fit.solver import Solver


def line(seed, n=100):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, n)
    return x, 1 + 2 * x + rng.normal(size=n), rng


def clumped(seed, where=25.0, count=20):
    x, y, rng = line(seed)
    x[:count], y[:count] = rng.normal([where, 0], 0.5, (count, 2)).T
    return x, y


def least_squares(x, y):
    return np.polyfit(x, y, 1)[::-1]


def test_the_location_example():
    problem = mmviz.GemanMcClure(None, [0, 1, 2, 10], c=1)
    near, far = mmviz.solve(problem, 3.25), mmviz.solve(problem, 10)
    found = [near.iterates[1], near.x, near.value, far.x, far.value]
    expected = [1.794718, 1.002679, 1.987801, 9.995782, 2.962502]
    assert_allclose(found, expected, atol=1e-6)


def test_the_bound_is_the_tangent_and_touches_at_both_signs():
    problem = mmviz.GemanMcClure(None, [0], c=1)
    g = problem.surrogate(1.0)
    for r in [-1, 0, 0.3, 1, 4]:
        assert g(r) == pytest.approx(1 / 2 + (r**2 - 1) / 4)
    assert g(-1) == problem.objective(-1)


@pytest.mark.parametrize("accelerate", [None, "squarem", "quasi-newton", "nesterov"])
def test_the_fit_is_the_minimum_that_scipy_finds(accelerate):
    x, y = clumped(0)

    def loss(beta):
        return np.sum(1 - 3 / (3 + (y - beta[0] - beta[1] * x) ** 2))

    trace = mmviz.robust_regression(x, y, c=3, accelerate=accelerate)
    assert_allclose(trace.x, minimize(loss, [1, 2]).x, atol=1e-5)
    assert_allclose(trace.values, list(map(loss, trace.iterates)))
    r = y - trace.x[0] - trace.x[1] * x
    assert_allclose(trace.residuals, r, atol=1e-10)
    assert_allclose(trace.weights, (3 / (3 + r**2)) ** 2)


@pytest.mark.parametrize("seed", range(10))
def test_a_least_squares_start_survives_a_shift_but_not_a_clump(seed):
    x, y, _ = line(seed)
    y[:20] += 30
    shifted = mmviz.robust_regression(x, y, 14.3, start=least_squares(x, y))
    assert shifted.x[1] == pytest.approx(2, abs=0.2)
    x, y = clumped(seed)
    assert mmviz.robust_regression(x, y, 14.3, start=least_squares(x, y)).x[1] < 1


@pytest.mark.parametrize(
    ("where", "count"), [(25, 20), (1e3, 20), (1e9, 20), (-25, 20), (25, 30)]
)
def test_the_default_start_finds_the_line_of_the_rest(where, count):
    for seed in range(20):
        trace = mmviz.robust_regression(*clumped(seed, where, count), seed=seed)
        assert trace.x[1] == pytest.approx(2, abs=0.25)
        assert trace.weights[:count].max() < 0.001


@pytest.mark.parametrize(("n", "p"), [(200, 5), (600, 15), (3000, 40)])
def test_a_clump_among_many_predictors(n, p):
    rng = np.random.default_rng(p)
    X, beta = rng.normal(size=(n, p)), rng.normal(size=p)
    y = X @ beta + rng.normal(size=n)
    X[: n // 5, 0] += 20
    y[: n // 5] -= 60
    assert np.abs(mmviz.robust_regression(X, y).x[1:] - beta).max() < 0.35


@pytest.mark.parametrize("outliers", [0, 1500])
def test_c_is_four_times_the_variance_of_the_good_cases(outliers):
    x, y, _ = line(0, 5000)
    y[:outliers] += 30
    assert mmviz.robust_regression(x, 3 * y).c == pytest.approx(36, rel=0.08)


def test_when_most_cases_fit_exactly_that_fit_is_the_answer():
    x, y, _ = line(1, 21)
    y[:12] = 1 + 2 * x[:12]
    trace = mmviz.robust_regression(x, y)
    assert_allclose(trace.x, [1, 2], atol=1e-9)
    assert_allclose(trace.weights, np.arange(21) < 12, atol=1e-6)


@pytest.mark.parametrize("effect", [50, 1e5])
@pytest.mark.parametrize("clump", [0, 0.2])
@pytest.mark.parametrize("n", [100, 10_000])
def test_rare_categories_are_fitted(n, clump, effect):
    for seed in range(5):
        x, y, _ = line(seed, n)
        x[: int(clump * n)] += 25
        rare = np.arange(n)[::-1, None] // 4 == [0, 1, 2]  # of four cases each
        X = np.column_stack([x, rare])
        trace = mmviz.robust_regression(X, y + rare @ [effect, -effect, 0])
        assert_allclose(trace.x, [1, 2, effect, -effect, 0], atol=2.5)
        assert trace.x[1] == pytest.approx(2, abs=0.25)


def dummies(labels):
    return 1.0 * (labels[:, None] == np.arange(1, labels.max() + 1))


@pytest.mark.parametrize("shift", [25, 1e20, -1e90])
@pytest.mark.parametrize("seed", range(4))
def test_fifty_categories_with_a_fifth_of_the_responses_shifted(seed, shift):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=5000)
    y = 1.5 * x + 0.4 * rng.normal(size=5000)
    y[:1000] += shift
    fit = mmviz.robust_regression(np.c_[x, dummies(np.arange(5000) % 50)], y)
    assert_allclose(fit.x, [0, 1.5] + [0] * 49, atol=0.3)


@pytest.mark.parametrize("kind", ["plain", "slopes", "two factors", "crossed", "sums"])
@pytest.mark.parametrize("seed", range(4))
def test_every_category_follows_its_own_majority(seed, kind):
    rng = np.random.default_rng(seed)
    sizes = np.r_[9, 12 + 3000 // np.arange(1, 30) ** 2]  # the reference is the rarest
    g = np.repeat(np.arange(30), sizes * (2 if kind == "crossed" else 1))
    x, D, h = rng.normal(size=len(g)), dummies(g), np.arange(len(g))[:, None] % 2
    others = {
        "plain": D,
        "slopes": np.c_[D, D * x[:, None]],
        "two factors": np.c_[h, D],
        "crossed": np.c_[D, h, D * h],
        "sums": D - (g == 0)[:, None],
    }[kind]
    y = 1.5 * x + 0.1 * rng.normal(size=len(g))
    outliers = np.arange(len(g)) % 3 == 0
    y[outliers] += 25
    fit = mmviz.robust_regression(np.c_[x, others], y, seed=seed)
    assert_allclose(fit.x, [0, 1.5] + [0] * others.shape[1], atol=0.7)
    assert fit.weights[outliers].max() < 1e-4


TIED = {
    "ratings": lambda x, e, rng: np.round(1.2 + 1.2 * x + e / 2).clip(1, 5),
    "counts": lambda x, e, rng: rng.poisson(np.exp(x / 2 - 1)),
    "log counts": lambda x, e, rng: np.log1p(rng.poisson(np.exp(x / 2 - 1))),
    "extra zeros": lambda x, e, rng: rng.poisson(5, len(x)) * (x + e > 0.7),
    "rounded": lambda x, e, rng: np.round(20 + 0.03 * x + 0.02 * e, 1),
    "yes or no": lambda x, e, rng: x + e > 0,
    "rare events": lambda x, e, rng: x + e > 2,
    "amounts": lambda x, e, rng: np.maximum(x + e - 0.7, 0),
}


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (-0.037, 12.3), (1e8, 0)])
@pytest.mark.parametrize("kind", TIED)
def test_a_majority_of_ties_gives_the_ordinary_slope(kind, unit, origin):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, e = rng.normal(size=(2, 600))
        y = origin + unit * 1.0 * TIED[kind](x, e, rng)
        slope = mmviz.robust_regression(x, y).x[1]
        assert slope == pytest.approx(least_squares(x, y)[1], rel=0.1)
        expected = least_squares(x[60:], y[60:])[1]
        y[:59], x[59] = origin + unit * 1000 * (1 + rng.random(59)), 1e9
        fit = mmviz.robust_regression(x, y)
        assert fit.x[1] == pytest.approx(expected, rel=0.1)
        assert fit.weights[:60].max() < 0.01


def test_ties_around_a_line_that_is_not_flat():
    rng = np.random.default_rng(0)
    x = rng.integers(1, 6, 400)
    y = np.round(x + 0.6 * rng.normal(size=400)).clip(1, 5)  # y = x in most cases
    assert_allclose(mmviz.robust_regression(x, y).x, least_squares(x, y), atol=0.01)


@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("seed", range(5))
def test_an_exact_line_with_repeated_values_is_still_found(seed, slope):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 6, 60)
    for errors in [2], rng.normal(0, 3, 12), rng.integers(20, 40, 12):
        y = 1.0 + slope * x
        y[: len(errors)] += errors
        assert_allclose(mmviz.robust_regression(x, y).x, [1, slope], atol=1e-8)


@pytest.mark.parametrize("wild", [1e15, 1e20, -1e90])
@pytest.mark.parametrize("where", ["X", "y", "both"])
@pytest.mark.parametrize("start", [None, [3, 0, 1]])
def test_wild_values_leave_the_fit_of_the_other_cases(start, where, wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = 3 + X[:, 1] + 0.3 * rng.normal(size=200)
    expected = mmviz.robust_regression(X[5:], y[5:], c=0.4).x
    if where != "y":
        X[:5, 0] = wild  # the given start fits these rows, by its coefficient of 0
    if where != "X":
        y[:5] = wild
    fit = mmviz.robust_regression(X, y, c=0.4, start=start)
    assert_allclose(fit.x, expected, atol=1e-6)
    assert fit.value == pytest.approx(mmviz.GemanMcClure(X, y, fit.c).objective(fit.x))
    assert_allclose(fit.residuals, y - fit.predict(X), atol=1e-9)


def test_restarts_are_run_after_a_given_start(monkeypatch):
    x, y = clumped(0)
    bad = least_squares(x, y)
    assert mmviz.robust_regression(x, y, 14.3, start=bad).x[1] < 1
    runs, solve = [], Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda *a: runs.append(1) or solve(*a))
    fit = mmviz.robust_regression(x, y, 14.3, start=bad, restarts=50)
    assert len(runs) == 50
    assert fit.x[1] == pytest.approx(2, abs=0.2)


def test_the_result_names_predicts_and_pickles():
    x, y = clumped(0)
    table = pd.DataFrame({"dose": x, "age": np.arange(100) % 7})
    fit = pickle.loads(pickle.dumps(mmviz.robust_regression(table, y)))
    assert [row[0] for row in fit.summary().rows] == ["intercept", "dose", "age"]
    assert_allclose(fit.predict(table[["age", "dose"]]), y - fit.residuals)
    problem = mmviz.GemanMcClure(table, y, c=fit.c)
    assert problem.objective(fit.coefficients) == pytest.approx(fit.value, rel=1e-12)
    with pytest.raises(ValueError, match="different pandas indexes"):
        mmviz.robust_regression(table, pd.Series(y).sort_values())


def test_a_huge_c_is_least_squares_and_a_tiny_c_traps_any_exact_fit():
    x, y = clumped(3)
    huge = mmviz.robust_regression(x, y, c=1e14)
    assert_allclose(huge.x, least_squares(x, y), rtol=1e-6)
    through_two = least_squares(x[[0, 50]], y[[0, 50]])
    tiny = mmviz.robust_regression(x, y, c=1e-12, start=through_two)
    assert_allclose(tiny.x, through_two, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_stack_loss_has_its_four_known_outliers(seed):
    plant = mmviz.data.stackloss()
    loss = plant.pop("stackloss")
    trace = mmviz.robust_regression(np.transpose([*plant.values()]), loss, seed=seed)
    assert list(np.flatnonzero(trace.weights < 0.25) + 1) == [1, 3, 4, 21]


@pytest.mark.parametrize(
    "bad",
    [{"c": 0}, {"c": -1}, {"c": np.inf}, {"c": 1e-300}, {"restarts": 0}, {"seed": -1}],
)
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        mmviz.robust_regression([0, 1, 2], [1, 3, 4], **bad)


def test_homework_the_cauchy_loss():
    y = np.array([0, 1, 2, 10])

    def f(x):
        return np.log1p((y - x) ** 2).sum()

    def weights(anchor):
        return 1 / (1 + (y - anchor) ** 2)

    def g(x, anchor):
        return f(anchor) + weights(anchor) @ ((y - x) ** 2 - (y - anchor) ** 2)

    problem = mmviz.custom(f, g, lambda a: np.average(y, weights=weights(a)))
    assert mmviz.check(problem, (-5, 15)).ok
    for start in [3.25, 10]:
        expected = minimize(f, start, method="Nelder-Mead").x[0]
        assert mmviz.solve(problem, start).x == pytest.approx(expected, abs=1e-3)
