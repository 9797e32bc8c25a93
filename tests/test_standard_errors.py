"""Standard errors are right, or refused with the cause."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import log_expit

import mmviz
from mmviz import standard_errors

DEATHS = mmviz.PoissonMixture(range(10), 2, [162, 267, 271, 185, 111, 61, 27, 8, 3, 1])
COUNTS = np.array([[30.0, 12, 8], [5, 40, 55]])


def fitted(problem, start):
    return mmviz.solve(problem, start, accelerate="squarem").x


def binomial_errors(counts):
    n = counts.sum(axis=-1, keepdims=True)
    return np.sqrt(counts / n * (1 - counts / n) / n)


def multinomial(counts, **options):
    return mmviz.custom(
        lambda p: np.sum(counts * np.log(p)), update=abs, maximize=True, **options
    )


def test_the_published_values():
    linkage, alleles = mmviz.Linkage(), mmviz.ABO()
    assert standard_errors(linkage, fitted(linkage, 0.5)) == pytest.approx(0.05146735)
    errors = standard_errors(DEATHS, fitted(DEATHS, [0.3, 1, 2.5]))
    assert_allclose(errors, [0.194684, 0.350030, 0.250478], rtol=1e-4)
    errors = standard_errors(alleles, fitted(alleles, [1, 1, 1]))
    assert errors[2] == pytest.approx(
        0.01446, abs=5e-6
    )  # 0.0270 without the constraint


@pytest.mark.parametrize("seed", range(5))
def test_correlated_coefficients_in_unlike_units_agree_with_statsmodels(seed):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(400, 1)) + 0.02 * rng.normal(size=(400, 4))
    y = Z[:, 0] + rng.logistic(size=400) > 0
    X = sm.add_constant(Z + [0, 0, 100, 0])
    fit, units = sm.Logit(y, X).fit(disp=0), 10.0 ** rng.integers(-8, 9, 5)

    def likelihood(beta):
        return log_expit((2 * y - 1) * (X @ (beta / units))).sum()

    assert_allclose(
        standard_errors(likelihood, fit.params * units), fit.bse * units, 1e-4
    )


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (0, 1e-9), (1e8, 1), (5, 1e9)])
def test_a_normal_sample_at_any_place_and_scale(centre, spread):
    y = centre + spread * np.array([-2, -1, -1, 0, 0, 1, 1, 2.0])
    x = {"mu": centre, "sigma": y.std()}
    errors = standard_errors(
        lambda x: stats.norm.logpdf(y, x["mu"], x["sigma"]).sum(), x
    )
    assert errors == pytest.approx(
        {"mu": y.std() / 8**0.5, "sigma": y.std() / 4}, 1e-3, 0
    )


@pytest.mark.parametrize(
    "counts", [COUNTS[0], COUNTS, np.array([[90.0, 10], [10, 90]]), COUNTS[1] ** 4]
)
def test_sums_of_one_come_from_contains_or_from_constraints(counts):
    p = counts / counts.sum(axis=-1, keepdims=True)
    declared = multinomial(counts, contains=lambda p: np.isclose(p.sum(-1), 1))
    assert_allclose(standard_errors(declared, p), binomial_errors(counts), 1e-4)
    errors = standard_errors(
        multinomial(counts), p, constraints=lambda p: p.sum(-1) - 1
    )
    assert_allclose(errors, binomial_errors(counts), 1e-4)
    with pytest.raises(ValueError, match=r"not a maximum.*lambda x: \[.*x.sum.* - 1"):
        standard_errors(multinomial(counts), p)


def test_a_sum_that_is_one_by_chance_is_no_constraint():
    errors = standard_errors(
        lambda x: -np.sum((x - [0.25, 0.75]) ** 2) / 2, [0.25, 0.75]
    )
    assert_allclose(errors, 1, 1e-5)


def test_a_constraint_that_does_not_tilt_the_likelihood_is_still_used():
    counts, n = COUNTS[0], COUNTS[0].sum()
    problem = mmviz.custom(
        lambda p: counts @ np.log(p) - n * p.sum(),
        update=abs,
        maximize=True,
        contains=lambda p: np.isclose(p.sum(), 1),
    )
    assert_allclose(standard_errors(problem, counts / n), binomial_errors(counts), 1e-4)


def test_a_covariance_matrix():
    y = np.random.default_rng(0).normal(size=(50, 3)) @ [
        [2, 1, 0],
        [0, 1, 1],
        [0, 0, 9],
    ]
    x = {"mu": y.mean(axis=0), "Sigma": np.cov(y.T, bias=True)}

    def likelihood(x):
        r, Sigma = y - x["mu"], x["Sigma"]
        return (
            -25 * np.linalg.slogdet(Sigma)[1] - np.sum(r @ np.linalg.inv(Sigma) * r) / 2
        )

    def library(x):
        return stats.multivariate_normal(x["mu"], x["Sigma"]).logpdf(y).sum()

    variances = x["Sigma"].diagonal()
    exact = np.sqrt((x["Sigma"] ** 2 + np.outer(variances, variances)) / 50)
    for f in likelihood, library:
        with pytest.raises(ValueError, match=r"x\['Sigma'\] - x\['Sigma'\].mT\]"):
            standard_errors(f, x)
        errors = standard_errors(
            f, x, constraints=lambda x: [x["Sigma"] - x["Sigma"].mT]
        )
        assert_allclose(errors["Sigma"], exact, 1e-4)
        assert_allclose(errors["mu"], np.sqrt(variances / 50), 1e-4)


def test_a_curved_constraint_adds_its_own_curvature():
    """A von Mises mean direction: f is linear, so all the curvature is the circle's."""
    total, mean = np.array([30.0, 40.0]), np.array([0.6, 0.8])
    errors = standard_errors(lambda u: total @ u, mean, constraints=lambda u: u @ u - 1)
    assert_allclose(errors, mean[::-1] / 50**0.5, 1e-4)


