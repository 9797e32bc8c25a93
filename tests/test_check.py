"""`check` catches false bounds, says what is wrong, and never accuses a true one."""

import math
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib.figure
import numpy as np
import pytest

import mmviz
from mmviz import check, custom

LINE = (-10, 10)
TWENTY = (np.full(20, -10.0), 10)


def quadratic(f, slope, curvature, **options):
    """Make the problem whose surrogate is a tangent plus a fixed curvature."""

    def g(x, a):
        return f(a) + np.sum(slope(a) * (x - a) + curvature / 2 * (x - a) ** 2)

    return custom(f, g, lambda a: a - slope(a) / curvature, **options)


def cosines(curvature, scale=1.0, offset=0.0, unit=1.0, origin=0.0):
    return quadratic(
        lambda x: scale * np.cos((x - origin) / unit).sum() + offset,
        lambda x: -scale * np.sin((x - origin) / unit) / unit,
        scale * curvature / unit**2,
        maximize=scale < 0,
    )


def parabola(x, a):
    return np.cos(a) - np.sin(a) * (x - a) + (x - a) ** 2 / 2


def vertex(a):
    return a + np.sin(a)


def one_bad(value, j=13, others=1.0):
    return np.where(np.arange(20) == j, value, others)


def rotated(share, size=20):
    """Least squares under a curvature that is a share of the top eigenvalue."""
    X = np.random.default_rng(1).normal(size=(2 * size, size))
    A = X.T @ X
    top = np.linalg.eigvalsh(A)[-1]
    return quadratic(lambda x: x @ A @ x / 2, lambda x: A @ x, share * top)


def with_bump(height, width):
    def bump(x):
        return height * np.exp(-(((x - 4.321) / width) ** 2))

    return quadratic(
        lambda x: x**2 / 4 + bump(x),
        lambda x: x / 2 - 2 * (x - 4.321) / width**2 * bump(x),
        1.0,
    )


def entropy(weight):
    """Minorize the entropy on the simplex by its tangent minus a multiple of KL."""

    def f(p):
        return -p @ np.log(p)

    def g(p, a):
        return -p @ np.log(a) - weight * p @ np.log(p / a)

    def update(a):
        p = a ** (1 - 1 / weight)
        return p / p.sum()

    return custom(f, g, update, maximize=True)


def simplex(rng):
    return rng.dirichlet(np.ones(5))


def positive(rng):
    return rng.lognormal(size=20)


def logs(weight):
    """Bound -sum log x + sum x by keeping `weight` of the convex part."""

    def g(x, a):
        tangent = -np.log(a) - (x - a) / a
        return np.sum(x - weight * np.log(x) + (1 - weight) * tangent)

    return custom(
        lambda x: np.sum(x - np.log(x)), g, lambda a: np.sqrt(a) ** 0.1 * a**0.9
    )


class Sphere(mmviz.Problem):
    """Maximize x'Ax on the sphere. The bound uses |x| = 1, so it is false inside."""

    maximize = True
    A = np.diag([3.0, 1.0, -2.0])

    def __init__(self, shift):
        self.shift = shift

    def objective(self, x):
        return x @ self.A @ x

    def contains(self, x):
        return abs(x @ x - 1) < 1e-9

    def surrogate(self, anchor):
        def update(a):
            y = self.A @ a + self.shift * a
            return y / np.linalg.norm(y)

        def g(x, a):
            return a @ self.A @ a + 2 * (self.A @ a + self.shift * a) @ (x - a)

        return custom(self.objective, g, update).surrogate(anchor)


def on_sphere(rng):
    x = rng.normal(size=3)
    return x / np.linalg.norm(x)


def absolute(x, a):
    return np.sum(x**2 / (2 * np.abs(a)) + np.abs(a) / 2)


def dented(depth):
    """Spoil a true bound on twenty cosines, by a dent that depends on one coordinate."""
    true = cosines(1.5)
    return custom(
        true.f,
        lambda x, a: true.g(x, a) - depth(x[7], a[7]) * (x[7] - a[7]) ** 2,
        true.update,
    )


def log_sum_exp(curvature):
    """Its curvature reaches 1/2, but only where two coordinates tie far above the rest."""
    f = np.logaddexp.reduce
    return quadratic(f, lambda x: np.exp(x - f(x)), curvature)


KINKS = np.random.default_rng(2).normal(size=300)

