"""Fit a logistic regression by maximum likelihood."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmviz.core.frames import require_aligned
from mmviz.core.problem import Array
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.table import Table
from mmviz.core.trace import Status, Trace
from mmviz.fit.columns import Columns
from mmviz.fit.regression.linear import RegressionTrace
from mmviz.fit.regression.logistic_steps import SMALL_CURVATURE, FixedCurvature, newton
from mmviz.fit.solver import Solver
from mmviz.numerics.design import Design
from mmviz.numerics.separation import separating_direction
from mmviz.problems.logistic import as_outcomes, expit, no_estimate

REACH = 1e8  # a row this many typical sizes away leaves the others half of their digits


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LogisticTrace(RegressionTrace):
    """A logistic fit: `x` holds the coefficients, and `value` the log-likelihood.

    On separable data there is no estimate. Then `coefficients` and `standard_errors` are
    NaN, and `predict`, `predict_proba` and `summary` raise a `ValueError`.

    Attributes
    ----------
    standard_errors : ndarray
        One for each coefficient, from the inverse of the information matrix X'WX.
    separator : ndarray or None
        On separable data, coefficients whose fit is nowhere negative where y is 1, and
        nowhere positive where y is 0. They point to the predictors responsible.
    """

    standard_errors: Array
    separator: Array | None

    @property
    def coefficients(self) -> Array:
        """The intercept if there is one, then one for each column of X."""
        return self.x if self.separator is None else np.full_like(self.x, np.nan)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability that y is 1, as one number for each new row."""
        self._require_estimate()
        return expit(super().predict(X))

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:  # type: ignore[override]
        """Return the more probable outcome of each new row, 0 or 1."""
        return (self.predict_proba(X) > 0.5).astype(int)

    def summary(self) -> Table:
        """Tabulate the coefficients, their standard errors, and two-sided Wald tests."""
        self._require_estimate()
        return super().summary()

    def _estimates(self) -> dict[str, Array]:
        z = self.x / self.standard_errors
        return super()._estimates() | {
            "standard error": self.standard_errors,
            "z": z,
            "p-value": np.array([math.erfc(abs(v) / math.sqrt(2)) for v in z]),
        }

    def _require_estimate(self) -> None:
        if self.separator is not None:
            raise ValueError(self.message)


