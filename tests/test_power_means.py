"""Power means, and the clustering objective that is made of them."""

import math
from decimal import Decimal, localcontext
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import mmviz
from mmviz import PowerClustering, collapse_threshold, power_mean, tangent
from mmviz.fit.clustering.fast_power import FastPowerClustering

INF = math.inf
LINE = [0, 1, 4, 9, 10]
ORDERS = [
    -INF,
    -1e300,
    -200,
    -10,
    -1,
    -0.1,
    -0.09,
    -1e-9,
    0,
    1e-17,
    0.3,
    1,
    2,
    300,
    INF,
]
CONCAVE = [s for s in ORDERS if s <= 1]
THREE = np.array(
    [
        NormalDist(centre).inv_cdf((j + 0.5) / size)
        for centre, size in [(0, 40), (10, 40), (3, 20)]
        for j in range(size)
    ]
)


def exact_mean(x, s):
    with localcontext(prec=60, Emax=10**9, Emin=-(10**9)):
        s = Decimal(s)
        return (sum(Decimal(float(v)) ** s for v in x) / len(x)) ** (1 / s)


def exact_step(y, centres, s):
    """The textbook update on a line, in 60 digits and with no underflow."""
    x = np.subtract.outer(y, centres) ** 2
    with localcontext(prec=60):
        w = np.array(
            [
                [(Decimal(float(v)) / exact_mean(r, s)) ** Decimal(s - 1) for v in r]
                for r in x
            ]
        )
        return (np.array([Decimal(float(v)) for v in y]) @ w / w.sum(axis=0)).astype(
            float
        )


def step(data, centres, s):
    problem = PowerClustering(data, len(centres), s)
    return problem.surrogate(problem.as_start(centres)).optimize().squeeze()


def gradient(x, s):
    return tangent(np.array(x, float)[:, None], s)[1][:, 0]


@pytest.mark.parametrize(
    ("s", "expected"),
    [
        (-INF, 1),
        (-200, 1.0055081760),
        (-10, 1.1161230676),
        (-1, 2.2040816327),
        *((s, 3.3019272489) for s in (-1e-15, 0, 5e-324, 1e-17, 1e-15)),
        (0.3, 3.7190970591),
        (1, 14 / 3),
        (1e308, 9),
        (INF, 9),
    ],
)
def test_reference_means(s, expected):
    assert power_mean([1, 4, 9], s) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    "s", [-5000, -114, -3, -1e-3, -1e-12, 1e-12, 1e-3, 0.5, 7, 900]
)
def test_means_agree_with_sixty_digit_arithmetic(s):
    rng = np.random.default_rng(1)
    for spread in (1e-3, 1, 30, 300):
        x = 10 ** rng.uniform(-spread, spread, 6)
        assert_allclose(power_mean(x, s), float(exact_mean(x, s)), rtol=1e-12)


def test_a_table_gives_a_mean_along_either_axis():
    x = np.random.default_rng(2).uniform(0.1, 9, (4, 7))
    assert_allclose(power_mean(x, -2.5), stats.pmean(x, -2.5, axis=1))
    assert_allclose(power_mean(pd.DataFrame(x), 0, axis=0), stats.gmean(x))
    assert isinstance(power_mean(pd.Series(x[0], dtype="float32"), 2), float)
    assert power_mean(3, -7) == 3


def test_means_rise_with_the_order_and_scale_with_the_numbers():
    x = np.random.default_rng(3).lognormal(size=(50, 5))
    means = np.array([power_mean(x, s) for s in ORDERS])
    assert np.all(np.diff(means, axis=0) >= -1e-14 * means[1:])
    for scale in (1e-8, 1e8, 1e300):
        assert_allclose(
            [power_mean(scale * x, s) for s in ORDERS], scale * means, 1e-12
        )


@pytest.mark.parametrize("s", ORDERS)
def test_zeros_give_the_limit(s):
    assert power_mean([0, 0], s) == 0
    assert_allclose(power_mean([0, 4], s), 4 * 0.5 ** (1 / s) if s > 0 else 0)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([1, -2], 1), ValueError, "x .*negative.* 1"),
        (([1, np.nan], 1), ValueError, "x has a missing value"),
        (([1, INF], -1), ValueError, "x has an infinite value"),
        (([], 1), ValueError, "x is empty"),
        ((["a"], 1), TypeError, "x must hold numbers"),
        (([1, 2], np.nan), ValueError, "s must be a number"),
        (([1, 2], "1"), TypeError, "s must be a number"),
        (([1, 2], 1, 1), ValueError, "axis must be"),
    ],
)
def test_bad_means_are_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        power_mean(*arguments)


def test_reference_weights():
    assert_allclose(
        gradient([1, 4, 9], -1), [1.61932528, 0.10120783, 0.01999167], atol=1e-8
    )