TRUE = {
    "cos": (mmviz.Cosine(), LINE),
    "cos, over many periods": (mmviz.Cosine(), (-1e6, 1e6)),
    "cos, close to contact": (mmviz.Cosine(), (np.pi - 1e-6, np.pi + 1e-6)),
    "twenty cosines": (cosines(1), TWENTY),
    "a matrix of cosines": (cosines(1), (np.zeros((2, 3)), 6)),
    "the top eigenvalue": (rotated(1), TWENTY),
    "a bump within the curvature": (with_bump(1e-5, 0.01), LINE),
    "simplex": (entropy(1.5), simplex),
    "simplex, g equal to f": (entropy(1), simplex),
    "positive": (logs(1), positive),
    "sphere": (Sphere(2), on_sphere),
    "a kink in f": (custom(abs, absolute, lambda a: 0 * a), (-1, 1)),
    "a kink in g": (
        custom(np.cos, lambda x, a: np.cos(a) + abs(x - a), lambda a: a),
        LINE,
    ),
    "a kink in both": (
        custom(
            abs, lambda x, a: abs(x) + (x - a) ** 2 / 2, lambda a: a - a.clip(-1, 1)
        ),
        LINE,
    ),
    "many kinks": (
        custom(
            lambda x: np.abs(x - KINKS).sum(),
            lambda x, a: absolute(x - KINKS, a - KINKS),
            lambda a: np.average(KINKS, weights=1 / np.abs(a - KINKS)),
        ),
        (-3, 3),
    ),
    "an offset that cancels": (
        quadratic(
            lambda x: 0.3 * ((np.cos(x) + 1e8) - 1e8), lambda x: -0.3 * np.sin(x), 0.3
        ),
        LINE,
    ),
    "1 - cos near 0": (quadratic(lambda x: 1 - np.cos(x), np.sin, 1), (-1e-6, 1e-6)),
    "log cosh": (quadratic(lambda x: np.log(np.cosh(x)), np.tanh, 1), LINE),
    "an expanded square": (
        quadratic(lambda x: x * x - 2e6 * x + 1e12, lambda x: 2 * (x - 1e6), 2),
        (1e6 - 1, 1e6 + 1),
    ),
    "single precision": (
        quadratic(lambda x: float(np.cos(np.float32(x))), lambda x: -np.sin(x), 1),
        LINE,
    ),
    "an infinite g": (
        custom(
            np.cos, lambda x, a: parabola(x, a) if abs(x - a) < 2 else np.inf, vertex
        ),
        LINE,
    ),
    "log, up to the edge": (
        custom(
            lambda x: x * x - 2 * math.log(x),
            lambda x, a: x * x + 2 * (a / x - 1 - math.log(a)),
            np.cbrt,
        ),
        (0, 5),
    ),
    "bounds inside the domain": (
        custom(
            np.sqrt, lambda x, a: (x + a) / 2 / np.sqrt(a), lambda a: 1, bounds=(1, 4)
        ),
        LINE,
    ),
    "log-sum-exp": (log_sum_exp(0.5), (np.full(5, -5), 5)),
    "no update": (custom(np.cos, parabola), LINE),
}

FALSE = {
    "0.6": (mmviz.Cosine(0.6), LINE),
    "0.9": (mmviz.Cosine(0.9), LINE),
    "0.99": (mmviz.Cosine(0.99), LINE),
    "0.9999": (mmviz.Cosine(0.9999), LINE),
    "0.99, over many periods": (mmviz.Cosine(0.99), (-1000, 1000)),
    "one of twenty": (cosines(one_bad(0.99)), TWENTY),
    "one of twenty, the rest slack": (cosines(one_bad(0.99, 0, 100)), TWENTY),
    "one of twenty, from a sampler": (
        cosines(one_bad(0.99, 19, 3)),
        lambda rng: rng.uniform(0, 6, 20),
    ),
    "at few points of one of twenty": (
        dented(lambda x, a: 1.5 * np.exp(-(((x - 1.234) / 0.1) ** 2))),
        TWENTY,
    ),
    "at few anchors of one of twenty": (
        dented(lambda x, a: 0.8 * (abs(a - 2.2) < 0.1)),
        TWENTY,
    ),
    "log-sum-exp": (log_sum_exp(0.48), (np.full(5, -5), 5)),
    "one direction in twenty": (rotated(0.99), TWENTY),
    "one direction, from a sampler": (rotated(0.99), positive),
    "a narrow bump": (with_bump(1e-3, 0.01), LINE),
    "simplex": (entropy(0.99), simplex),
    "positive": (logs(one_bad(0.99, others=2)), positive),
    "sphere": (Sphere(1.8), on_sphere),
    "under noise": (
        quadratic(lambda x: (np.cos(x) + 1e8) - 1e8, lambda x: -np.sin(x), 0.99),
        LINE,
    ),
    "only near zero": (
        quadratic(lambda x: np.hypot(1, x), lambda x: x / np.hypot(1, x), 0.99),
        (-1e4, 3e4),
    ),
    "only far away": (quadratic(np.exp, np.exp, np.exp(2.99)), (-10, 3)),
    "a kink under a parabola": (quadratic(abs, np.sign, 1000), (-1, 2)),
}