def logistic_regression(
    X: ArrayLike,
    y: ArrayLike,
    intercept: bool = True,
    *,
    start: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> LogisticTrace:
    """Fit a logistic regression by maximum likelihood, with no penalty.

    Parameters
    ----------
    X : array_like
        One row a case, with up to 5,000 columns, none a combination of the others.
    y : array_like
        Outcomes: 0 and 1, or False and True. For other labels, pass a comparison such as
        ``y == "yes"``.
    intercept : bool
        Fit a constant term.
    start : array_like, optional
        Coefficients, the intercept first. By default, those of linear discriminant
        analysis, or zero if ``accelerate=None``.
    tol, max_iter, accelerate, progress, warn
        As in `solve`. Where many outcomes are almost certain, the fixed curvature can
        need millions of steps. So after a few accelerated steps, a safeguarded
        Newton's method finishes the fit. With ``accelerate=None`` every step is a plain
        MM step.

    Returns
    -------
    LogisticTrace
        `x` holds the coefficients, the intercept first, and `value` is the log-likelihood.
        If a plane separates the classes, even with cases on it, the run ends after one
        step as ``degenerate``, and `x` is no estimate.

    References
    ----------
    Böhning and Lindsay (1988), Monotonicity of quadratic-approximation algorithms, Annals
    of the Institute of Statistical Mathematics 40, 641-663.

    Examples
    --------
    The odds are 1 to 2 in the first group and 2 to 1 in the second, four times as high.

    >>> fit = logistic_regression([0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1])
    >>> np.exp(fit.coefficients).round(4).tolist()
    [0.5, 4.0]
    >>> fit.predict_proba([0, 1]).round(4).tolist()
    [0.3333, 0.6667]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    design = Design(X, intercept, reach=REACH)
    outcomes = as_outcomes(y, len(design.X))
    require_aligned(X=X, y=y)

    # The design divides a very remote row by a factor, so that the other rows keep their
    # digits. That is harmless if the row's outcome is almost certain even so. Any other
    # such row is moved back towards its true place, and the fit is repeated.
    count = design.X.shape[1] + design.intercept
    while True:
        problem = FixedCurvature(design, outcomes)
        if start is not None:
            z = design.coordinates(start)
        else:
            z = _discriminant(design, outcomes) if accelerate else np.zeros(count)
        trace, root, direction = _fit(problem, z, solver)
        if not (doubtful := _doubtful_rows(problem, trace, direction)).any():
            break
        design = design.less_divided(doubtful)

    values = trace.values.copy()
    if design.divisors is not None:
        for i, z in zip(trace.kept, trace.iterates, strict=True):
            values[i] = -np.logaddexp(0, -design.divisors * problem.margins(z)).sum()
    result = LogisticTrace.of(
        trace,
        design.coefficients,
        values=values,
        standard_errors=np.hypot.reduce(design.coefficients(root.T), initial=0),
        separator=None if direction is None else design.coefficients(direction),
        _columns=Columns.of(X, design.X.shape[1]),
    )
    return solver.report(result)


def _discriminant(design: Design, y: Array) -> Array:
    """Return the log-odds of linear discriminant analysis, or zero where it does not apply.

    They are a multiple of the least-squares fit, plus a constant.
    """
    A, inverse = design.factors
    z, n, ones = y @ A @ inverse, len(y), y.sum()
    rss = ones - z @ z
    if not design.intercept or design.divisors is not None or rss < n / 1000:
        return 0 * z
    midpoint = (z @ z / ones + rss / (n - ones)) / 2  # of the two classes' mean fits
    constant = math.log(ones / (n - ones)) - n / rss * midpoint
    start: Array = n / rss * z + constant * design.coordinates(np.arange(len(z)) == 0)
    return start


def _fit(
    problem: FixedCurvature, z: Array, solver: Solver
) -> tuple[Trace, Array, Array | None]:
    """Return the run, a square root of the covariance, and any separating direction."""
    if solver.accelerate:
        # A Newton step costs more as the columns grow in number, and so MM gets more steps.
        rough = solver.but(tol=1e3 * solver.tol).at_most(1 + 2 * (len(z) // 20))
        trace = rough.solve(problem, z)
        trace, root = newton(problem, trace, solver.at_most(trace.n_iter + 6))
        if trace.converged and np.vdot(root, root) < 1 / SMALL_CURVATURE:
            return trace, root, None  # see `newton`: the data cannot be separable

    direction = separating_direction(problem.design.Q, problem.sign)
    if direction is not None:
        trace = Trace.of(
            solver.at_most(1).solve(problem, z),
            status=Status.DEGENERATE,
            message=no_estimate((problem.sign + 1) / 2),
        )
        return trace, np.full((len(z), len(z)), np.nan), direction
    if solver.accelerate:
        return *newton(problem, trace, solver), None
    trace = solver.solve(problem, z)
    return trace, problem.covariance_root(trace.x), None


def _doubtful_rows(
    problem: FixedCurvature, trace: Trace, direction: Array | None
) -> NDArray[np.bool_]:
    """Mark the divided rows whose true size might change the answer."""
    if problem.design.divisors is None or not (
        trace.converged or direction is not None
    ):
        return np.zeros(0, bool)
    divided = problem.design.divisors > 1
    if direction is not None:  # a row that seems to lie on the plane may truly cross it
        return divided & (problem.margins(direction) < 1e-6)
    # A row with the margin m loses about exp(-m). Together they may lose 1e-6 of the total.
    certain = max(math.log(1e6 * divided.sum() / abs(trace.value)), 1)
    return divided & (problem.margins(trace.x) < certain)