def test_a_complex_parameter():
    def likelihood(z):
        return -((z.real - 1) ** 2) / 2 - (z.imag - 2) ** 2 / 18

    assert standard_errors(likelihood, 1 + 2j) == pytest.approx(1 + 3j)


def weighted(p):
    return np.isclose(p @ [1, 1, 2, 2], 1)


@pytest.mark.parametrize(
    ("problem", "x", "message"),
    [
        (mmviz.Linkage(), 0.6, "not a maximum.*converges"),
        (DEATHS, [0.5, 2.156934307, 2.156934307], "upward|flat"),
        (np.cos, np.pi, "curves upward"),
        (lambda x: x[0] * x[1] - (x @ x) / 4, [0, 0], "curves upward"),
        (lambda x: -((x[0] + x[1] - 3) ** 2), [1, 2], "flat"),
        (lambda x: -((x[0] * x[1] - 2) ** 2), [1, 2], "flat"),
        (lambda x: -((x[0] - 1) ** 2), [1, 2], "flat"),
        (lambda x: -(x**4), 0, "flat"),
        (lambda x: -abs(x - 1) - (x - 1) ** 2, 1, "kink"),
        (lambda x: COUNTS[0] @ np.log(x / x.sum()), COUNTS[0], "flat"),
        (mmviz.Linkage([10, 0, 0, 5]), 1, "edge of the domain"),
        (
            multinomial(np.ones(4), contains=weighted),
            [2 / 8, 2 / 8, 1 / 8, 1 / 8],
            "edge",
        ),
        (mmviz.Cosine(), np.pi, "this problem minimizes"),
        (np.log, -1, "log-likelihood is nan"),
        (np.sum, np.ones(301), "between 1 and 300"),
    ],
)
def test_what_has_no_standard_errors_is_refused(problem, x, message):
    with pytest.raises(ValueError, match=message):
        standard_errors(problem, x)


def test_constraints_must_hold_and_leave_something_free():
    with pytest.raises(ValueError, match="must be zero at x"):
        standard_errors(np.sum, [0.5, 0.5], constraints=np.sum)
    with pytest.raises(ValueError, match="no parameter free"):
        standard_errors(np.sum, [0.5, 0.5], constraints=lambda x: x - 0.5)
