"""Every built-in problem keeps the promises of the MM principle."""

import copy
import inspect
import pkgutil
import runpy
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import mmviz

FILES = sorted(Path(__file__).with_name("cases").glob("*.py"))
CASES = [case for path in FILES for case in runpy.run_path(str(path))["CASES"]]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def arrays_of(problem):
    return {k: v for k, v in vars(problem).items() if isinstance(v, np.ndarray)}


def descendants(parent):
    for child in parent.__subclasses__():
        yield child
        yield from descendants(child)


def test_every_problem_class_has_a_case():
    for module in pkgutil.walk_packages(mmviz.__path__, "mmviz."):
        if module.name.startswith(("mmviz.core.", "mmviz.problems.", "mmviz.fit.")):
            import_module(module.name)  # exported or not
    built_in = {
        kind
        for kind in descendants(mmviz.Problem)
        if kind.__module__.startswith("mmviz.") and not inspect.isabstract(kind)
    }
    assert mmviz.Cosine in built_in
    missing = built_in - {type(case.problem) for case in CASES}
    assert not missing, f"add a Case in tests/cases for each of {missing}"


@every_case
def test_the_surrogate_touches_and_bounds(case):
    report = mmviz.check(case.problem, case.domain)
    assert report.ok, report


@every_case
@pytest.mark.parametrize("accelerate", [None, "squarem", "quasi-newton", "nesterov"])
def test_a_run_descends_and_records_its_own_values(case, accelerate):
    problem = case.problem
    trace = mmviz.solve(
        problem, case.start, max_iter=30, accelerate=accelerate, warn=False
    )
    assert trace.status in ("converged", "max_iter")
    slack = 1e-9 * np.abs(trace.values).max()
    gains = np.diff(trace.values) * (1 if problem.maximize else -1)
    assert gains.min() >= -slack
    assert gains.sum() > 0
    recomputed = [problem.objective(x) for x in trace.iterates]
    np.testing.assert_allclose(recomputed, trace.values[trace.kept], rtol=0, atol=slack)
    assert all(problem.contains(x) for x in trace.iterates)


@every_case
def test_inputs_are_unchanged_and_iterates_are_fresh(case):
    start, before = np.array(case.start, float), copy.deepcopy(arrays_of(case.problem))
    start.flags.writeable = False
    clean = list(islice(mmviz.iterate(case.problem, start), 4))
    for x, expected in zip(mmviz.iterate(case.problem, start), clean, strict=False):
        np.testing.assert_allclose(x, expected, rtol=1e-10)
        x *= np.nan  # a caller may do anything with what it is given
    np.testing.assert_array_equal(clean[0], case.problem.as_start(case.start))
    for name, array in before.items():
        np.testing.assert_array_equal(getattr(case.problem, name), array)


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in CASES
        if not type(case.problem).__module__.startswith("mmviz.fit")
    ],
    ids=lambda case: case.name,
)
def test_a_problem_shows_itself_on_one_line(case):
    text = repr(case.problem)
    assert text.lower().startswith(type(case.problem).__name__.lower() + "(")
    assert "\n" not in text and " at 0x" not in text and len(text) < 400
