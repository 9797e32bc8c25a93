"""Lloyd's algorithm, k-POD and kmeans, against brute force, plain loops and scikit-learn."""

import pickle
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, datasets

import mmviz
from mmviz import data, first
from mmviz.fit.clustering.fast_lloyd import FastKMeans
from mmviz.fit.clustering.margins import assign
from mmviz.fit.clustering.seeding import importance_sample, kmeans_plus_plus
from mmviz.fit.solver import Solver
from mmviz.numerics.points import Points

NAN = np.nan
POWER = {"l2": 2, "l1": 1}
both_losses = pytest.mark.parametrize("loss", POWER)
gaps_or_not = pytest.mark.parametrize("missing", [0, 0.3])


def blobs(n, d, k, missing=0.0, seed=0, spread=3.0):
    rng = np.random.default_rng(seed)
    y = spread * rng.normal(size=(k, d))[np.arange(n) % k] + rng.normal(size=(n, d))
    hidden = rng.random((n, d)) < missing
    hidden[hidden.all(axis=1)] = False
    return np.where(hidden, NAN, y)


def distances(y, centres, loss="l2"):
    return np.nansum(np.abs(y[:, None] - centres) ** POWER[loss], axis=2)


def one_cluster(observed, missing):
    """A column with gaps, beside one of zeros that keeps those rows in the data."""
    return [[value, 0] for value in [*observed, *[NAN] * missing]]


def standardized(y):
    return (y - np.nanmean(y, axis=0)) / np.nanstd(y, axis=0)


def penguins():
    columns = data.penguins()
    y = np.column_stack(
        [v for name, v in columns.items() if name.endswith(("mm", "_g"))]
    )
    return standardized(y[~np.isnan(y).any(axis=1)])


# The steps


def test_lloyd_matches_scikit_learn_step_for_step():
    y = blobs(3000, 5, 12, spread=1.5)
    ours = first(mmviz.KMeans(y, 12), y[:12], 13)
    for n in [1, 2, 5, 12]:
        theirs = cluster.KMeans(12, init=y[:12], n_init=1, max_iter=n, tol=0).fit(y)
        assert_allclose(ours[n], theirs.cluster_centers_, atol=1e-10)


@both_losses
@gaps_or_not
@pytest.mark.parametrize("n", [200, 4000], ids=["afresh", "by margins"])
def test_each_step_is_that_of_a_plain_loop(n, missing, loss):
    y, average = blobs(n, 4, 6, missing), {"l2": np.nanmean, "l1": np.nanmedian}[loss]
    trace = mmviz.kmeans(y, 6, loss, start=np.nan_to_num(y[6:42:6]) + np.eye(6, 4) / 7)
    assert trace.status == "converged"
    assert trace.n_iter > 3
    for step, centres in enumerate(trace.iterates):
        x = distances(y, centres, loss)
        assert trace.values[step] == pytest.approx(x.min(axis=1).sum(), rel=1e-10)
        after = trace.iterates[min(step + 1, trace.n_iter)]
        for k in np.unique(labels := x.argmin(axis=1)):
            assert_allclose(after[k], average(y[labels == k], axis=0), atol=1e-10)
    assert_array_equal(trace.labels, labels)