@pytest.mark.parametrize("s", CONCAVE)
def test_the_weights_are_the_gradient_and_the_tangent_needs_no_constant(s):
    x = np.array([1.0, 1.02, 4, 9])
    slopes = (
        power_mean(x + 1e-6 * np.eye(4), s) - power_mean(x - 1e-6 * np.eye(4), s)
    ) / 2e-6
    assert_allclose(gradient(x, s), slopes, atol=1e-7)
    assert_allclose(gradient(x, s) @ x, power_mean(x, s), rtol=1e-13)


@pytest.mark.parametrize("s", [-INF, -100, -1, -0.2, -0.05])
@pytest.mark.parametrize("m", [1, 2, 4])
def test_centres_on_a_point_get_the_limiting_weight(s, m):
    limit = 4 ** (-1 / s) * m ** (1 / s - 1)
    expected = [limit] * m + [0] * (4 - m)
    assert_allclose(gradient([0] * m + [3] * (4 - m), s), expected, atol=1e-200)


@pytest.mark.parametrize(
    ("s", "value", "centres"),
    [
        (-1, 38.05768223, [1.33258551, 9.13809642]),
        (-3, 27.56653721, [1.58273976, 9.40458658]),
        (-10, 23.57888727, [1.66640943, 9.49963259]),
        (-INF, 22, [5 / 3, 9.5]),
        (1, 114.5, [4.8, 4.8]),
    ],
)
def test_reference_steps(s, value, centres):
    assert PowerClustering(LINE, 2, s).objective([2, 7]) == pytest.approx(
        value, abs=1e-8
    )
    assert_allclose(step(LINE, [2, 7], s), centres, atol=1e-8)


@pytest.mark.parametrize("s", [-1000, -114, -16, -0.5, -1e-3, 1e-15, 0.7])
@pytest.mark.parametrize("centres", [[2, 7, 1000], [-30, 4.4, 4.7], [0.2, 5, 1e6]])
def test_steps_agree_with_sixty_digit_arithmetic(s, centres):
    assert_allclose(step(LINE, centres, s), exact_step(LINE, centres, s), atol=1e-9)


def test_a_centre_whose_weights_all_underflow_still_moves():
    assert_allclose(step(LINE, [2, 7, 1000], -100), [5 / 3, 9.5, 10], atol=1e-6)


def test_what_stays_where_it_is():
    assert step(LINE, [2, 7, 1000], -INF)[2] == 1000  # an empty cluster
    for s in (-1e-9, 0, 0.3):
        captured, free = step(LINE, [1, 7], s)
        assert (captured, free != 7) == (1, True)
    twins = step(LINE, [3, 3, 8], -2)
    assert twins[0] == twins[1] != 3


def test_a_captured_centre_makes_the_surrogate_infinite_only_if_it_moves():
    problem = PowerClustering(LINE, 2, 0.3)
    g = problem.surrogate(problem.as_start([1, 7]))
    assert g(problem.as_start([1.1, 7])) == INF
    assert problem.objective([1, 8]) <= g(problem.as_start([1, 8])) < INF


@pytest.mark.parametrize("s", CONCAVE)
def test_a_run_from_data_points_descends(s):
    trace = mmviz.solve(PowerClustering(LINE, 3, s), [0, 1, 6], warn=False, max_iter=50)
    assert trace.status in ("converged", "max_iter")
    assert trace.value < trace.values[0]


@pytest.mark.parametrize("s", ORDERS)
@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e8)])
def test_objective_and_step_follow_the_data(s, scale, shift):
    y, centres = np.array(LINE), np.array([2, 7.5])
    moved = PowerClustering(scale * y + shift, 2, s)
    expected = power_mean(np.subtract.outer(y, centres) ** 2, s).sum()
    assert_allclose(
        moved.objective(scale * centres + shift), scale**2 * expected, 1e-12
    )
    if s <= 1:
        new = step(scale * y + shift, scale * centres + shift, s)
        assert_allclose((new - shift) / scale, step(y, centres, s), atol=1e-7)


@pytest.mark.parametrize("s", [-7.5, 0.4])
def test_many_blocks_of_rows_give_the_plain_formulas(s):
    rng = np.random.default_rng(4)
    y, centres, other = (rng.normal(size=(n, 3)) for n in (6000, 20, 20))
    x, x_other = (((y[:, None] - c) ** 2).sum(axis=2) for c in (centres, other))
    m = stats.pmean(x, s, axis=1)
    w = (x / m[:, None]) ** (s - 1) / 20
    g = PowerClustering(y, 20, s).surrogate(centres)
    assert_allclose([g.value, g(other)], [m.sum(), np.sum(w * x_other)], 1e-9)
    assert_allclose(g.optimize(), w.T @ y / w.sum(axis=0)[:, None], atol=1e-9)


