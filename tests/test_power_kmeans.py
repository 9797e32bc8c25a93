"""Annealed power means, the scores of a clustering, and the simulation study."""

import math
from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import datasets, metrics

import mmviz
from benchmarks import study as command
from mmviz import PowerClustering, kmeans, power_kmeans, study
from mmviz.numerics.agreement import (
    adjusted_rand_index,
    variation_of_information,
)
from mmviz.problems.power_kmeans import schedule

LINE = [0, 1, 4, 9, 10]
IRIS = datasets.load_iris().data
SAVED = study.saved()


def blobs(k, d, n=120, gap=4, seed=0):
    rng = np.random.default_rng(seed)
    return gap * rng.normal(size=(k, d))[np.arange(n) % k] + rng.normal(size=(n, d))


def squares(y, centres):
    return ((y[:, None] - centres) ** 2).sum(axis=2)


def test_each_step_is_the_textbook_update_at_the_recorded_order():
    y = blobs(4, 3)
    trace = power_kmeans(y, 4, -2, start=y[:4] + 0.5)
    assert_allclose(trace.parameters[:40], -2 * 1.05 ** np.arange(40))
    for n, s in enumerate(trace.parameters[:40]):
        x = squares(y, trace.iterates[n])
        m = stats.pmean(x, s, axis=1)
        w = (x / m[:, None]) ** (s - 1)
        assert_allclose(trace.values[n], m.sum())
        assert_allclose(trace.iterates[n + 1], w.T @ y / w.sum(axis=0)[:, None])


@pytest.mark.parametrize("seed", range(5))
def test_a_run_descends_inside_the_data_to_a_fixed_point_of_lloyd(seed):
    y = blobs(6, 2, seed=seed)
    trace = power_kmeans(y, 6, start=20 * blobs(6, 2, 6, seed=seed + 9))
    assert trace.status == "converged"
    assert np.all(np.diff(trace.values) <= 1e-12 * trace.values[1:])
    inner = trace.iterates[1:]
    assert np.all((inner >= y.min(axis=0) - 1e-9) & (inner <= y.max(axis=0) + 1e-9))
    assert_array_equal(trace.labels, squares(y, trace.x).argmin(axis=1))
    assert_allclose(trace.x, [y[trace.labels == k].mean(axis=0) for k in range(6)])
    assert_allclose(trace.value, squares(y, trace.x).min(axis=1).sum())


def test_defaults_find_the_optimum_of_a_small_problem():
    y = np.random.default_rng(1).normal(size=(8, 2))
    members = np.eye(3)[list(product(range(3), repeat=8))]
    sums, sizes = members.swapaxes(1, 2) @ y, members.sum(axis=1).clip(1)
    least = (y**2).sum() - ((sums**2).sum(axis=2) / sizes).sum(axis=1).max()
    assert power_kmeans(y, 3).value == pytest.approx(least)


@pytest.mark.parametrize(
    ("y", "k"),
    [
        (IRIS, 5),
        (datasets.load_digits().data[:300], 10),
        (blobs(1, 50), 5),  # order -1 would collapse
        (blobs(3, 100), 8),  # and here the centres of one blob do
    ],
)
def test_from_the_same_starts_it_is_on_average_better_than_lloyd(y, k):
    ours, lloyd = (
        [fit(y, k, seed=seed, restarts=1) for seed in range(10)]
        for fit in (power_kmeans, kmeans)
    )
    assert_array_equal(ours[3].iterates[0], lloyd[3].iterates[0])
    assert sum(t.value for t in ours) < sum(t.value for t in lloyd)


def test_the_default_order_keeps_clear_of_collapse():
    wide = blobs(1, 50)
    first = power_kmeans(wide, 3, restarts=1).parameters[0]
    assert first == pytest.approx(1.5 * mmviz.collapse_threshold(wide))
    assert first < -1 == power_kmeans(LINE, 2, restarts=1).parameters[0]


def test_collapsed_centres_do_not_end_the_run():
    y = blobs(1, 100)
    trace = power_kmeans(y, 4, -0.5, restarts=1)
    assert np.ptp(trace.iterates[30], axis=0).max() < 1e-9
    assert (trace.status, len(set(trace.labels))) == ("converged", 4)


@pytest.mark.parametrize("s0", [-1e-6, -0.2, -1, -100, -1e308, -math.inf])
@pytest.mark.parametrize("start", [[0, 4, 10], [2, 7, 1e6], [3, 3, 3]])
def test_awkward_starts_give_finite_centres_and_no_empty_cluster(s0, start):
    trace = power_kmeans(LINE, 3, s0, start=start)
    assert (trace.status, len(set(trace.labels))) == ("converged", 3)
    assert np.isfinite(trace.values).all()


def test_the_extremes_of_k():
    assert_allclose(power_kmeans(LINE, 1).x, [[4.8]])
    assert power_kmeans([[2, 5]] * 3, 1).value == 0
    assert power_kmeans(LINE, 5, restarts=2).value == 0


@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton", "nesterov"])
def test_an_accelerated_run_still_descends(accelerate):
    trace = power_kmeans(IRIS, 3, restarts=1, accelerate=accelerate)
    assert np.all(np.diff(trace.values) <= 1e-12 * trace.values[1:])
    assert trace.value == pytest.approx(78.85, abs=0.01)