@both_losses
@gaps_or_not
@pytest.mark.parametrize("n", [200, 4000], ids=["afresh", "by margins"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_fast_steps_are_the_plain_steps(n, missing, loss, weighted):
    y = blobs(n, 4, 6, missing)
    points = mmviz.KMeans(y, 7, loss).points
    if weighted:
        points = points.sample(np.arange(n), 1.0 + np.arange(n) % 5)
    start = np.vstack([np.nan_to_num(y[6:42:6]) + np.eye(6, 4) / 7, np.full(4, 99)])
    plain, fast = (
        mmviz.solve(kind(points, 7), start) for kind in (mmviz.KMeans, FastKMeans)
    )
    assert plain.n_iter > 3
    assert_allclose(fast.iterates, plain.iterates, rtol=0, atol=1e-12)
    assert_allclose(fast.values, plain.values, rtol=1e-12)


@both_losses
def test_a_weight_counts_as_repeated_rows(loss):
    y, counts = blobs(60, 3, 3, missing=0.3), 1 + np.arange(60) % 4
    weighted = mmviz.KMeans(y, 3, loss).points.sample(np.arange(60), 1.0 * counts)
    a, b = (
        mmviz.solve(mmviz.KMeans(rows, 3, loss), np.nan_to_num(y[:3]))
        for rows in (weighted, np.repeat(y, counts, axis=0))
    )
    assert_allclose(a.iterates, b.iterates, atol=1e-12)
    assert_allclose(a.values, b.values)


@gaps_or_not
@pytest.mark.parametrize(("scale", "gulf"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e5)])
def test_skipping_rows_by_their_margins_never_changes_a_label(missing, scale, gulf):
    rng = np.random.default_rng(1)
    y = scale * (blobs(3000, 3, 8, missing) + gulf * (np.arange(3000) % 2)[:, None])
    points = Points(y, missing=True)
    problem, centres = FastKMeans(points, 8), kmeans_plus_plus(points, 8, rng)
    for size in 10.0 ** rng.uniform(-7, 1, 12):
        centres = centres + scale * size * rng.normal(size=(8, 3))
        clusters, x = problem.surrogate(centres), distances(y, centres)
        assert_array_equal(clusters.labels, x.argmin(axis=1))
        assert clusters.value == pytest.approx(x.min(axis=1).sum(), rel=1e-9, abs=0)


@pytest.mark.parametrize("k", [1, 2, 255, 256, 300])
def test_a_margin_is_never_overstated_and_a_tie_goes_to_the_first_centre(k):
    rng = np.random.default_rng(k)
    y, centres = (rng.integers(-4, 5, (n, 3)) * 1.0 for n in (2000, k))
    rows = rng.permutation(2000)[:1500]
    labels, margins = assign(Points(y), centres, rows)
    x = np.sqrt(distances(y[rows], centres))
    assert_array_equal(labels, x.argmin(axis=1))
    own, rival = np.sort(np.column_stack([x, np.full(1500, np.inf)]))[:, :2].T
    assert np.all(margins <= rival - own)
    assert np.all(margins >= rival - own - 0.05)


@pytest.mark.parametrize("k", [3, 6, 7, 13])
def test_centres_that_agree_in_a_rows_only_cell_tie_exactly(k):
    y, centres = blobs(501, 4, 3), blobs(k, 4, k)
    y[1:, [0, 2, 3]], centres[:, 1] = NAN, 0.37
    for kind in (mmviz.KMeans, FastKMeans):
        assert not kind(y, k).surrogate(centres).labels[1:].any()


def test_the_filled_in_update_is_exact_only_for_its_surrogate():
    y = one_cluster([0, 1, 2], missing=1)
    assert first(mmviz.KPOD(y, 1), [100, 0], 2)[1, 0, 0] == 25.75
    assert first(mmviz.KMeans(y, 1), [100, 0], 2)[1, 0, 0] == 1


@pytest.mark.parametrize("missing", [1, 3, 9])
def test_filling_in_converges_at_the_rate_of_the_missing_fraction(missing):
    trace = mmviz.solve(mmviz.KPOD(one_cluster([0, 1, 2], missing), 1), [100, 0])
    assert trace.rate == pytest.approx(missing / (3 + missing), rel=1e-4)
    assert trace.x[0, 0] == pytest.approx(1, abs=1e-5)


def test_filling_in_ends_at_the_observed_means_long_after_the_labels_settle():
    y = blobs(90, 4, 3, missing=0.4, spread=6)
    start = np.nanmean(y.reshape(30, 3, 4), axis=0) + 0.3
    trace = mmviz.solve(mmviz.KPOD(y, 3), start)
    labels = distances(y, trace.iterates[3]).argmin(axis=1)
    means = [np.nanmean(y[labels == k], axis=0) for k in range(3)]
    assert_allclose(trace.x, means, atol=1e-5)
    assert not np.allclose(trace.iterates[4], means, atol=1e-3)


def test_rows_are_assigned_by_observed_cells_and_filled_from_their_new_centre():
    problem = mmviz.KPOD([[0, 0], [10, 10], [9, NAN]], 2)
    g = problem.surrogate(np.array([[0.0, 0], [10, 500]]))
    assert_array_equal(g.filled()[2], [9, 500])


@pytest.mark.parametrize(("missing", "end", "value"), [(4, 100, 297), (2, 2, 3)])
def test_filling_in_stalls_under_l1_and_kmeans_does_not(missing, end, value):
    y = one_cluster([0, 1, 2], missing)
    stalled = mmviz.solve(mmviz.KPOD(y, 1, "l1"), [100, 0])
    assert (stalled.x[0, 0], stalled.value) == (end, value)
    trace = mmviz.kmeans(y, 1, "l1", start=[100, 0])
    assert (trace.x[0, 0], trace.value) == (1, 2)


def test_l1_ignores_an_outlier_that_drags_a_mean():
    y = [0, 1, 2, 3, 1000]
    assert mmviz.kmeans(y, 1, "l1").x[0, 0] == 2
    assert mmviz.kmeans(y, 1).x[0, 0] == pytest.approx(201.2)


# The defaults


@both_losses
@gaps_or_not
def test_defaults_find_the_best_of_all_partitions(missing, loss):
    members = np.array(list(product([False, True], repeat=8)))
    for seed in range(6):
        y = blobs(8, 3, 2, missing, seed, spread=1)
        cells = np.ma.array(
            np.tile(y, (256, 1, 1)), mask=~members[..., None] | np.isnan(y)
        )
        average = np.ma.mean if loss == "l2" else np.ma.median
        r = (cells - average(cells, axis=1, keepdims=True)).filled(0)
        costs = np.sum(np.abs(r) ** POWER[loss], axis=(1, 2))
        least = np.min(costs + costs[::-1])  # reversed, the subsets are the complements
        assert mmviz.kmeans(y, 2, loss).value == pytest.approx(least)


REAL = {
    "iris": lambda: datasets.load_iris().data,
    "wine": lambda: datasets.load_wine().data,
    "standardized wine": lambda: standardized(datasets.load_wine().data),
    "breast cancer": lambda: standardized(datasets.load_breast_cancer().data),
    "diabetes": lambda: datasets.load_diabetes().data,
    "penguins": penguins,
    "digits": lambda: datasets.load_digits().data,
}


@pytest.mark.parametrize("k", [3, 10, 20])
@pytest.mark.parametrize("name", REAL)
def test_defaults_match_ten_restarts_of_scikit_learn_on_real_data(name, k):
    y = REAL[name]()
    theirs = [cluster.KMeans(k, n_init=10, random_state=s).fit(y) for s in range(3)]
    assert mmviz.kmeans(y, k).value <= 1.002 * np.median([t.inertia_ for t in theirs])


def test_screened_starts_match_scikit_learn_on_the_pixels_of_a_photograph():
    y = datasets.load_sample_image("china.jpg").reshape(-1, 3)[::12].astype(float)
    theirs = cluster.KMeans(8, n_init=10, random_state=0).fit(y).inertia_
    assert mmviz.kmeans(y, 8).value <= 1.002 * theirs


@both_losses
@gaps_or_not
def test_screening_does_not_overlook_a_few_remote_rows(missing, loss):
    y = blobs(14_000, 3, 2, missing, spread=8)
    y[-2:] = 1e5
    labels = mmviz.kmeans(y, 3, loss).labels
    assert np.flatnonzero(labels == labels[-1]).tolist() == [13_998, 13_999]


def test_screening_separates_many_close_clusters_in_many_columns():
    y = blobs(18_000, 70, 40, spread=0.6)
    truth = y.reshape(-1, 40, 70).mean(axis=0)
    least = cluster.KMeans(40, init=truth, n_init=1).fit(y).inertia_
    assert mmviz.kmeans(y, 40).value <= 1.0005 * least


@both_losses
@pytest.mark.parametrize("scale", [1e-95, 1, 1e95])
def test_screening_copes_with_few_distinct_rows(loss, scale):
    y = scale * (np.arange(9000) % 4) ** 2.0
    assert mmviz.kmeans(y, 4, loss).value == 0
    merged = 2250 * (
        0.5 * scale**2 if loss == "l2" else scale
    )  # 0 and 1 share a centre
    assert mmviz.kmeans(y, 3, loss).value == pytest.approx(merged, rel=1e-9, abs=0)


def test_a_weighted_sample_estimates_the_loss_of_all_rows():
    y = np.random.default_rng(0).standard_t(2, size=(20_000, 2))
    sample = importance_sample(Points(y), 3, 2000, np.random.default_rng(0))
    estimate = mmviz.KMeans(sample, 3).objective(y[:3])
    assert len(sample) < 2200
    assert estimate == pytest.approx(distances(y, y[:3]).min(axis=1).sum(), rel=0.05)


def test_a_seed_fixes_the_result_and_restarts_improve_on_a_start():
    y = blobs(200, 2, 8)
    a, b, c = (mmviz.kmeans(y, 8, seed=seed, restarts=1).x for seed in [1, 1, 2])
    assert_array_equal(a, b)
    assert not np.allclose(a, c)
    alone = mmviz.kmeans(y, 8, start=y[:64:8])
    assert_array_equal(alone.iterates[0], y[:64:8])
    assert mmviz.kmeans(y, 8, start=y[:64:8], restarts=20).value < alone.value


@pytest.mark.parametrize("fit", [mmviz.kmeans, mmviz.power_kmeans])
def test_memory_does_not_grow_with_rows_times_centres(fit):
    y = blobs(20_000, 2, 5)
    mmviz.kmeans(y, 2, restarts=1)  # import what it needs
    tracemalloc.start()
    fit(y, 1000, start=y[:1000], max_iter=3, warn=False).predict(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1000 * 8 / 10


def test_a_generator_serves_as_the_seed():
    y = blobs(200, 2, 8)
    fit = mmviz.kmeans(y, 8, seed=np.random.default_rng(5))
    assert_array_equal(fit.iterates, mmviz.kmeans(y, 8, seed=5).iterates)


@pytest.mark.parametrize("start", [None, [0, 1, 2]])
@pytest.mark.parametrize("restarts", [1, 2, 7, 45])
@pytest.mark.parametrize("n", [100, 20_000])
def test_every_start_is_run(n, restarts, start, monkeypatch):
    sizes = []

    def solve(solver, problem, centres):
        sizes.append(len(problem.data))
        return mmviz.solve(problem, centres, max_iter=2, warn=False)

    monkeypatch.setattr(Solver, "solve", solve)
    mmviz.kmeans(blobs(n, 1, 3), 3, start=start, restarts=restarts, warn=False)
    on_sample = sum(size < n for size in sizes)
    assert (on_sample + (start is not None) if on_sample else len(sizes)) == restarts


# The result


@both_losses
@gaps_or_not
def test_predict_finds_the_nearest_centre_by_observed_cells(missing, loss):
    y, new = blobs(90, 3, 4, missing), blobs(300, 3, 9, missing=0.4, seed=1)
    fit = pickle.loads(pickle.dumps(mmviz.kmeans(y, 4, loss)))
    assert mmviz.KMeans(y, 4, loss).objective(fit.centres) == pytest.approx(fit.value)
    assert_array_equal(fit.predict(y), fit.labels)
    nearest = distances(new, fit.centres, loss).argmin(axis=1)
    assert_array_equal(fit.predict(new), nearest)
    assert_array_equal([fit.predict(row)[0] for row in new[:20]], nearest[:20])
    assert fit.predict([NAN] * 3).tolist() == [-1]


@pytest.mark.parametrize("method", [mmviz.kmeans, mmviz.power_kmeans])
def test_predict_matches_columns_by_name(method):
    table = pd.DataFrame(blobs(60, 3, 3), columns=list("abc"))
    fit = method(table, 3, restarts=1)
    assert_array_equal(fit.predict(table[list("cab")]), fit.labels)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        fit.predict(table[list("ac")])


def test_a_problem_describes_itself():
    problem = mmviz.KPOD(blobs(9, 2, 3), 3, "l1")
    assert repr(problem) == "KPOD(data=<9 x 2 array>, k=3, loss='l1')"


# Awkward input


def assert_centres_are_means(y, trace):
    labels = distances(y, trace.x).argmin(axis=1)
    means = [y[labels == k].mean(axis=0) for k in range(len(trace.x))]
    assert trace.status == "converged"
    assert_allclose(trace.x, means, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("n", [300, 6000])
@pytest.mark.parametrize("far", [1.2345e20, 1.2345e80])
def test_a_remote_row_does_not_end_a_run_early(n, far):
    y = np.vstack([blobs(n, 2, 5, spread=2), [far, far / 3]])
    start = y[:6] + 0.1
    assert_centres_are_means(y, mmviz.solve(mmviz.KMeans(y, 6), start))
    assert_centres_are_means(y, mmviz.kmeans(y, 6, start=start))
    assert_centres_are_means(y, mmviz.power_kmeans(y, 6, start=start))


@pytest.mark.parametrize("far", [1.2345e9, 1.2345e20, 1.2345e80])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        (mmviz.kmeans, {}),
        (mmviz.kmeans, {"loss": "l1"}),
        (mmviz.power_kmeans, {"restarts": 3}),
    ],
)
def test_a_remote_row_takes_one_centre_and_spoils_no_other(method, options, far):
    y = blobs(100, 2, 4, spread=6)
    fit = method(np.vstack([y, [far, far / 3]]), 5, **options)
    assert fit.value == pytest.approx(method(y, 4, **options).value, rel=1e-9)
    assert np.all(np.diff(fit.values) <= 1e-12 * fit.values[1:])


def test_a_remote_row_leaves_no_trace_in_a_cluster_that_it_has_left():
    y = np.vstack([blobs(20_000, 2, 1), [[1e20, 0], [2e20, 0]]])
    problem = FastKMeans(y, 2)
    problem.surrogate(np.array([[0, 0], [3e20, 0]]))
    g = problem.surrogate(np.array([[0, 0], [1.5e20, 0]]))
    assert_allclose(g.optimize(), [y[:-2].mean(axis=0), [1.5e20, 0]], atol=1e-9)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.ma.masked_invalid,
        pd.DataFrame,
        lambda y: pd.DataFrame(y).astype("Int64"),
        lambda y: pd.DataFrame(y).astype("Int64").to_numpy(object).tolist(),
    ],
)
def test_any_container_can_mark_a_missing_cell(convert):
    y = np.round(10 * blobs(40, 3, 3, missing=0.2))
    y.flags.writeable = False
    assert_array_equal(mmviz.kmeans(convert(y), 3).x, mmviz.kmeans(y, 3).x)


