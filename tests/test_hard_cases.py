"""What every plain function promises, whatever its method: one table, crossed with each trial."""

import inspect
import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import mmviz
from mmviz.core import progress
from mmviz.core.acceleration import MMMap

# Whole numbers, so that ints and float32 hold them exactly.
rng = np.random.default_rng(1)
X = np.round(10 * rng.normal(size=(60, 2)) + 25 * (np.arange(60) % 2)[:, None])
Y = np.round(X @ [2, -1] + 10 * rng.standard_t(2, 60))
OUTCOMES = 1.0 * (X[:, 0] + 20 * rng.normal(size=60) > 10)
GAMES = np.array([rng.choice(6, 2, replace=False) for _ in range(60)], float).T
V = rng.poisson(rng.gamma(1, 3, (12, 2)) @ rng.gamma(1, 3, (2, 7))).astype(float)
DELTA = cdist(V, V, "cityblock")
DEATHS = np.array([162.0, 267, 271, 185, 111, 61, 27, 8, 3, 1])
SHAPES = {"centre": [9.0, 5], "low": [-1.0, 0], "high": [2.0, 4], "start": [-7.0, 11]}


@dataclass
class Method:
    """A plain function on one small input.

    `objective(x, fit)` is written without mmviz. `moves` names the arguments that a change
    of units or origin affects, and `answer(fit, a, b)` undoes the change to a x + b.
    """

    name: str
    arguments: dict
    objective: Callable
    moves: tuple = ()
    answer: Callable = lambda fit, a, b: (fit.x - b) / a
    offsets: bool = True
    settings: tuple = ()
    call: Callable | None = None

    def __call__(self, **changes):
        arguments = {k: np.array(v) for k, v in self.arguments.items()} | changes
        function = self.call or getattr(mmviz, self.name)
        return function(**dict(self.settings) | arguments)


def residuals(beta, y=Y):
    return y - beta[0] - X @ beta[1:]


def robust_loss(beta, fit):
    return np.sum(1 - fit.c / (fit.c + residuals(beta) ** 2))


def logistic_likelihood(beta, fit):
    return stats.logistic.logcdf((1 - 2 * OUTCOMES) * residuals(beta, 0)).sum()


def games_likelihood(theta, fit):
    won, lost = np.exp(theta)[GAMES.astype(int)]
    return np.log(won / (won + lost)).sum()


def kmeans_loss(centres, fit):
    return cdist(X, centres, "sqeuclidean").min(axis=1).sum()


def normal_likelihood(x, fit):
    density = 0
    for weight, mean_0, a, mean_1, b, c in x:
        L = np.array([[a, 0], [b, c]])
        density += weight * stats.multivariate_normal([mean_0, mean_1], L @ L.T).pdf(X)
    return np.log(density).sum()


def poisson_likelihood(x, fit):
    each = stats.poisson.pmf(np.arange(10)[:, None], x[1:])
    return DEATHS @ np.log(each @ [x[0], 1 - x[0]])


def box_gap(x):
    return norm(x - np.clip(x, SHAPES["low"], SHAPES["high"])) ** 2


def ball_gap(x):
    return max(norm(x - SHAPES["centre"]) - 5, 0) ** 2


def on_shapes(function):
    """Hand a function a box, and a ball whose radius is the box's diagonal."""

    def call(centre, low, high, **rest):
        box = mmviz.Box(low, high)
        return function(
            box, mmviz.Ball(centre, np.hypot.reduce(box.high - box.low)), **rest
        )

    return call


def nearest_to_centre(box, ball, **rest):
    c = ball.centre
    f, prox = lambda x: (x - c) @ (x - c) / 2, lambda y, t: (y + t * c) / (1 + t)
    return mmviz.proximal_distance(f, prox, box, **rest)


def fitted(fit, a, b):
    return np.append(fit.x[1:], fit.residuals / a)


