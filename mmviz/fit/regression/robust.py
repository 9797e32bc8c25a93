"""Fit a linear model with the Geman-McClure loss, from a start that resists outliers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.frames import require_aligned
from mmviz.core.inputs import as_positive
from mmviz.core.problem import Array
from mmviz.core.settings import MAX_ITER, TOL
from mmviz.core.trace import best
from mmviz.fit.columns import Columns
from mmviz.fit.regression.linear import RegressionTrace, centred
from mmviz.fit.regression.robust_groups import refit_groups
from mmviz.fit.regression.robust_noise import noise_level, rounding_level, tied_fit
from mmviz.fit.regression.robust_start import closeness, random_starts, robust_start
from mmviz.fit.restarts import Seed, count_starts, generator, take_starts
from mmviz.fit.solver import Solver
from mmviz.numerics.design import Design
from mmviz.numerics.medians import sampled_median
from mmviz.problems.geman_mcclure import GemanMcClure

EXTREME = 1e10  # an entry of the design's basis, whose ordinary entries are below 1


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RobustTrace(RegressionTrace):
    """A Geman-McClure fit: `x` holds the coefficients, and `value` the loss.

    Attributes
    ----------
    c : float
        The constant of the loss, as given or as estimated.
    residuals : ndarray
        y minus its fitted value, for each case.
    weights : ndarray
        Each case's final weight, relative to that of a case fitted exactly: from 1 down
        to nearly 0 for an outlier.
    """

    c: float
    residuals: Array
    weights: Array


def robust_regression(
    X: ArrayLike,
    y: ArrayLike,
    c: float | None = None,
    intercept: bool = True,
    *,
    start: ArrayLike | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    accelerate: str | None = "squarem",
    progress: bool = False,
    warn: bool = True,
) -> RobustTrace:
    """Fit a linear model that ignores outliers, by minimizing the Geman-McClure loss.

    Parameters
    ----------
    X : array_like
        The predictors, one row a case, in up to 5,000 columns.
    y : array_like
        The responses.
    c : float, optional
        The squared residual at which the loss of a case is half of its upper limit. By
        default 4 sigma^2, where sigma is a robust estimate of the standard deviation of
        the errors, made once. The notes give the rules for exact fits and for ties.
    intercept : bool
        Fit an intercept, which is then the first coefficient.
    start : array_like, optional
        The first coefficients.
    restarts : int, optional
        How many starts to run: `start` if it is given, then a robust start that is chosen
        among many candidates, and then exact fits to a few random cases. The run with the
        lowest loss wins. By default there is one.
    seed : int, Generator or None
        Seeds the candidates and the random starts.
    tol, max_iter, accelerate, progress, warn
        As in `solve`.

    Returns
    -------
    RobustTrace

    Notes
    -----
    If most cases lie exactly on a line, sigma is set just above rounding error, and that
    line is the answer. But ratings, counts and 0/1 responses have many equal values,
    which are no evidence of an exact line. If most such responses are within one step of
    the fit, the noise is measured on those that differ from it, and c is chosen so that
    the answer is close to least squares without the outliers.

    The loss has many local minima, and the start decides which is found. Beyond about 20
    predictors a random subset is rarely free of outliers. The search then relies on
    least squares, applied to all cases and to those with central predictors. It can miss
    outliers that are remote only in a combination of the predictors. A tight cluster that
    holds over a third of the cases can capture the fit, and so can a smaller one when
    there are fewer than about ten cases for each coefficient. The effect of a category
    follows the majority of its own cases.

    Examples
    --------
    >>> fit = robust_regression([0, 1, 2, 3, 4, 5], [1, 3, 5, 1000, 9, 11])
    >>> print(fit.coefficients.round(6), fit.weights.round(6))
    [1. 2.] [1. 1. 1. 0. 1. 1.]
    """
    solver = Solver(tol, max_iter, accelerate, progress, warn)
    require_aligned(X=X, y=y)
    design = Design(X, intercept, robust=True)
    y, level = centred(design, y)
    if c is not None and not 1e-250 < as_positive(c, "c") < 1e250:
        raise ValueError(f"c must be between 1e-250 and 1e250, not {c}")
    count, rng = count_starts(restarts, start, default=1), generator(seed)

    # To fit a row with a value 1e10 times the usual size would take all the digits that
    # the other rows need. Such a row has no part in the runs.
    extreme = np.zeros(len(y), bool)
    if max(design.Q.max(), -design.Q.min()) > EXTREME:
        extreme = np.abs(design.Q).max(axis=1) > EXTREME
    X_extreme, y_extreme = design.X[extreme], y[extreme] + level
    if extreme.any():
        design, y = Design(design.X[~extreme], intercept, robust=True), y[~extreme]

    given = None if start is None else design.coordinates(start, level=level)
    # A given start may be a poor fit, so it is never used to estimate c.
    if given is None or c is None or count > 1:
        z, c = _start_and_constant(design, y, level, c, rng)
    else:
        z = given

    # Fit the residuals of a close fit. Otherwise the rounding error of a large y would
    # enter every step.
    base, r = z, y - design.Q @ z
    if not sampled_median(np.abs(r)) <= sampled_median(np.abs(y)):
        base, r = 0 * z, y
    width = math.sqrt(c)
    scale = min(width, np.abs(r).max() or 1) * math.sqrt(len(r))
    problem = GemanMcClure(design, r, c, scale=scale)
    starts = take_starts(given, random_starts(design.Q, y, z, rng), count)
    trace = best(solver.solve(problem, x - base) for x in starts)

    betas = design.coefficients(trace.iterates + base, level)
    residuals, values = np.empty(len(extreme)), trace.values
    residuals[~extreme] = problem.residuals(trace.x)
    if extreme.any():
        first = int(intercept)
        fitted = betas[-1, :first].sum() + X_extreme @ betas[-1, first:]
        residuals[extreme] = y_extreme - fitted
        values = values + np.sum(1 - closeness(residuals[extreme], width))
    result = RobustTrace.of(
        trace,
        iterates=betas,
        values=values,
        c=problem.c,
        residuals=residuals,
        weights=closeness(residuals, width) ** 2,
        _columns=Columns.of(X, design.X.shape[1]),
    )
    return solver.report(result)


def _start_and_constant(
    design: Design, y: Array, level: float, c: float | None, rng: np.random.Generator
) -> tuple[Array, float]:
    """Return the coordinates of the robust start, and c: as given, or else estimated."""
    z = robust_start(design, y, rng)
    width = c
    if width is None:
        sigma = max(noise_level(design.Q, y, z), rounding_level(design, y + level, z))
        width = 4 * sigma**2
    z = refit_groups(design, y, z, width, rng)
    z, width = tied_fit(design, y, level, z) or (z, width)
    return z, c or width