@both_losses
@gaps_or_not
@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e8)])
def test_the_fit_moves_with_the_data(scale, shift, missing, loss):
    y = blobs(80, 3, 4, missing)
    plain, moved = mmviz.kmeans(y, 4, loss), mmviz.kmeans(scale * y + shift, 4, loss)
    assert_array_equal(moved.labels, plain.labels)
    assert_allclose((moved.x - shift) / scale, plain.x, atol=1e-6)
    assert moved.value / scale ** POWER[loss] == pytest.approx(plain.value)


def test_tight_clusters_far_apart_keep_their_digits():
    trace = mmviz.kmeans([0, 1, 3, 4, 1e12, 1e12 + 1], 3)
    assert sorted(trace.x[:, 0]) == [0.5, 3.5, 1e12 + 0.5]
    assert trace.value == 1.5


@both_losses
@gaps_or_not
def test_centres_started_far_away_end_with_rows(missing, loss):
    start = [[0, 0], [1e6, 1e6], [1e6, 1e6]]
    trace = mmviz.kmeans(blobs(60, 2, 3, missing), 3, loss, start=start)
    assert np.abs(trace.x).max() < 20
    assert set(trace.labels) == {0, 1, 2}


@both_losses
def test_small_tables_full_of_ties_and_gaps_always_settle(loss):
    rng = np.random.default_rng(0)
    for _ in range(150):
        y = rng.choice([0, 0.1, 0.2, 0.7, NAN], size=(rng.integers(3, 12), 2))
        y[0] = 0.1
        distinct = np.unique(np.nan_to_num(y[~np.isnan(y).all(axis=1)], nan=9), axis=0)
        k = rng.integers(len(distinct)) + 1
        trace = mmviz.kmeans(y, k, loss, start=rng.choice([0, 0.1, 5], size=(k, 2)))
        assert trace.status == "converged"
        assert trace.value == pytest.approx(
            distances(y, trace.x, loss).min(axis=1).sum()
        )
        assert trace.value < 1e-15 or set(trace.labels) - {-1} == set(range(k))