METHODS = [
    Method("robust_regression", {"X": X, "y": Y}, robust_loss, ("X", "y"), fitted),
    Method(
        "quantile_regression",
        {"X": X, "y": Y},
        lambda beta, fit: np.abs(residuals(beta)).sum() / 2,
        ("X", "y"),
        fitted,
    ),
    Method(
        "logistic_regression",
        {"X": X, "y": OUTCOMES},
        logistic_likelihood,
        ("X",),
        lambda fit, a, b: np.append(a * fit.x[1:], fit.value),
    ),
    Method(
        "geometric_median",
        {"points": X, "weights": np.arange(1.0, 61)},
        lambda x, fit: np.arange(1, 61) @ norm(X - x, axis=1),
        ("points",),
    ),
    Method(
        "bradley_terry",
        {"winners": GAMES[0], "losers": GAMES[1]},
        games_likelihood,
        ("winners", "losers"),
        lambda fit, a, b: fit.x,
    ),
    Method("kmeans", {"data": X}, kmeans_loss, ("data",), settings=[("k", 5)]),
    Method(
        "power_kmeans",
        {"data": X},
        kmeans_loss,
        ("data",),
        settings=[("k", 3), ("restarts", 2)],
    ),
    Method(
        "gaussian_mixture",
        {"data": X},
        normal_likelihood,
        ("data",),
        lambda fit, a, b: np.append((fit.means - b) / a, fit.covariances / a**2),
        settings=[("k", 2), ("restarts", 3)],
    ),
    Method(
        "poisson_mixture",
        {"values": np.arange(10.0), "counts": DEATHS},
        poisson_likelihood,
        ("counts",),
        lambda fit, a, b: np.sort(fit.means),
        offsets=False,
        settings=[("k", 2), ("restarts", 3)],
    ),
    Method(
        "nmf",
        {"V": V},
        lambda x, fit: norm(V - x[:12] @ x[12:].T) ** 2,
        ("V",),
        lambda fit, a, b: fit.value / a**2,
        offsets=False,
        settings=[("rank", 2)],
    ),
    Method(
        "mds",
        {"dissimilarities": DELTA},
        lambda x, fit: norm(pdist(x) - pdist(V, "cityblock")) ** 2,
        ("dissimilarities",),
        lambda fit, a, b: pdist(fit.x) / a,
        offsets=False,
        settings=[("dim", 2), ("restarts", 2)],
    ),
    Method(
        "sparse_eigenvector",
        {"A": V @ V.T},
        lambda x, fit: norm(x @ V) ** 2,
        ("A",),
        lambda fit, a, b: fit.x,
        offsets=False,
        settings=[("k", 3), ("restarts", 3)],
    ),
    Method(
        "averaged_projections",
        SHAPES,
        lambda x, fit: box_gap(x) + ball_gap(x),
        tuple(SHAPES),
        call=on_shapes(lambda *sets, **rest: mmviz.averaged_projections(sets, **rest)),
    ),
    Method(
        "alternating_projections",
        SHAPES | {"centre": [9.0, 3]},  # opposite a side of the box, so the run is long
        lambda x, fit: box_gap(x),
        tuple(SHAPES),
        call=on_shapes(
            lambda *sets, **rest: mmviz.alternating_projections(sets[::-1], **rest)
        ),
    ),
    Method(
        "split_feasibility",
        {"h": np.array([[2.0, -1], [3, -2]])}
        | SHAPES,  # rows that sum to 1 keep an offset
        lambda x, fit: (box_gap(x) + ball_gap([[2, -1], [3, -2]] @ x)) / 2,
        tuple(SHAPES),
        call=on_shapes(
            lambda *sets, h, **rest: mmviz.split_feasibility(h, *sets, **rest)
        ),
    ),
    Method(
        "proximal_distance",
        SHAPES,
        lambda x, fit: norm(x - SHAPES["centre"]) ** 2 / 2,
        tuple(SHAPES),
        call=on_shapes(nearest_to_centre),
    ),
]
NAMED = {method.name: method for method in METHODS}


def among(keep=lambda method: True):
    return pytest.mark.parametrize(
        "method", list(filter(keep, METHODS)), ids=lambda m: m.name
    )


