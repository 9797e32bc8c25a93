"""The fitting functions have one interface, and read tables as people hold them."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mmviz
from methods import NAMED, OUTCOMES, X, Y, among, clean, takes
from mmviz.core.acceleration import MMMap

REGRESSIONS = ["robust_regression", "quantile_regression", "logistic_regression"]
TABLES = [
    *REGRESSIONS,
    "geometric_median",
    "kmeans",
    "power_kmeans",
    "gaussian_mixture",
]
on_tables = among(lambda method: method.name in TABLES)
FRAME = pd.DataFrame(X, columns=["a", "b"])


def with_table(method, table):
    return method(**{next(iter(method.arguments)): table})


def parameters(method):
    return inspect.signature(getattr(mmviz, method.name)).parameters


@among()
def test_every_option_is_in_the_signature_and_naming_its_default_changes_nothing(
    method,
):
    given = parameters(method)
    assert list(given)[-5:] == ["tol", "max_iter", "accelerate", "progress", "warn"]
    fit = method(**{name: given[name].default for name in list(given)[-5:]})
    assert_array_equal(fit.values, clean(method.name).values)
    assert fit.converged


@among()
def test_a_wrong_keyword_blames_the_function_that_was_called(method):
    with pytest.raises(TypeError, match=rf"^{method.name}\(\).*maxiter"):
        method(maxiter=5)


@among()
def test_a_warning_can_be_turned_off(method):
    fit = method(max_iter=1, warn=False)  # the suite turns any warning into an error
    assert (fit.status, fit.converged) == ("max_iter", False)


@among()
@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton", "nesterov"])
def test_an_accelerated_fit_reports_the_plain_rate_or_none(method, accelerate):
    fit = method(accelerate=accelerate)
    if np.isnan(fit.rate):
        assert "rate" not in repr(fit)
    else:
        assert fit.rate == pytest.approx(method(accelerate=None).rate, abs=0.02)


@pytest.fixture
def visited(monkeypatch):
    """Run a method, and return the objective at every point that its runs visit."""
    surrogate, seen = MMMap.surrogate, []

    def spy(self, x):
        seen.append((g := surrogate(self, x)).value)
        return g

    def run(method, **options):
        seen.clear()
        method(**options)
        return seen[:]

    monkeypatch.setattr(MMMap, "surrogate", spy)
    return run


@among(takes("seed"))
def test_the_seed_alone_decides_the_random_starts(method, visited):
    def points(seed):
        return visited(method, seed=seed, restarts=6)

    assert points(7) == points(np.int64(7)) == points(np.random.default_rng(7))
    assert any(points(7) != points(other) for other in (8, 9, 10))
    assert any(points(None) != points(None) for _ in range(4))


@among(takes("restarts"))
def test_restarts_are_run_after_a_given_start(method, visited):
    start = clean(method.name).x
    alone, one, many = (visited(method, start=start, restarts=n) for n in (None, 1, 5))
    assert alone == one
    assert len(many) >= len(one) + 4 * 2  # each further run visits two points or more


@among(lambda method: method.name != "proximal_distance")  # its functions are lambdas
def test_a_result_pickles(method):
    fit = clean(method.name)
    again = pickle.loads(pickle.dumps(fit))
    assert_array_equal(again.x, fit.x)
    assert (again.value, again.status) == (fit.value, fit.status)


@pytest.mark.parametrize(
    "name", [*REGRESSIONS, "geometric_median", "poisson_mixture", "bradley_terry"]
)
def test_rows_with_different_labels_are_never_paired_by_position(name):
    method = NAMED[name]
    (first, a), (second, b) = method.arguments.items()
    a, b = (pd.DataFrame if a.ndim == 2 else pd.Series)(a), pd.Series(b)[::-1]
    remedy = rf"{second}.loc\[{first}.index\].*{second}.to_numpy\(\)"
    with pytest.raises(ValueError, match=remedy):
        method(**{first: a, second: b})
    assert_allclose(method(**{first: a, second: b.loc[a.index]}).x, clean(name).x)


def test_a_square_table_in_two_orders_is_refused():
    table = pd.DataFrame([[0, 1, 2], [1, 0, 3], [2, 3, 0]], list("abc"), list("abc"))
    with pytest.raises(ValueError, match="different orders"):
        mmviz.mds(table[list("cab")])


@on_tables
def test_categories_and_text_are_refused_with_a_remedy_that_works(method):
    codes = np.arange(60) % 3 + 1
    for column in pd.Categorical(codes), np.array(list("-uvw"))[codes]:
        table = FRAME.assign(g=column)
        with pytest.raises(
            TypeError, match=r"'g'.*pandas.get_dummies\(.*drop_first=True"
        ):
            with_table(method, table)
    if (
        method.name != "gaussian_mixture"
    ):  # whose components would collapse on the 0s and 1s
        assert with_table(method, pd.get_dummies(table, drop_first=True)).converged
    with pytest.raises(TypeError, match="pandas.to_numeric"):
        with_table(method, FRAME.astype({"b": str}))


def test_a_yes_or_no_outcome_is_refused_with_a_remedy_that_works():
    words = pd.Series(np.where(OUTCOMES, "yes", "no"))
    for y in words, words.astype("category"), list(words):
        with pytest.raises(TypeError, match=r"y\)? == '(yes|no)'"):
            mmviz.logistic_regression(X, y)
    for y in words == "yes", pd.Series(OUTCOMES).astype("category"):
        assert_allclose(
            mmviz.logistic_regression(X, y).x, clean("logistic_regression").x
        )


@among(lambda method: method.name in TABLES and method.name != "kmeans")
def test_a_gap_is_refused_with_the_remedy(method):
    table = FRAME.mask(FRAME.index.to_series().eq(3), axis=0)
    for given, remedy in [(table, r"dropna\(\)"), (table.to_numpy(), r"~np.isnan\(")]:
        with pytest.raises(ValueError, match=f"row 3.*{remedy}"):
            with_table(method, given)


@among(lambda method: method.name in [*REGRESSIONS, "gaussian_mixture"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, list])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_shares_that_sum_to_one_are_refused_in_any_precision(method, wrap, kind):
    shares = np.random.default_rng(0).dirichlet([2, 3, 4], 60).astype(kind)
    with pytest.raises(ValueError, match="linearly dependent|linear combination"):
        with_table(method, wrap(shares))


def test_a_list_of_masked_rows_keeps_its_mask():
    table = np.ma.masked_equal(np.where(np.eye(60, 2), -999, X), -999)
    expected = mmviz.kmeans(table.filled(np.nan), 3).centres
    assert_array_equal(mmviz.kmeans(list(table), 3).centres, expected)
    with pytest.raises(ValueError, match="missing value"):
        mmviz.quantile_regression(list(table), Y)


@among(lambda method: method.name in TABLES and method.name != "geometric_median")
def test_new_rows_are_matched_by_column_name(method):
    fit = with_table(method, FRAME)
    expected = fit.predict(X)
    assert len(np.unique(expected)) > 1
    assert_array_equal(
        fit.predict(FRAME.assign(note="text")[["b", "note", "a"]]), expected
    )
    for row in X[5], FRAME.loc[5, ["b", "a"]]:
        assert_allclose(fit.predict(row), expected[5:6])
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        fit.predict(FRAME.rename(columns={"a": "c"}))
    with pytest.raises(ValueError, match="must have 2 columns"):
        fit.predict(np.ones((4, 3)))


@among(lambda method: method.name in REGRESSIONS)
def test_a_summary_names_the_coefficients(method):
    fit = with_table(method, FRAME)
    names, estimates, *_ = zip(*fit.summary().rows, strict=True)
    assert names == ("intercept", "a", "b")
    assert_allclose(np.array(estimates, float), fit.coefficients, 1e-5)