def assert_reproduces(problem, example):
    anchor, point, gap = example
    assert problem.contains(anchor) and problem.contains(point)
    assert problem.surrogate(anchor)(point) - problem.objective(point) == gap
    assert gap > 0 if problem.maximize else gap < 0


@pytest.mark.parametrize("name", TRUE)
def test_a_true_bound_passes(name):
    report = check(*TRUE[name])
    assert report, report
    assert report.ok and report.counterexample is None and not report.diagnosis


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_staircase_of_rounding_is_not_accused_whatever_the_seed(seed):
    report = check(*TRUE["1 - cos near 0"], seed)
    assert report, report


@pytest.mark.parametrize("name", FALSE)
def test_a_false_bound_gives_a_counterexample_that_reproduces(name):
    problem, domain = FALSE[name]
    report = check(problem, domain)
    assert not report and not report.ok
    assert report.touches and report.slopes_agree and not report.bounds
    assert_reproduces(problem, report.counterexample)


@pytest.mark.parametrize(
    "change",
    [
        {"scale": 1e-100},
        {"scale": -1e100},
        {"offset": 1e8},
        {"scale": -1e-8, "offset": 1.0},
        {"unit": 1e-8},
        {"unit": 1e8},
        {"origin": 1e8},
    ],
    ids=str,
)
def test_scale_and_offset_change_no_verdict(change):
    domain = change.get("origin", 0) + change.get("unit", 1) * np.array(LINE)
    assert check(cosines(1, **change), domain).ok
    false = cosines(0.99, **change)
    assert_reproduces(false, check(false, domain).counterexample)


def test_the_counterexample_is_close_to_the_worst_and_can_be_typed_in():
    a, x = np.meshgrid(*[np.linspace(0, 6, 1201)] * 2)
    worst = np.min(parabola(x, a) - 0.05 * (x - a) ** 2 - np.cos(x))
    report = check(mmviz.Cosine(0.9), (0, 6))
    anchor, point, gap = report.counterexample
    assert gap == pytest.approx(worst, rel=0.02)
    assert f"anchor {anchor:g}, at x = {point:g}" in report.bounds.detail
    assert (float(f"{anchor:g}"), float(f"{point:g}")) == (anchor, point)


def test_the_bad_coordinate_is_named():
    curvature = np.where(np.arange(6).reshape(2, 3) == 5, 0.9, 2)
    report = check(cosines(curvature), (np.zeros((2, 3)), 6))
    assert report.counterexample.point.shape == (2, 3)
    assert "along x[1, 2]" in report.bounds.detail


def test_the_seed_alone_decides_the_report():
    first, again, other = (check(entropy(0.9), simplex, seed) for seed in (5, 5, 6))
    assert repr(first) == repr(again) != repr(other)


def changed(more):
    return custom(np.cos, lambda x, a: parabola(x, a) + more(x - a, a), vertex)