def takes(name):
    return lambda m: name in inspect.signature(getattr(mmviz, m.name)).parameters


@cache
def clean(name):
    return NAMED[name]()


def test_the_table_has_every_plain_function():
    functions = [f for f in vars(mmviz).values() if inspect.isfunction(f)]
    plain = {
        f.__name__
        for f in functions
        if f.__module__.startswith("mmviz.fit.")
        and "max_iter" in inspect.signature(f).parameters
        or "options" in inspect.signature(f).parameters
    }
    assert plain == set(NAMED)


def read_only(a):
    a.flags.writeable = False
    return a


def labelled(a, dtype):
    index = [f"row {i % 3}" for i in range(len(a))]  # repeated, and not in order
    if a.shape == (2, 2):  # a linear map, whose columns name the coordinates of x
        return pd.DataFrame(a, index, index).astype(dtype)
    return (pd.Series if a.ndim == 1 else pd.DataFrame)(a, index).astype(dtype)


CONTAINERS = {
    "list": np.ndarray.tolist,
    "int32": lambda a: a.astype(np.int32),
    "float32": lambda a: a.astype(np.float32),
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a[::-1], 2, axis=0)[::-2],
    "column": lambda a: a.reshape(len(a), -1),
    "masked": np.ma.array,
    "pandas": lambda a: labelled(a, float),
    "nullable": lambda a: labelled(a, "Int64"),
}


@among()
def test_the_container_does_not_matter_and_is_left_alone(method):
    for kind, wrap in CONTAINERS.items():
        given = {k: wrap(np.array(v)) for k, v in method.arguments.items()}
        fit = method(**given)
        assert_allclose(fit.x, clean(method.name).x, 1e-9, 1e-9, err_msg=kind)
        for name, original in method.arguments.items():
            assert_array_equal(np.ravel(given[name]), np.ravel(original), err_msg=kind)


@among(lambda m: any(a is X for a in m.arguments.values()))
def test_a_sequence_is_one_column(method):
    name = next(iter(method.arguments))
    assert_array_equal(method(**{name: X[:, 0]}).x, method(**{name: X[:, :1]}).x)


@among()
def test_the_fit_scales_and_moves_with_the_data(method):
    expected = method.answer(clean(method.name), 1, 0)
    for a, b in [(1e8, 0), (1e-8, 0), (1e40, 0), (1e-40, 0), (1, 1e8)][
        : 4 + method.offsets
    ]:
        fit = method(**{k: a * np.array(method.arguments[k]) + b for k in method.moves})
        assert_allclose(
            method.answer(fit, a, b), expected, 1e-5, 1e-5, err_msg=f"{a}, {b}"
        )


@among()
def test_extreme_units_give_the_same_fit_or_a_refusal(method):
    expected = method.answer(clean(method.name), 1, 0)
    for a in 1e-250, 1e-170, 1e-90, 1e90, 1e170, 1e250:
        try:
            fit = method(**{k: a * np.array(method.arguments[k]) for k in method.moves})
        except ValueError as refusal:
            assert "units" in str(refusal), a
        else:
            assert_allclose(
                method.answer(fit, a, 0), expected, 1e-5, 1e-5, err_msg=str(a)
            )


@among()
def test_a_bad_cell_is_refused_with_its_place(method):
    cells = [np.nan, np.inf, None, pd.NA, "1", 10**400, np.ones(2)]
    for name, cell in itertools.product(method.arguments, cells):
        table = np.array(method.arguments[name], object)
        meaningful = {
            ("kmeans", "data"): [np.nan, None, pd.NA],
            ("bradley_terry", name): ["1", 10**400],
        }.get((method.name, name), [np.inf] * (name in ("low", "high")))
        if repr(cell) not in map(repr, meaningful):
            table[(1, 0)[: table.ndim]] = cell
            place = "row 1, column 0" if table.ndim == 2 else "row 1"
            with pytest.raises((ValueError, TypeError), match=f"^{name} .* {place}"):
                method(**{name: table})


