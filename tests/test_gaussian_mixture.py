"""The Gaussian mixture, against scikit-learn and on awkward data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import datasets, mixture

import mmviz
from mmviz.fit.mixtures.standardized import StandardTable, _StandardMixture
from mmviz.fit.solver import Solver


def clouds(rows=100, shift=3.0, seed=0):
    y = np.random.default_rng(seed).normal(size=(2 * rows, 2)) @ [[1, 0.5], [0, 1]]
    y[rows:] += shift
    return y


def penguins():
    table = pd.DataFrame(mmviz.data.penguins())
    return table.filter(regex="_mm|_g").dropna().to_numpy()


def log_joint(y, weights, means, covariances):
    return np.array(
        [
            np.log(weight) + stats.multivariate_normal(mean, covariance).logpdf(y)
            for weight, mean, covariance in zip(
                weights, means, covariances, strict=True
            )
        ]
    )


def in_order(fit):
    order = np.argsort(fit.means[:, 0])
    return fit.weights[order], fit.means[order], fit.covariances[order]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("rows", "d", "k"), [(50, 1, 2), (200, 3, 4), (9000, 5, 3)])
def test_plain_em_follows_scikit_learn_step_for_step(rows, d, k):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(rows, d)) @ rng.normal(size=(d, d)) + 10
    weights, means, sigma = rng.dirichlet([9] * k), y[:k], np.array([np.eye(d) * 4] * k)
    theirs = mixture.GaussianMixture(
        k,
        tol=0,
        reg_covar=0,
        max_iter=5,
        weights_init=weights,
        means_init=means,
        precisions_init=np.linalg.inv(sigma),
    ).fit(y)
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        ours = mmviz.gaussian_mixture(
            y, k, start=(weights, means, sigma), accelerate=None, max_iter=5
        )
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=1e-8)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-8)
    np.testing.assert_allclose(ours.covariances, theirs.covariances_, atol=1e-8)
    np.testing.assert_allclose(ours.memberships, theirs.predict_proba(y), atol=1e-8)
    np.testing.assert_array_equal(ours.labels, theirs.predict(y))
    new = 2 * y[:20] - 10
    np.testing.assert_allclose(
        ours.predict_proba(new), theirs.predict_proba(new), atol=1e-6
    )
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    assert (ours.bic, ours.aic) == pytest.approx((theirs.bic(y), theirs.aic(y)))
    problem = mmviz.GaussianMixture(y, k)
    plain = mmviz.first(problem, problem.pack(weights, means, sigma), 6)
    np.testing.assert_allclose(plain, ours.iterates, atol=1e-8)
    assert problem.objective(ours.x) == pytest.approx(ours.value, rel=1e-12)


@pytest.mark.parametrize("floor", [0, 0.3])
def test_the_fits_quick_step_is_the_plain_step(floor):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(20_000, 4)) @ rng.normal(size=(4, 4))  # several blocks
    counts = rng.uniform(size=len(y))
    table = StandardTable.of(y, y)
    quick = _StandardMixture(table.sample(table.columns[1:].T, counts), 3, floor)
    plain = mmviz.GaussianMixture(quick.data, 3, counts, floor)
    x = plain.as_start(plain.pack([1, 2, 3], quick.data[:3], [np.eye(4)] * 3))
    for _ in range(3):
        g, expected = quick.surrogate(x), plain.surrogate(x)
        assert g.value == pytest.approx(plain.objective(x), rel=1e-12)
        np.testing.assert_allclose(x := g.optimize(), expected.optimize(), atol=1e-10)


def wide_clouds(scale=1.0, offset=0.0):
    y = np.random.default_rng(0).normal(size=(6000, 12))
    y[:2000] = scale * y[:2000] + 1 + offset
    return y


def test_the_rough_step_is_near_the_plain_step_and_stops_near_the_maximum():
    y = wide_clouds()
    rough = _StandardMixture(StandardTable.of(y, y), 2, 0).roughly(1e-5)
    plain = mmviz.GaussianMixture(rough.data, 2)
    x = plain.pack([1, 2], rough.data[[0, -1]], [np.eye(12)] * 2)
    g, expected = rough.surrogate(x), plain.surrogate(x)
    assert g.value == pytest.approx(expected.value, rel=1e-6)
    np.testing.assert_allclose(g.optimize(), expected.optimize(), atol=1e-4)
    run = mmviz.solve(rough, x, tol=1e-14)
    gain = plain.objective(plain.surrogate(run.x).optimize()) - plain.objective(run.x)
    assert 1e-6 < gain / len(y) < 2e-5


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1, 1e7)])
def test_a_wide_table_is_fitted_in_full_precision(scale, offset):
    y = wide_clouds(scale, offset)
    groups = y[:2000], y[2000:]
    start = [1, 2], [g.mean(axis=0) for g in groups], [np.cov(g.T) for g in groups]
    exact = mmviz.gaussian_mixture(y, 2, start=start, tol=1e-11)
    fit = mmviz.gaussian_mixture(y, 2)
    assert fit.value == pytest.approx(exact.value, abs=1e-7 * len(y))
    expected = log_joint(y, fit.weights, fit.means, fit.covariances)
    np.testing.assert_allclose(
        fit.memberships.T, special.softmax(expected, axis=0), atol=1e-10
    )


def test_a_collapse_in_a_wide_table_is_reported():
    y = wide_clouds(offset=9)
    y[:, 5] = np.arange(len(y)) < 2000
    with pytest.warns(mmviz.ConvergenceWarning, match="same value in column 5"):
        assert mmviz.gaussian_mixture(y, 2).status == "degenerate"


def test_x_is_laid_out_as_documented():
    problem = mmviz.GaussianMixture(clouds(), 1)
    x = problem.pack([1], [[5, 6]], [[[4, 6], [6, 25]]])  # L = [[2, 0], [3, 4]]
    np.testing.assert_allclose(x, [[1, 5, 2, 6, 3, 4]])


def test_new_rows_are_matched_by_column_name():
    table = pd.DataFrame(clouds() * [1, 50], columns=["a", "b"])
    fit = pickle.loads(pickle.dumps(mmviz.gaussian_mixture(table, 2)))
    np.testing.assert_allclose(
        fit.predict_proba(table[["b", "a"]]), fit.memberships, atol=1e-12
    )
    assert fit.predict(table.iloc[7]) == fit.labels[7]
    assert fit.predict_proba([1e9, 0]).sum() == 1
    with pytest.raises(ValueError, match="row 1 of data is so far"):
        fit.predict([[0, 0], [1e200, 0]])


def test_the_likelihood_rises_with_k():
    wine = datasets.load_wine().data
    values = [mmviz.gaussian_mixture(wine, k).value for k in range(4, 7)]
    assert np.all(np.diff(values) > 0)
    theirs = mixture.GaussianMixture(6, n_init=10, random_state=0).fit(wine)
    assert values[-1] > max(theirs.score(wine) * len(wine), -2419)


@pytest.mark.parametrize(("size", "outlier"), [(100, 100), (30, 100), (100, 300)])
def test_an_outlier_does_not_hide_a_sound_maximum(size, outlier):
    rng = np.random.default_rng(0)
    left, right = rng.normal(0, 1, size), np.append(rng.normal(6, 1, size), outlier)
    start = [1, 1], [left.mean(), right.mean()], [left.var(), right.var()]
    y = np.append(left, right)
    sound = mmviz.gaussian_mixture(y, 2, start=start, accelerate=None)
    assert sound.means[0, 0] == pytest.approx(0, abs=0.3)
    for seed in range(8):
        assert mmviz.gaussian_mixture(y, 2, seed=seed).value == pytest.approx(
            sound.value
        )


@pytest.mark.parametrize("rows", [50, 3000])
def test_every_start_that_is_asked_for_is_run(rows, monkeypatch):
    solve, shortest = Solver.solve, []

    def counted(solver, problem, start):
        shortest.append(problem.k == 2 and solver.max_iter <= 3)
        return solve(solver, problem, start)

    monkeypatch.setattr(Solver, "solve", counted)
    mmviz.gaussian_mixture(clouds(rows, shift=9), 2, restarts=43)
    assert sum(shortest) == 43


@pytest.mark.parametrize(("seed", "rows"), [(1, 6000), (3, 6000), (11, 18_000)])
def test_small_clusters_among_large_ones_are_found_in_large_data(seed, rows):
    rng, k, d = np.random.default_rng(seed), 7, 12
    weights = np.geomspace(1, 0.05, k)
    z = rng.choice(k, rows, p=weights / weights.sum())
    means, sd = rng.normal(size=(k, d)), np.exp(0.4 * rng.normal(size=(k, 1, d)))
    y = means[z] + sd[z, 0] * rng.normal(size=(len(z), d))
    truth = mmviz.gaussian_mixture(y, k, start=(weights, means, np.eye(d) * sd**2))
    assert mmviz.gaussian_mixture(y, k).value >= truth.value - 0.01


def two_sexes():
    y = clouds(shift=0)[:, 0] + np.repeat([0, 12], 100)
    return pd.DataFrame({"height": y, "sex": np.repeat([0, 1], 100)})


def test_a_tied_column_is_named_and_a_floor_is_offered():
    with pytest.warns(mmviz.ConvergenceWarning, match="column 'sex'.*variance_floor"):
        assert mmviz.gaussian_mixture(two_sexes(), 2).status == "degenerate"
    problem = mmviz.GaussianMixture(two_sexes(), 2)
    start = problem.pack([1, 1], [[0, 0], [12, 1]], [np.eye(2)] * 2)
    assert "column 'sex'" in mmviz.solve(problem, start, warn=False).message


@pytest.mark.parametrize("scale", [[1, 1], [1e-6, 1e6]])
def test_the_variance_floor_scales_with_the_data(scale):
    y = two_sexes().to_numpy() * scale
    fit = mmviz.gaussian_mixture(y, 2, variance_floor=1e-3)
    variances = in_order(fit)[2].diagonal(axis1=1, axis2=2)
    np.testing.assert_allclose(variances[:, 1], 1e-3 * y[:, 1].var())
    np.testing.assert_allclose(variances[:, 0], [y[:100, 0].var(), y[100:, 0].var()])
    problem = mmviz.GaussianMixture(y, 2, variance_floor=1e-3)
    assert problem.contains(fit.x)
    assert problem.objective(fit.x) == pytest.approx(fit.value)


def test_the_plain_step_notices_a_collapse_onto_a_slanted_line():
    y = clouds(shift=9)
    y[:100, 1] = 0.7 * y[:100, 0] + 0.1
    problem = mmviz.GaussianMixture(y, 2)
    trace = mmviz.solve(problem, problem.pack([1, 1], y[[0, -1]], EYES), warn=False)
    assert trace.status == "degenerate"
    assert "100 of the cases" in trace.message
    assert "linear function" in trace.message


@pytest.mark.parametrize("rows", [200, 5000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_shares_that_sum_to_one_are_refused_in_any_precision(dtype, rows):
    shares = np.random.default_rng(0).dirichlet([30, 3, 0.3], rows).astype(dtype)
    for data in shares, pd.DataFrame(shares), list(shares):
        with pytest.raises(ValueError, match="column 2 .* linear combination"):
            mmviz.gaussian_mixture(data, 2)
    assert mmviz.gaussian_mixture(shares[:, 1:], 1).converged


def test_a_column_that_varies_in_few_rows_is_accepted():
    y = np.c_[clouds(3000), np.arange(6000) == 1]
    np.testing.assert_allclose(mmviz.gaussian_mixture(y, 1).means[0], y.mean(axis=0))


@pytest.mark.parametrize(
    "y", [penguins(), datasets.load_iris().data, datasets.load_wine().data]
)
def test_defaults_are_no_worse_than_scikit_learns_restarts(y):
    theirs = mixture.GaussianMixture(3, n_init=3, tol=1e-6, random_state=0).fit(y)
    for seed in range(2):
        fit = mmviz.gaussian_mixture(y, 3, seed=seed)
        assert fit.value >= theirs.score(y) * len(y) - 1e-6


def test_the_gap_under_the_likelihood_is_a_kl_divergence():
    y = clouds(15)
    problem = mmviz.GaussianMixture(y, 2)
    old = [0.3, 0.7], y[[0, -1]], [np.eye(2), [[2, 1], [1, 3]]]
    new = [0.6, 0.4], y[[1, -2]], [[[1, -0.5], [-0.5, 2]], 4 * np.eye(2)]
    p, q = (special.softmax(log_joint(y, *x), axis=0) for x in (old, new))
    g, x = problem.surrogate(problem.pack(*old)), problem.pack(*new)
    assert problem.objective(x) - g(x) == pytest.approx(stats.entropy(p, q).sum())


def test_one_component_is_the_mean_and_covariance():
    fit = mmviz.gaussian_mixture(y := clouds(), 1)
    np.testing.assert_allclose(fit.means[0], y.mean(axis=0))
    np.testing.assert_allclose(fit.covariances[0], np.cov(y.T, ddof=0))


def test_counts_act_as_repeated_rows():
    y, counts = clouds(10), np.arange(20) % 3
    weighted = mmviz.GaussianMixture(y, 2, counts)
    x = weighted.pack([1, 1], y[[0, -1]], [np.eye(2)] * 2)
    repeated = mmviz.GaussianMixture(y.repeat(counts, axis=0), 2).surrogate(x)
    assert weighted.objective(x) == pytest.approx(repeated.value)
    np.testing.assert_allclose(weighted.surrogate(x).optimize(), repeated.optimize())


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e8, 0), (1e-8, 0), (1, 1e8), ([1e8, 1e-8], 0)]
)
def test_the_fit_moves_and_scales_with_the_data(scale, offset):
    y, scale = clouds(), np.broadcast_to(scale, 2)
    clean, fit = (mmviz.gaussian_mixture(z, 2) for z in (y, y * scale + offset))
    weights, means, covariances = in_order(fit)
    back = weights, (means - offset) / scale, covariances / np.outer(scale, scale)
    for found, expected in zip(back, in_order(clean), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert fit.value + len(y) * np.log(scale).sum() == pytest.approx(clean.value)


@pytest.mark.parametrize("form", [tuple, list])
def test_a_start_is_read_as_weights_means_and_variances(form):
    y, start = clouds()[:, 0], [[0.2, 0.3, 0.5], [1, 2, 4], [1, 4, 9]]
    with pytest.warns(mmviz.ConvergenceWarning):
        fit = mmviz.gaussian_mixture(y, 3, start=form(start), max_iter=0)
    np.testing.assert_allclose([part.ravel() for part in in_order(fit)], start)


def test_a_fit_resumes_from_its_own_x():
    fit = mmviz.gaussian_mixture(y := clouds(), 2)
    again = mmviz.gaussian_mixture(y, 2, start=fit.x)
    assert again.values[0] == pytest.approx(fit.value, rel=1e-12)


@pytest.mark.parametrize("accelerate", [None, "squarem", "quasi-newton", "nesterov"])
@pytest.mark.parametrize("scale", [1, 1e6, 1e-8])
def test_a_collapse_onto_ties_is_reported(scale, accelerate):
    y = np.array([0, 0, 0, 5, 6, 7]) * scale
    with pytest.warns(mmviz.ConvergenceWarning, match="collapsed onto 3"):
        fit = mmviz.gaussian_mixture(y, 2, accelerate=accelerate)
    assert fit.status == "degenerate"
    assert np.isfinite(fit.values).all()
    _, means, variances = in_order(fit)
    np.testing.assert_allclose(means.ravel() / scale, [0, 6], atol=1e-9)
    np.testing.assert_allclose(variances.ravel() / scale**2, [0, 2 / 3], atol=1e-9)


def test_a_row_too_remote_for_any_component_is_named():
    y = clouds(shift=6)
    y[17] = 1e4
    with pytest.warns(mmviz.ConvergenceWarning, match="If row 17 is an outlier"):
        assert mmviz.gaussian_mixture(y, 2).status == "degenerate"


def test_a_start_that_collapses_loses_to_one_that_does_not():
    y = np.round(3 * clouds(shift=5)[:, 0])
    spike = [0.1, 0.9], [0, 7], [0.01, 60]
    with pytest.warns(mmviz.ConvergenceWarning, match="collapsed"):
        collapsed = mmviz.gaussian_mixture(y, 2, start=spike)
    sound = mmviz.gaussian_mixture(y, 2, start=spike, restarts=4)
    assert sound.value < collapsed.value
    np.testing.assert_allclose(in_order(sound)[1].ravel(), [0, 15], atol=1)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1, 1e8)])
def test_a_narrow_or_remote_cluster_is_no_collapse(scale, offset):
    y = clouds(shift=8)
    y[:100] = y[:100] * scale - offset
    covariances = in_order(mmviz.gaussian_mixture(y, 2))[2]
    np.testing.assert_allclose(covariances[0], np.cov(y[:100].T, ddof=0), rtol=1e-5)


def test_one_component_inside_another_is_found():
    y = clouds(shift=0) * np.repeat([[0.2], [3]], 100, axis=0)
    variances = np.sort(mmviz.gaussian_mixture(y, 2).covariances[:, 0, 0])
    np.testing.assert_allclose(variances, [0.04, 9], rtol=0.3)


def test_screening_on_a_sample_keeps_a_rare_cluster():
    y = clouds(10_000, shift=4)
    y[:15] += [30, -30]
    weights = mmviz.gaussian_mixture(y, 3).weights
    np.testing.assert_allclose(np.sort(weights) * len(y), [15, 9985, 10_000], rtol=0.01)


Y = clouds(5)
EYES = [np.eye(2)] * 2


@pytest.mark.parametrize(
    ("data", "k", "start", "words"),
    [
        ([0, 0, 0, 1, 1], 3, None, "only 2 distinct"),
        (Y[:2], 1, None, "needs at least 3"),
        (pd.DataFrame({"a": Y[:, 0], "b": 0.1}), 2, None, "'b' of data is constant"),
        (np.c_[Y, Y @ [2, 3] + 1], 2, None, "column 2 .* linear combination"),
        (Y, 2, Y[:2], "start must have shape"),
        (Y, 2, ([1, 1], Y[:2]), "start must be"),
        (Y, 2, ([1, 0], Y[:2], EYES), "weights must be positive"),
        (Y, 2, ([1, 1], Y[:3], EYES), "means must have shape"),
        (Y, 2, ([1, 1], Y[:2], [[[1, 2], [2, 1]]] * 2), "positive definite"),
        (Y, 2, ([1, 1], Y[:2], [[[1, 0.5], [0, 1]]] * 2), "symmetric"),
    ],
)
def test_bad_input_is_refused_by_name(data, k, start, words):
    with pytest.raises(ValueError, match=words):
        mmviz.gaussian_mixture(data, k, start=start)


@pytest.mark.parametrize("floor", [-1, 1, np.nan, "small"])
def test_a_bad_floor_is_refused(floor):
    with pytest.raises((ValueError, TypeError), match="variance_floor"):
        mmviz.gaussian_mixture(Y, 2, variance_floor=floor)


def test_too_many_parameters_are_refused():
    with pytest.raises(ValueError, match="1,000,000 parameters"):
        mmviz.GaussianMixture(np.eye(500), 10)