@pytest.mark.parametrize("s", [*CONCAVE, -1e12, -1e16])
@pytest.mark.parametrize("shift", [0, 0.1], ids=["on rows", "off rows"])
def test_the_fast_step_is_the_plain_step(s, shift):
    y = np.random.default_rng(4).normal(size=(9000, 3))
    centres = np.vstack([y[:19] + shift, [1e3, 0, 0]])
    plain, fast = (kind(y, 20, s) for kind in (PowerClustering, FastPowerClustering))
    a, b = plain.surrogate(centres), fast.surrogate(centres)
    assert_allclose([b.value, fast.objective(centres)], a.value, rtol=1e-11)
    assert_allclose(b.totals, a.totals, rtol=1e-9, atol=1e-150)
    assert_allclose(b.optimize(), a.optimize(), atol=1e-9)


def test_above_order_one_there_is_an_objective_but_no_surrogate():
    problem = PowerClustering(LINE, 2, INF)
    assert problem.objective([2, 7]) == 49 + 36 + 9 + 49 + 64
    with pytest.raises(ValueError, match="only for s <= 1"):
        mmviz.solve(problem, [2, 7])


@pytest.mark.parametrize(
    ("s", "value", "minima"),
    [
        (-INF, 87.177394, 10),
        (-10, 97.174784, 8),
        (-1, 224.542500, 2),
        (-0.2, 622.997677, 2),
        (0.3, 1876.836788, 2),
        (1, 3922.939770, 1),
    ],
)
def test_the_surface_flattens(s, value, minima):
    assert PowerClustering(THREE, 3, s).objective([0, 10, 3]) == pytest.approx(
        value, abs=1e-6
    )
    x = np.subtract.outer(np.linspace(-4, 14, 101), THREE) ** 2
    columns = np.broadcast_arrays(x[:, None], x, (THREE - 3) ** 2)
    heights = power_mean(np.array(columns), s, axis=0).sum(axis=2)
    assert len(mmviz.grid_minima(np.log(heights))) == minima


def test_below_order_one_half_data_points_are_cusps():
    problem = PowerClustering(THREE, 3, 0.3)
    for pair in combinations(THREE[::19], 2):
        centres = np.array([*pair, 3])
        nudges = 1e-9 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
        assert problem.objective(centres) < min(
            map(problem.objective, centres + nudges)
        )


def test_the_collapse_threshold_of_symmetric_data():
    for d in (1, 2, 10, 450):  # the last is past the size for a dense eigensolver
        cross = np.vstack([np.eye(d), -np.eye(d), np.zeros(d)])
        assert collapse_threshold(0.1 * cross + 0.7) == pytest.approx(1 - d / 2)


@pytest.mark.parametrize("shape", [(200, 6), (8, 300), (420, 410)])
def test_the_collapse_threshold_follows_its_definition(shape):
    y = np.random.default_rng(5).normal(size=shape)
    u = (y - y.mean(axis=0)) / np.linalg.norm(y - y.mean(axis=0), axis=1)[:, None]
    expected = 1 - len(y) / (2 * np.linalg.norm(u, 2) ** 2)
    for data in (y, 1e8 * y, 1e-8 * y, y + 1e8):
        assert collapse_threshold(data) == pytest.approx(expected, rel=1e-6)


def test_centres_collapse_above_the_threshold_and_part_below_it():
    rng = np.random.default_rng(6)
    y = rng.normal(size=(200, 12))
    start, threshold = (
        y.mean(axis=0) + 1e-5 * rng.normal(size=(3, 12)),
        collapse_threshold(y),
    )
    for s in (threshold + 0.2, threshold - 0.2):
        run = mmviz.solve(
            PowerClustering(y, 3, s), start, tol=0, max_iter=100, warn=False
        )
        before, after = (np.linalg.norm(x[0] - x[1]) for x in run.iterates[-2:])
        assert after / before == pytest.approx((1 - s) / (1 - threshold), rel=2e-3)


def test_one_distinct_point_has_no_threshold():
    with pytest.raises(ValueError, match="only 1 distinct point"):
        collapse_threshold([[0.1, 3]] * 7)


def test_a_run_leaves_its_data_alone():
    y = np.array(LINE, float)
    y.flags.writeable = False
    fits = [mmviz.solve(PowerClustering(data, 2, -1), [2, 7]).x for data in (y, LINE)]
    assert_array_equal(*fits)


def test_homework_another_soft_minimum():
    def squares(mu):
        return np.subtract.outer(THREE, mu) ** 2

    def soft_problem(t):
        def f(mu):
            return -t * special.logsumexp(-squares(mu) / t, axis=1, b=1 / len(mu)).sum()

        def w(anchor):
            return special.softmax(-squares(anchor) / t, axis=1)

        return mmviz.custom(
            f,
            lambda mu, a: f(a) + np.sum(w(a) * (squares(mu) - squares(a))),
            lambda a: THREE @ w(a) / w(a).sum(axis=0),
        )

    assert mmviz.check(soft_problem(4), (np.full(3, -4), np.full(3, 14))).ok
    ends = [
        mmviz.solve(soft_problem(t * THREE.var()), [-2, 9, 11]).x for t in (1.8, 2.2)
    ]
    assert np.ptp(ends[0]) > 1
    assert_allclose(
        ends[1], THREE.mean(), atol=1e-4
    )  # collapse, above twice the variance
