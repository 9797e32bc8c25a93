"""Problems as papers state them: named parts, complex arrays, and an update alone."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mmviz

every_accelerator = pytest.mark.parametrize(
    "accelerate", [None, "squarem", "quasi-newton", "nesterov"]
)
Y = np.column_stack(list(mmviz.data.stackloss().values()))
START = {"mu": Y.mean(axis=0), "Sigma": np.cov(Y.T)}


def t_likelihood(x):
    return stats.multivariate_t(x["mu"], x["Sigma"], df=4).logpdf(Y).sum()


def t_update(x):
    r = Y - x["mu"]
    w = 8 / (4 + np.sum(r @ np.linalg.inv(x["Sigma"]) * r, axis=1))
    mu = w @ Y / w.sum()
    return {"Sigma": (w * (Y - mu).T) @ (Y - mu) / len(Y), "mu": mu}  # in another order


def positive_definite(x):
    return np.linalg.eigvalsh(x["Sigma"]) > 0


T = mmviz.custom(
    t_likelihood, update=t_update, maximize=True, contains=positive_definite
)


@every_accelerator
def test_named_parts_give_the_published_t_fit(accelerate):
    trace = mmviz.solve(T, START, accelerate=accelerate)
    assert_allclose(trace.x["mu"], [15.80863, 58.72317, 20.73979, 86.01370], atol=2e-5)
    assert trace.value == pytest.approx(-235.907985) == T.objective(trace.x)
    assert trace.iterates["Sigma"].shape == (trace.n_iter + 1, 4, 4)


def test_every_way_to_run_uses_the_names():
    once = t_update(START)
    trace = mmviz.solve(T, START, max_iter=2, warn=False)
    for stack in trace.iterates, mmviz.first(T, START, 3):
        assert_array_equal(stack["mu"][:2], [START["mu"], once["mu"]])
    assert_array_equal(T.surrogate(START).optimize()["Sigma"], once["Sigma"])
    assert "x={mu: [1" in repr(trace)
    assert "Sigma: <4 x 4 array>" in trace.table().rows[0][1]
    assert_array_equal(pickle.loads(pickle.dumps(trace)).x["mu"], trace.x["mu"])
    assert T.contains(START)
    assert not T.contains(START | {"Sigma": -START["Sigma"]})


def test_annealing_uses_the_names():
    def problem_at(t):
        return mmviz.custom(lambda x: (x["a"] - t) ** 2, update=lambda x: {"a": t})

    trace = mmviz.anneal(
        problem_at, [1, 2, 3], {"a": 0}, until=lambda x: x["a"] > 1.5, steps=9
    )
    assert trace.x == {"a": 2}


@every_accelerator
def test_complex_least_squares(accelerate):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(12, 3, 2)) @ [1, 1j], rng.normal(size=(12, 2)) @ [1, 1j]
    L = np.linalg.norm(A, 2) ** 2
    problem = mmviz.custom(
        lambda x: np.vdot(A @ x - b, A @ x - b),
        update=lambda a: a - A.conj().T @ (A @ a - b) / L,
    )
    trace = mmviz.solve(problem, np.zeros(3, complex), accelerate=accelerate)
    assert_allclose(trace.x, np.linalg.lstsq(A, b)[0], atol=1e-6)
    assert "j" in repr(trace).split("x=")[1][:30]
    with pytest.raises(TypeError, match=r"update returned complex.*start \+ 0j"):
        mmviz.solve(problem, np.zeros(3), accelerate=accelerate)


def test_no_function_loses_an_imaginary_part():
    with pytest.raises(TypeError, match="objective must return a real number"):
        mmviz.solve(mmviz.custom(lambda x: x**2, update=abs), 1 + 1j)
    with pytest.raises(TypeError, match="projection returned complex"):
        mmviz.CustomSet(np.fft.fft).project([1, 2, 4])
    with pytest.raises(TypeError, match="but b is real"):
        problem = mmviz.custom(len, update=lambda x: {"a": 1j, "b": 1j})
        mmviz.solve(problem, {"a": 0j, "b": 0})


def test_a_numerical_update_keeps_named_bounds_and_complex_parts():
    def f(x):
        return abs(x["z"] - 2j) ** 2 + np.sum((x["w"] - [-1, 3]) ** 2)

    problem = mmviz.custom(f, lambda x, a: f(x), bounds={"w": (0, np.inf)})
    start = {"z": 1 + 0j, "w": [1, 1]}
    for x in mmviz.solve(problem, start).x, problem.surrogate(start).optimize():
        assert_allclose([x["z"], *x["w"]], [2j, 0, 3], atol=1e-6)


@pytest.mark.parametrize("accelerate", ["squarem", "quasi-newton", "nesterov"])
def test_nothing_is_evaluated_where_contains_says_no(accelerate):
    seen = []

    def f(x):
        seen.append(x)
        return (x + 1) ** 2

    def update(a):
        return max(a - (a + 1) / 100, 0)

    problem = mmviz.custom(f, update=update, contains=lambda x: x >= 0)
    assert mmviz.solve(problem, 9, accelerate=accelerate).x == min(seen) == 0


def test_a_surrogate_without_its_constants_is_accepted_on_request():
    def g(x, a):
        return x**2 / 2 - (a + np.sin(a)) * x

    bound = mmviz.custom(np.cos, g, add_constant=True).surrogate(2.0)
    assert bound(0.5) == pytest.approx(mmviz.Cosine().surrogate(2.0)(0.5))
    for add in True, False:
        problem = mmviz.custom(np.cos, g, lambda a: a + np.sin(a), add_constant=add)
        assert mmviz.check(problem, (0, 6)).ok is add


@pytest.mark.parametrize(
    ("options", "start", "message"),
    [
        ({"update": lambda x: {"a": 1}}, {"a": 1, "b": 2}, r"parts \['a'\], but x is"),
        ({"update": lambda x: (1, 2)}, {"a": 1, "b": 2}, "type tuple, but x is a dict"),
        ({"update": lambda x: {"a": [1]}}, {"a": 1}, r"shape \(1,\), but a has shape"),
        ({}, {"a": [1, np.nan]}, r"start\['a'\] has a missing value"),
        ({}, {"a": "one"}, r"start\['a'\] must hold numbers"),
        ({}, {}, "start is empty"),
        ({}, complex(1, np.inf), r"x.imag is inf"),
        ({"bounds": {"b": (0, 1)}}, {"a": 1}, "bounds names the part 'b'"),
        ({"bounds": {"a": (0, 1)}}, 0.5, "start must be a dict"),
        ({"bounds": {"a": (0, 1)}}, {"a": 2}, "outside the domain"),
        ({"bounds": {"a": (0, [1, 1])}}, {"a": 1}, r"a has shape \(\), but its bounds"),
        ({"bounds": (0, 1)}, 1j, "complex, so it cannot have bounds"),
        ({"contains": lambda x: x > 0}, -1, "outside the domain"),
        ({"update": None}, 1, "needs a surrogate"),
    ],
)
def test_a_slip_is_named(options, start, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mmviz.solve(mmviz.custom(lambda x: 0.0, **{"update": abs} | options), start)


def test_a_built_in_problem_refuses_named_parts():
    with pytest.raises(TypeError, match="Only mmviz.custom takes a dict"):
        mmviz.solve(mmviz.Cosine(), {"x": 2})