# The first five verdicts in order, as a pass (+), a failure (-) or a skip (?).
MISTAKES = {
    "dropped constant": (
        changed(lambda d, a: -np.cos(a)),
        "--+++",
        "constant is missing",
    ),
    "raised": (changed(lambda d, a: 1e-6), "-++++", "constant is missing"),
    "dropped constant and too flat": (
        changed(lambda d, a: -np.cos(a) - 0.05 * d**2),
        "--+++",
        "no constant would mend it",
    ),
    "negated": (
        custom(np.cos, lambda x, a: -parabola(x, a), vertex),
        "----+",
        "sign of the surrogate is flipped",
    ),
    "flipped slope": (
        changed(lambda d, a: 2 * np.sin(a) * d),
        "+---+",
        "sign is flipped: the surrogate's slope",
    ),
    "flipped curvature": (changed(lambda d, a: -(d**2)), "+-+++", "sign is flipped"),
    "wrong sense": (
        custom(np.cos, parabola, vertex, maximize=True),
        "+-+--",
        "pass maximize=False",
    ),
    "doubled slope": (changed(lambda d, a: -np.sin(a) * d), "+--++", "is 2 times"),
    "slope off by 1e-5": (changed(lambda d, a: 1e-5 * d), "+---+", "cuts through"),
    "flipped update": (
        custom(np.cos, parabola, lambda a: a - np.sin(a)),
        "+++--",
        "sign is probably flipped",
    ),
    "long update": (
        custom(np.cos, parabola, lambda a: a + 2.5 * np.sin(a)),
        "+++--",
        "overshoots",
    ),
    "idle update": (custom(np.cos, parabola, lambda a: a), "+++-+", "go nowhere"),
    "NaN update": (
        custom(np.cos, parabola, lambda a: np.nan),
        "+++-?",
        "division by zero",
    ),
    "update out of bounds": (
        custom(np.cos, parabola, vertex, bounds=(0, 3)),
        "+++-+",
        "within the domain",
    ),
    "NaN surrogate": (changed(lambda d, a: np.nan), "--?-+", "surrogate is NaN"),
    "NaN far away": (
        changed(lambda d, a: 0 * np.sqrt(19 - d)),
        "+-+++",
        "surrogate is NaN",
    ),
    "infinite surrogate": (changed(lambda d, a: np.inf), "-+?++", "infinite"),
    "NaN objective": (
        custom(np.sqrt, lambda x, a: (x + a) / 2 / np.sqrt(a), lambda a: a / 2),
        "--+--",
        "objective is NaN",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_gets_its_own_verdicts_and_diagnosis(name):
    problem, expected, advice = MISTAKES[name]
    report = check(problem, LINE)
    symbols = {"pass": "+", "FAIL": "-", "skip": "?"}
    assert "".join(symbols[v.outcome] for v in report.verdicts[:5]) == expected, report
    assert advice in report.diagnosis
    assert not report.ok and report.counterexample is not None


def test_the_verdicts_on_the_update_report_its_step():
    problem = MISTAKES["long update"][0]
    report = check(problem, LINE)
    anchor, point, gap = report.update_improves.counterexample
    assert point == problem.update(anchor)
    assert gap == parabola(point, anchor) - np.cos(anchor) > 0
    anchor, point, gap = report.objective_improves.counterexample
    assert gap == np.cos(point) - np.cos(anchor) > 0


def test_an_update_that_is_wrong_in_one_of_twenty_coordinates_is_caught():
    true = cosines(1)
    report = check(
        custom(true.f, true.g, lambda a: a + one_bad(-1) * np.sin(a)), TWENTY
    )
    assert report.bounds and not report.update_improves


def test_the_problems_bounds_cut_the_box_and_are_its_default():
    def within(curvature, high):
        free = cosines(curvature)
        return custom(
            free.f, free.g, lambda a: free.update(a).clip(0, high), bounds=(0, high)
        )

    # Below 1 the second derivative of cos is negative, so any curvature will do.
    assert check(within(0.01, np.ones(20))).ok
    assert check(within(0.01, 1), LINE).ok
    anchor, point, _ = check(within(0.01, np.array([1, 3])), LINE).counterexample
    assert 1.5 < max(anchor[1], point[1]) <= 3
    with pytest.raises(TypeError, match="say where to look"):
        check(within(1, np.inf))


def test_a_step_to_where_the_bound_fails_is_explained():
    report = check(
        quadratic(lambda x: x**4 - 9 * x, lambda x: 4 * x**3 - 9, 3), (-0.4, 0.4)
    )
    assert report.bounds and report.update_improves and not report.objective_improves
    assert "Widen the domain" in report.diagnosis


def test_a_tangent_is_not_blamed_for_its_slope_on_a_wide_domain():
    report = check(changed(lambda d, a: -(d**2) / 2), (-1e5, 1e5))
    assert report.slopes_agree and not report.bounds


def test_a_wrong_value_attribute_is_caught():
    class Misreporting(mmviz.Cosine):
        def surrogate(self, anchor):
            g = changed(lambda d, a: 0).surrogate(anchor)
            g.value += 1
            return g

    report = check(Misreporting(), LINE)
    assert not report.touches and report.bounds
    assert "value attribute" in report.diagnosis


@pytest.mark.parametrize(
    ("domain", "inside"),
    [
        (simplex, lambda x: (x > 0).all() and np.allclose(x.sum(1), 1, 0, 1e-12)),
        (lambda rng: on_sphere(rng) * rng.random(), lambda x: (x**2).sum(1).max() <= 1),
        (lambda rng: rng.exponential(), lambda x: (x > 0).all()),
        (([0, 2, 5], [1, 2, 6]), lambda x: ((x >= [0, 2, 5]) & (x <= [1, 2, 6])).all()),
    ],
    ids=["simplex", "ball", "positive number", "box with a fixed coordinate"],
)
def test_no_point_leaves_the_domain(domain, inside):
    seen = []

    def g(x, a):
        seen.extend([x, a])
        return np.sum(x**2 - 0.1 * (x - a) ** 2)

    report = check(custom(lambda x: np.sum(x**2), g, lambda a: a), domain)
    report.plot()
    assert not report.bounds and inside(np.array(seen))


@pytest.mark.parametrize(
    ("domain", "error", "cause"),
    [
        (5, ValueError, "one pair"),
        ((1, 1), ValueError, "low < high"),
        ((0, np.inf), ValueError, "high end of domain has an infinite value"),
        (("a", 1), TypeError, "low end of domain must hold numbers"),
        ((np.zeros(2001), 1), ValueError, "up to 2000 variables"),
        ((20, 30), ValueError, "outside the problem's bounds"),
        (
            lambda rng: rng.uniform(20, 30),
            ValueError,
            "no point that the problem accepts",
        ),
        (lambda rng: 1.0, ValueError, "same point every time"),
        (lambda rng: None, ValueError, "the point that domain returned"),
        (lambda rng: rng.random(rng.integers(1, 3)), ValueError, "shapes"),
    ],
)
def test_a_bad_domain_is_refused(domain, error, cause):
    with pytest.raises(error, match=cause):
        check(custom(np.cos, parabola, vertex, bounds=LINE), domain)


def test_other_bad_input_is_refused():
    with pytest.raises(TypeError, match="mmviz.custom"):
        check(np.cos, LINE)
    with pytest.raises(ValueError, match="infinite at every point"):
        check(custom(lambda x: np.inf, parabola, vertex), LINE)


def test_an_error_in_the_users_function_says_where_it_arose():
    with pytest.raises(IndexError, match=r"gives x the shape \(\)"):
        check(custom(lambda x: x[0], parabola), LINE)


def test_a_report_reads_in_a_terminal_and_a_notebook():
    class Text(HTMLParser):
        text = ""

        def handle_data(self, data):
            self.text += " " + data

    passed, failed = (check(mmviz.Cosine(L), LINE) for L in (1, 0.4))
    assert "Sampling is not proof" in repr(passed) and "FAIL" not in repr(passed)
    assert "FAIL  it stays above the objective" in repr(failed)
    for report in (passed, failed, replace(failed, diagnosis="<b> & </script>")):
        assert max(map(len, repr(report).splitlines())) < 80
        assert report._repr_html_().startswith('<div class="mm-report"')
        page = Text()
        page.feed(report._repr_html_())
        assert page.text.split() == repr(report).split()
    with pytest.raises(ValueError, match="no counterexample"):
        passed.plot()


@pytest.mark.parametrize(
    ("problem", "domain"),
    [
        FALSE["0.99"],
        FALSE["sphere"],
        *(
            (MISTAKES[name][0], LINE)
            for name in ("raised", "flipped update", "NaN update", "NaN objective")
        ),
    ],
)
def test_the_plot_passes_through_the_counterexample(problem, domain, monkeypatch):
    report = check(problem, domain)
    assert repr(report.plot()) == "<Figure counterexample()>"
    axes = matplotlib.figure.Figure().subplots(2)
    monkeypatch.setattr(
        "mmviz.player.counterexample.still", lambda draw, **_: draw(axes)
    )
    report.plot()
    anchor, point, gap = report.counterexample
    cross = axes[1].lines[-1]
    if np.isfinite(gap):
        assert cross.get_ydata()[0] == pytest.approx(gap)
        assert cross.get_xdata()[0] == pytest.approx(1 if np.ndim(point) else point)