@among()
def test_a_bad_shape_is_refused_by_name(method):
    for name, good in method.arguments.items():
        a = np.array(good)
        shapes = [a[:0], None, np.ones((2, 2, 2)), [[1, 2], [3], *a[2:].tolist()]]
        if name in ("weights", "counts", "start"):
            del shapes[1]  # None is their default
        for bad in shapes:
            with pytest.raises((ValueError, TypeError), match=f"^{name} "):
                method(**{name: bad})
        if len(method.arguments) > 1 and name != "centre":  # f may use it first
            with pytest.raises(ValueError, match=r"\d.* but .*\d|differ"):
                method(**{name: np.concatenate([a, a[:1]])})


@among()
def test_a_bad_setting_is_refused_by_name(method):
    bad = {
        "start": [np.ones(101), "random", [np.nan]],
        "tol": [-1, np.nan, "small"],
        "max_iter": [-1, 2.5, None],
        "accelerate": ["fast", True],
        "seed": [-1, 0.5, "one"],
        "restarts": [0, 1.5, 10**9],
    } | dict.fromkeys(["k", "rank", "dim"], [0, 1.5, 61, None])
    for name, values in bad.items():
        if name in ("tol", "max_iter", "accelerate") or takes(name)(method):
            for value in values:
                with pytest.raises((ValueError, TypeError), match=name):
                    method(**{name: value})
    with pytest.raises(TypeError, match="maxiter"):
        method(maxiter=5)


def assert_honest(method, fit):
    """Recompute the values, except those of a smoothed or penalized stage."""
    assert fit.kept.tolist() == list(range(fit.n_iter + 1))
    for x, value, i in zip(fit.iterates, fit.values, fit.kept, strict=True):
        if fit.parameters is None or i == fit.n_iter:
            assert value == pytest.approx(method.objective(x, fit), rel=1e-9)


@among()
@pytest.mark.parametrize("accelerate", [None, "squarem", "quasi-newton", "nesterov"])
def test_every_acceleration_arrives_and_records_true_values(method, accelerate):
    fit = method(accelerate=accelerate)
    assert fit.value == pytest.approx(clean(method.name).value, rel=1e-4)
    assert_honest(method, fit)


@among()
@pytest.mark.parametrize("cap", [0, 1])
def test_a_cap_on_steps_warns_once_at_the_callers_line(method, cap):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = method(max_iter=cap)
    assert fit.status == "max_iter"
    assert [(w.category, w.filename) for w in caught] == [
        (mmviz.ConvergenceWarning, __file__)
    ]
    assert fit.n_iter <= cap
    assert_honest(method, fit)


@among(lambda m: "start" not in m.arguments)
def test_a_fit_resumes_from_its_own_x(method):
    first = clean(method.name)
    again = method(
        start=first.x, **{"restarts": None} if takes("restarts")(method) else {}
    )
    assert_allclose(again.iterates[0], first.x, 1e-9, 1e-9)
    assert again.value == pytest.approx(first.value, rel=1e-4)


@among(takes("seed"))
def test_a_seed_fixes_the_fit(method):
    assert_array_equal(method(seed=0).x, clean(method.name).x)
    assert_array_equal(method(seed=np.int64(7)).x, method(seed=7).x)


@among()
def test_progress_is_printed_only_on_request(method, monkeypatch, capsys):
    clock = itertools.count(0, 0.3)  # every look at it finds 0.3 seconds gone
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    monkeypatch.setattr(progress.TICKER, "last_step", -np.inf)
    method()
    assert capsys.readouterr() == ("", "")
    method(progress=True)
    assert "objective" in capsys.readouterr().err


@among()
def test_an_interrupt_is_not_swallowed(method, monkeypatch):
    update, left = MMMap.update, 0

    def interrupt(self, g):
        nonlocal left
        if (left := left - 1) == 0:
            raise KeyboardInterrupt
        return update(self, g)

    monkeypatch.setattr(MMMap, "update", interrupt)
    for left in 1, 2, 3:  # the third update of SQUAREM tries a proposal  # noqa: B007
        with pytest.raises(KeyboardInterrupt):
            method(accelerate="squarem")