def test_a_wholly_missing_row_is_flagged_and_changes_nothing():
    y = blobs(30, 2, 3, missing=0.2)
    plain, padded = mmviz.kmeans(y, 3), mmviz.kmeans(np.insert(y, 4, NAN, axis=0), 3)
    assert_array_equal(padded.x, plain.x)
    assert_array_equal(padded.labels, np.insert(plain.labels, 4, -1))


@both_losses
def test_a_column_that_a_cluster_never_observes_keeps_its_value(loss):
    y = [[0, 1], [1, 1], [9, NAN], [10, NAN]]
    trace = mmviz.kmeans(y, 2, loss, start=[[0, 0], [9, 7]])
    assert_allclose(trace.x, [[0.5, 1], [9.5, 7]])


@pytest.mark.parametrize(
    ("y", "k", "options", "message"),
    [
        ([0, 0, 0, 1, 1], 3, {}, "only 2 distinct points"),
        ([0.0, -0.0], 2, {}, "only 1 distinct point"),
        (
            pd.DataFrame({"a": [0, 1], "b": NAN}),
            1,
            {},
            "no observed value in column 'b'",
        ),
        ([0, 2e200], 2, {}, "spread of data is of size 1e.200"),
        ([0, 2e-200], 2, {}, "spread of data is of size 1e.200"),
        (range(200_000), 100_000, {}, "exceeds the limit"),
        (pd.DataFrame({"a": [0, 1], "b": ["u", "v"]}), 2, {}, "get_dummies"),
        ([0, 1], 2, {"loss": "l3"}, "loss must be one of"),
        ([0, 1], 2, {"start": [0, 1, 2]}, r"shape \(2, 1\)"),
        ([0, 1], 2, {"start": [0, 1e200]}, "start is so far"),
    ],
)
def test_refusals_name_the_cause(y, k, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mmviz.kmeans(y, k, **options)


def test_homework_completes_a_table_of_rank_one():
    table = np.outer(np.arange(1, 10), np.arange(1, 10))
    hidden = np.random.default_rng(0).random(table.shape) < 0.4

    def objective(x):
        return np.sum((table - x)[~hidden] ** 2)

    def update(x):
        u, s, vt = np.linalg.svd(np.where(hidden, x, table))
        return s[0] * np.outer(u[:, 0], vt[0])

    def surrogate(x, anchor):
        return np.sum((np.where(hidden, anchor, table) - x) ** 2)

    trace = mmviz.solve(mmviz.custom(objective, surrogate, update), np.zeros((9, 9)))
    assert_allclose(trace.x, table, atol=1e-3)
    assert trace.rate > hidden.mean()