@pytest.mark.parametrize("cap", [0, 1, 10])
def test_a_capped_run_warns_and_reports_the_kmeans_loss(cap):
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = power_kmeans(IRIS, 3, restarts=2, max_iter=cap)
    assert trace.n_iter == cap
    assert_allclose(trace.value, squares(IRIS, trace.x).min(axis=1).sum())


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([0, 0, 0, 1, 1], {"k": 3}, "only 2 distinct points"),
        (LINE, {"k": 2, "s0": 0}, "s0 must be negative"),
        (LINE, {"k": 2, "s0": np.nan}, "s0 must be a number"),
        (LINE, {"k": 2, "start": [1, 2, 3]}, "start must have"),
    ],
)
def test_bad_input_is_refused(data, options, words):
    with pytest.raises(ValueError, match=words):
        power_kmeans(data, **options)


def test_a_falling_family_takes_the_same_steps_and_records_the_next_order():
    family, orders = partial(PowerClustering, LINE, 2), schedule(-1)[:12]
    slow, fast = (
        mmviz.anneal(family, [*orders, -math.inf], [2, 7], falling=falling)
        for falling in (False, True)
    )
    assert_array_equal(fast.iterates, slow.iterates)
    assert_array_equal(fast.parameters[:-1], slow.parameters[1:])


@pytest.mark.parametrize("cap", [0, 1, 30, 95, 10_000])
def test_the_record_is_that_of_anneal_with_half_the_surrogates(cap):
    y = blobs(5, 3, gap=1)
    start, orders = y[:5] + 0.3, [*schedule(-1)[:-1][:cap], -math.inf]
    family = partial(PowerClustering, y, 5)
    plain = mmviz.anneal(family, orders, start, falling=True, max_iter=cap, warn=False)
    fit = power_kmeans(y, 5, -1, start=start, max_iter=cap, warn=False)
    assert fit.status == plain.status
    assert_array_equal(fit.parameters, plain.parameters)
    assert_allclose(fit.values, plain.values, rtol=1e-10)
    assert_allclose(fit.iterates, plain.iterates, atol=1e-10)
    assert fit.n_evaluations <= fit.n_iter + 2


def test_a_family_that_does_not_fall_is_caught():
    family = partial(PowerClustering, LINE, 2)
    trace = mmviz.anneal(family, [-12, -13, -14, 0], [2, 7], falling=True, warn=False)
    assert (trace.status, trace.n_iter) == ("not_monotone", 3)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 4), (3, 3), (5, 40), (999, 999)])
def test_agreement_matches_scikit_learn(a, b):
    rng = np.random.default_rng(a + b)
    first, second = rng.integers(a, size=60), rng.integers(b, size=60)
    shared = metrics.mutual_info_score
    expected = shared(first, first) + shared(second, second) - 2 * shared(first, second)
    assert variation_of_information(first, second) == pytest.approx(expected, abs=1e-12)
    assert adjusted_rand_index(first, second) == pytest.approx(
        metrics.adjusted_rand_score(first, second)
    )


def test_agreement_ignores_names_and_refuses_unequal_lengths():
    assert adjusted_rand_index(list("aabc"), [7, 7, 0, 1]) == 1
    assert variation_of_information(list("aabc"), [7, 7, 0, 1]) == 0
    with pytest.raises(ValueError, match="one length"):
        adjusted_rand_index([1, 2], [1, 2, 3])


def mean(method, d, measure=0):
    return SAVED[method, d][:, measure].mean()


def test_the_saved_study_is_whole():
    assert set(SAVED) == set(product(command.METHODS, study.DIMENSIONS))
    assert {scores.shape for scores in SAVED.values()} == {(study.TRIALS, 3)}


@pytest.mark.parametrize("d", study.DIMENSIONS)
def test_the_saved_study_has_the_published_pattern(d):
    assert (mean("KHM", d) < mean("Lloyd", d)) == (d == 2)
    assert max(mean("s0 = -10", d), mean("s0 = -20", d)) < mean("Lloyd", d)
    assert mean("power_kmeans", d) < mean("kmeans", d)


def test_from_seeded_starts_the_saved_study_favours_annealing():
    lloyd, ours = (
        np.array([SAVED[method, d][:, 0] for d in study.DIMENSIONS])
        for method in ("kmeans ++", "power_kmeans ++")
    )
    gains = lloyd - ours
    assert gains.mean() > 2 * stats.sem(gains, axis=None)
    assert np.all(gains.mean(axis=1) > -stats.sem(gains, axis=1))  # some are ties


def test_the_command_reproduces_a_saved_trial(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("os.environ", dict(command.os.environ))
    output = tmp_path / "scores.csv"
    command.main(["--trials", "1", "--dimensions", "2", "--output", str(output)])
    assert "1/1 data sets" in capsys.readouterr().err
    rerun = study.saved(output)
    for method in study.METHODS:  # a peer may change its random draws
        assert_allclose(rerun[method, 2][0], SAVED[method, 2][0], atol=2e-3)


@pytest.mark.parametrize("arguments", [["--trials", "0"], ["--output", "."]])
def test_the_command_refuses_bad_options_before_it_runs(arguments):
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments)


def test_homework_weights_that_add_up_to_one():
    def tidy_update(centres, s):
        w = np.subtract.outer(centres, LINE) ** (2 * (s - 1))
        w /= w.sum(axis=0)
        return w @ LINE / w.sum(axis=1)

    harmonic = PowerClustering(LINE, 2, -1)
    fit = mmviz.solve(harmonic, [2, 7])
    assert harmonic.objective(tidy_update(fit.x.ravel(), -1)) > 1.01 * fit.value
    assert_allclose(tidy_update(np.array([2.0, 7]), -50), [5 / 3, 9.5])
