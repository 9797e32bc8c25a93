"""What every plain function promises, whatever its method: one table, crossed with each trial."""

import inspect
import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mmviz
from methods import NAMED, X, among, clean, takes
from mmviz.core import progress
from mmviz.core.acceleration import MMMap


def test_the_table_has_every_plain_function():
    functions = [f for f in vars(mmviz).values() if inspect.isfunction(f)]
    plain = {
        f.__name__
        for f in functions
        if f.__module__.startswith("mmviz.fit.")
        and "max_iter" in inspect.signature(f).parameters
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
    """Within the stated limits there must be a fit, and past them no wrong one."""
    expected = method.answer(clean(method.name), 1, 0)
    limit = 1e55 if method.name in ("nmf", "mds", "sparse_eigenvector") else 1e95
    for a in 1e-250, 1e-170, 1 / limit, limit, 1e170, 1e250:
        try:
            fit = method(**{k: a * np.array(method.arguments[k]) for k in method.moves})
        except ValueError as refusal:
            assert "units" in str(refusal) and not 1 / limit <= a <= limit, a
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
        if takes(name)(method):
            for value in values:
                with pytest.raises((ValueError, TypeError), match=name):
                    method(**{name: value})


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
        (mmviz.ConvergenceWarning, inspect.getfile(type(method)))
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
