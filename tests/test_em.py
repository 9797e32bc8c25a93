"""EM's bound, gene counting and the Poisson mixture, against independent answers."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import mmviz

NOTICES, DAYS = np.arange(10), np.array([162, 267, 271, 185, 111, 61, 27, 8, 3, 1])
DEATHS = mmviz.PoissonMixture(NOTICES, 2, DAYS)


def log_likelihood(values, weights, means):
    log_joint = stats.poisson.logpmf(np.reshape(values, (-1, 1)), means)
    return special.logsumexp(log_joint, b=weights, axis=1).sum()


def test_linkage_matches_dempster_laird_and_rubin():
    published = [0.608247423, 0.624321050, 0.626488879, 0.626777322]
    np.testing.assert_allclose(
        mmviz.first(mmviz.Linkage(), 0.5, 5)[1:], published, atol=1e-9
    )
    trace = mmviz.solve(mmviz.Linkage(), 0.5)
    assert trace.x == pytest.approx((15 + np.sqrt(53809)) / 394, abs=1e-8)
    assert trace.rate == pytest.approx(0.13278, abs=1e-5)


@pytest.mark.parametrize("prior", [(1, 1), (3, 40)])
def test_the_gap_under_the_likelihood_is_a_kl_divergence(prior):
    problem, z = mmviz.Linkage(prior=prior), np.arange(126)
    for anchor, x in np.random.default_rng(0).uniform(0.05, 0.95, (20, 2)):
        p, q = (stats.binom.pmf(z, 125, t / (2 + t)) for t in (anchor, x))
        g = problem.surrogate(anchor)
        assert g(anchor) == problem.objective(anchor)
        assert problem.objective(x) - g(x) == pytest.approx(stats.entropy(p, q))


def test_the_posterior_mode_agrees_with_direct_maximization():
    rng = np.random.default_rng(0)
    for _ in range(10):
        y, prior = rng.integers(1, 99, 4), rng.uniform(1, 30, 2)

        def loss(x, y=y, prior=prior):
            p = np.array([2 + x, 1 - x, 1 - x, x]) / 4
            return -stats.multinomial.logpmf(y, y.sum(), p) - stats.beta.logpdf(
                x, *prior
            )

        mode = optimize.minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-8}).x
        assert mmviz.solve(mmviz.Linkage(y, prior), 0.5).x == pytest.approx(
            mode, abs=1e-6
        )


def test_gene_counting_matches_its_reference():
    trace = mmviz.solve(mmviz.ABO(), (0.3, 0.2, 0.5))
    expected = [
        [0.23217186, 0.05502239, 0.71280575],
        [0.21359094, 0.05014533, 0.73626373],
    ]
    np.testing.assert_allclose(trace.iterates[[1, -1]], expected, atol=1e-8)
    assert trace.value == pytest.approx(-511.5714697, abs=1e-7)


def test_gene_counting_recovers_frequencies_from_their_expected_counts():
    for a, b, o in np.random.default_rng(0).dirichlet([3, 3, 3], 10):
        groups = [a * a + 2 * a * o, b * b + 2 * b * o, 2 * a * b, o * o]
        trace = mmviz.solve(mmviz.ABO(groups), [1, 1, 1])
        np.testing.assert_allclose(trace.x, [a, b, o], atol=1e-6)


@pytest.mark.parametrize(
    ("problem", "start", "answer"),
    [
        (mmviz.Linkage([5, 0, 0, 2]), 0.5, 1),
        (mmviz.Linkage([0, 3, 1, 0]), 0.5, 0),
        (mmviz.ABO([0, 0, 0, 9]), [1, 1, 1], [0, 0, 1]),
        (mmviz.ABO([3, 0, 0, 1]), [1, 1, 1], [0.5, 0, 0.5]),
    ],
)
def test_empty_classes_put_the_answer_on_the_boundary(problem, start, answer):
    np.testing.assert_allclose(mmviz.solve(problem, start).x, answer, atol=1e-6)


def test_sublinear_progress_is_not_called_converged():
    with pytest.warns(mmviz.ConvergenceWarning, match="max_iter"):
        trace = mmviz.solve(mmviz.ABO([9, 0, 0, 0]), [0.5, 0, 0.5], max_iter=998)
    assert trace.x[2] == pytest.approx(1 / 1000)


def test_a_poisson_step_is_the_textbook_step():
    rng = np.random.default_rng(0)
    for k in range(1, 5):
        y = rng.poisson(rng.uniform(1, 9, 60))
        weights, means = rng.dirichlet([5] * k), rng.uniform(1, 9, k)
        g = mmviz.PoissonMixture(y, k).surrogate(np.append(weights[:-1], means))
        w = weights * stats.poisson.pmf(y[:, None], means)
        w /= w.sum(axis=1, keepdims=True)
        assert g.value == pytest.approx(log_likelihood(y, weights, means))
        expected = np.append(w.mean(axis=0)[:-1], y @ w / w.sum(axis=0))
        np.testing.assert_allclose(g.optimize(), expected)


@pytest.mark.parametrize("seed", range(5))
def test_defaults_find_hasselblads_estimate(seed):
    fit = mmviz.poisson_mixture(NOTICES, 2, DAYS, seed=seed)
    order = np.argsort(fit.means)
    found = [fit.weights[order[0]], *fit.means[order]]
    np.testing.assert_allclose(
        found, [0.359885397, 1.256095101, 2.663404357], atol=1e-5
    )
    assert fit.value == pytest.approx(-1989.945860, abs=1e-6)


def test_equal_means_are_a_bad_fixed_point_that_restarts_escape():
    stuck = mmviz.poisson_mixture(NOTICES, 2, DAYS, start=(0.5, 2, 2))
    assert stuck.values[1:] == pytest.approx(-2001.397847, abs=1e-6)
    freed = mmviz.poisson_mixture(NOTICES, 2, DAYS, start=(0.5, 2, 2), restarts=3)
    assert freed.value == pytest.approx(-1989.945860, abs=1e-6)


def test_a_small_gain_is_not_taken_for_convergence():
    trace = mmviz.solve(DEATHS, (0.3, 1, 2.5))
    early = np.argmax(np.diff(trace.values) < 1e-3) + 1
    assert early == 11
    assert trace.iterates[early, 0] == pytest.approx(0.286, abs=1e-3)
    assert trace.x[0] == pytest.approx(0.359885397, abs=1e-6)


@pytest.mark.parametrize(
    ("weights", "means"),
    [
        ([0.3, 0.7], [0, 3]),
        ([0.5, 0.3, 0.2], [1, 6, 15]),
        ([0.9, 0.09, 0.01], [2, 9, 1e6]),
        ([0.5, 0.5], [1e9, 1.0002e9]),
        ([0.25] * 4, [3] * 4),
    ],
)
def test_a_poisson_fit_is_as_good_as_em_from_the_truth(weights, means):
    rng = np.random.default_rng(0)
    y = rng.poisson(rng.choice(means, 600, p=weights))
    fit = mmviz.poisson_mixture(y, len(means))
    oracle = mmviz.poisson_mixture(y, len(means), start=weights[:-1] + means)
    assert fit.value >= oracle.value - 1e-6 * abs(oracle.value)
    assert fit.value == pytest.approx(log_likelihood(y, fit.weights, fit.means))


def best_of_all_cuts(y, k):
    """Run a textbook EM from every division of the sorted values into k intervals."""
    y = np.sort(y)
    cuts = list(itertools.combinations(range(1, len(y)), k - 1))
    w = np.eye(k)[(np.arange(len(y))[:, None] >= np.array(cuts)[:, None]).sum(axis=2)]
    for _ in range(10):
        N = w.sum(axis=1, keepdims=True)
        means = (y @ w)[:, None] / N
        log_joint = np.log(N / len(y)) + special.xlogy(y[:, None], means) - means
        w = special.softmax(log_joint, axis=2) + 1e-300
    each = special.logsumexp(log_joint, axis=2) - special.gammaln(y + 1)
    return each.sum(axis=1).max()


@pytest.mark.parametrize(("k", "size"), [(2, 100), (2, 650), (3, 25)])
def test_skewed_counts_reach_the_best_of_their_many_maxima(k, size):
    for seed in range(1 if size > 500 else 8):
        y = np.round(np.random.default_rng(seed).lognormal(7, 1.2, size))
        assert mmviz.poisson_mixture(y, k).value >= best_of_all_cuts(y, k) - 1e-4


@pytest.mark.parametrize(
    ("counts", "weights", "means"),
    [
        ([23, 14, 11, 0, 1, 3, 0, 1, 3], [0.1, 0.75, 0.15], [0.01, 0.9, 6]),
        (
            [1777, 906, 310, 72, 27, 3, 1, 0, 0, 0, 1, *[0] * 7, 1],
            [0.97, 0.03],
            [0.5, 3],
        ),
    ],
)
def test_a_small_component_that_overlaps_the_rest_is_found(counts, weights, means):
    y, k = np.repeat(np.arange(len(counts)), counts), len(means)
    direct = optimize.minimize(
        lambda z: -log_likelihood(y, special.softmax(z[:k]), np.exp(z[k:])),
        np.log(weights + means),
    )
    for seed in range(3):
        assert mmviz.poisson_mixture(y, k, seed=seed).value >= -direct.fun - 1e-4


def test_a_poisson_fit_predicts_and_scores_itself():
    fit = pickle.loads(pickle.dumps(mmviz.poisson_mixture(NOTICES, 2, DAYS)))
    assert DEATHS.objective(fit.x) == pytest.approx(fit.value, rel=1e-12)
    assert fit.aic == pytest.approx(2 * 1989.945860 + 2 * 3)
    assert fit.bic == pytest.approx(2 * 1989.945860 + 3 * np.log(1096))
    new = np.array([40, 0, 3, 0])
    joint = fit.weights * stats.poisson.pmf(new[:, None], fit.means)
    np.testing.assert_allclose(fit.predict_proba(new), joint / joint.sum(1)[:, None])
    np.testing.assert_array_equal(fit.predict(new), joint.argmax(axis=1))
    with pytest.raises(ValueError, match="data must be whole numbers"):
        fit.predict([1.5])


def test_every_form_of_the_counts_gives_one_fit():
    raw = np.repeat(NOTICES, DAYS)
    raw.flags.writeable = False
    clean = mmviz.poisson_mixture(NOTICES, 2, DAYS)
    for values, counts in [
        (raw, None),
        (raw[::-1].tolist(), None),
        (pd.DataFrame({"notices": raw}), None),
        (NOTICES.astype(np.float32), pd.Series(DAYS)),
        ([*NOTICES, 3, 50], [*(DAYS - 5 * (NOTICES == 3)), 5, 0]),
    ]:
        np.testing.assert_array_equal(
            mmviz.poisson_mixture(values, 2, counts).x, clean.x
        )


def test_one_component_is_the_mean():
    assert mmviz.poisson_mixture([1, 2, 6], 1).means == pytest.approx([3])
    assert mmviz.poisson_mixture([0, 0], 1).value == pytest.approx(0)


def test_a_component_far_from_all_the_data_is_reported():
    with pytest.warns(mmviz.ConvergenceWarning, match="component 1 has lost"):
        fit = mmviz.poisson_mixture([0, 1, 5, 6], 2, start=[0.5, 1, 1e6])
    assert fit.status == "degenerate"
    assert np.isfinite(fit.x).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: mmviz.Linkage([1, 2, 3]), "counts has 3 values"),
        (lambda: mmviz.Linkage([1, 2, -3, 4]), "counts .*negative.* row 2"),
        (lambda: mmviz.Linkage(prior=(0.5, 1)), "prior"),
        (lambda: mmviz.solve(mmviz.Linkage(), 1.5), "start"),
        (lambda: mmviz.solve(mmviz.Linkage(), 0), "start"),
        (lambda: mmviz.solve(mmviz.Linkage(), [0.2, 0.3]), "start must be one number"),
        (lambda: mmviz.ABO([0, 0, 0, 0]), "counts is all zero"),
        (lambda: mmviz.solve(mmviz.ABO(), [0.5, 0.5]), "start has 2 values"),
        (lambda: mmviz.poisson_mixture([1, 2.5], 1), "whole numbers.* row 1"),
        (lambda: mmviz.poisson_mixture([1, -2], 1), "whole numbers.* row 1"),
        (lambda: mmviz.poisson_mixture([1, 1e11], 1), "whole numbers.* row 1"),
        (lambda: mmviz.poisson_mixture(range(500), 101), "k must be"),
        (lambda: mmviz.poisson_mixture(pd.Series([1, None]), 1), "missing.*dropna"),
        (
            lambda: mmviz.PoissonMixture(
                pd.Series(NOTICES), 2, pd.Series(DAYS).sort_values()
            ),
            "different pandas indexes",
        ),
        (lambda: mmviz.poisson_mixture([1, 1, 2], 3), "only 2 distinct"),
        (lambda: mmviz.poisson_mixture([1, 2], 2, start=[1.5, 1, 2]), "start"),
    ],
)
def test_bad_input_is_refused_by_name(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


def test_homework_on_the_unrecorded_zeros():
    seen, total = DAYS[1:].sum(), NOTICES @ DAYS

    def f(x):
        return total * np.log(x) - seen * np.log(np.expm1(x))

    def days(x):
        return seen / (1 - np.exp(-x))

    def g(x, a):
        return f(a) + total * np.log(x / a) - days(a) * (x - a)

    problem = mmviz.custom(f, g, lambda a: total / days(a), maximize=True)
    assert mmviz.check(problem, (0.1, 9)).ok
    x = mmviz.solve(problem, 1).x
    root = optimize.brentq(lambda x: x / (1 - np.exp(-x)) - total / seen, 1, 9)
    assert x == pytest.approx(root)
    assert 100 < days(x) - seen < 120  # far short of 162: one Poisson is too narrow
