"""Estimate the size of the errors in robust regression, which sets the constant c.

The usual estimate starts from the median absolute residual. That is zero if most cases
fit exactly, which has two quite different causes: the data follow an exact line, or the
response takes so few values that a flat line passes through most of them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mmviz.core.problem import Array
from mmviz.core.rounding import EPS, norm
from mmviz.fit.regression.robust_start import closeness, median_residual, remote_rows
from mmviz.numerics.design import Design
from mmviz.numerics.least_squares import weighted_fit
from mmviz.numerics.medians import nonzero_sizes, sampled_median


def noise_level(Q: Array, y: Array, z: Array) -> float:
    """Estimate the standard deviation of the errors of the cases that follow the fit z."""
    n, p = Q.shape
    r = y - Q @ z
    # A fit that was chosen for its small residuals understates the noise if n is small.
    cut = 2.5 * 1.4826 * median_residual(r, p) * (1 + (5 + p) / max(n - p, 1))
    inside = np.zeros(n, bool)
    for _ in range(2):
        before, inside = inside, np.abs(r) <= cut
        if np.array_equal(before, inside):
            break
        r = r - Q @ weighted_fit(Q, r, inside.astype(float))
        sigma = math.sqrt(r[inside] @ r[inside] / max(inside.sum() - p, 1))
        cut = max(3 * sigma, median_residual(r, p))
    return sigma / 0.985  # the standard deviation of a normal law cut off near 3


def rounding_level(design: Design, y: Array, z: Array) -> float:
    """Return a residual so small that only floating-point error can have left it."""
    slopes = design.coefficients(z)[int(design.intercept) :]
    offset = abs(sampled_median(y)) + np.abs(sampled_median(design.X)) @ np.abs(slopes)
    spread = float(sampled_median(y - sampled_median(y), nonzero_sizes))
    if math.isnan(spread):  # y is constant
        spread = offset or 1.0
    return float(max(1e-9 * spread, 16 * EPS * offset))


def tied_fit(
    design: Design, y: Array, level: float, z: Array
) -> tuple[Array, float] | None:
    """Return a start and c if ties in y hide the noise around the fit z, or else None.

    A response within half a step of the fit could not have been recorded closer, so it
    says nothing about the noise. An outlier is a case beyond three times the root mean
    square of the other residuals. The start is least squares without the outliers, and c
    is the value whose MM update moves that start least.
    """
    Q = design.Q
    r = y - Q @ z
    step = _step(design, y + level, np.abs(r))
    if step is None:
        return None
    # A flat fit says nothing about leverage points, so the first refit leaves them out.
    inside = (np.abs(r) <= 1.5 * step) & ~remote_rows(design.X, Q)
    cut, untied = 1.5 * step, np.abs(r) > step / 2
    for _ in range(30):
        z = z + weighted_fit(Q, r, inside.astype(float))
        size = np.abs(r := y - Q @ z)
        if (off := size[inside & untied & (size > step / 2)]).size:
            cut = max(cut, 3 * norm(off) / math.sqrt(off.size))
        # Counts often have a long tail. Follow it while its density does not rise.
        below, above = np.histogram(size, [cut / 1.5, cut, 1.5 * cut])[0]
        if 0 < above <= 1.5 * below:
            cut *= 1.5
        before, inside = inside, size <= cut
        if np.array_equal(before, inside):
            break
    # A small c discounts ordinary cases, and a large c lets the outliers in.
    widths = cut * 2 ** np.arange(2, -2, -0.5)
    moves = [norm(weighted_fit(Q, r, closeness(r, width) ** 2)) for width in widths]
    return z, float(widths[np.argmin(moves)] ** 2)


def _step(design: Design, y: Array, size: Array) -> float | None:
    """Return the step between values of y, if it is coarse beside the residuals' sizes."""
    n, ordered = len(y), np.sort(y)
    # Values that differ only by floating-point error count as equal.
    first = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > 1e-12 * np.abs(ordered))
    values, counts = ordered[first], np.diff(first, append=n)
    mostly_tied = 2 * counts.max() >= n
    if 2 * len(values) > n and not mostly_tied:
        return None
    mode = values[counts.argmax()]
    deviations = y - mode
    deviations[np.abs(deviations) <= 1e-12 * np.abs(y)] = 0

    step, typical = _grid_step(values, counts), median_residual(size, design.Q.shape[1])
    between = (deviations != 0) & (np.abs(deviations) < step / 2)
    if typical < 1.01 * step and between.mean() < 0.1:
        if typical > step / 20:
            return step
        # Most cases fit exactly. The others are noise rather than outliers if several are
        # one step away: for a fit that is not flat, significantly more than are two away.
        on_grid = size[np.argsort(y)][np.repeat(counts > 1, counts)]
        one, two = np.histogram(on_grid, step * np.array([0.5, 1.5, 2.5]))[0]
        chance = two + 2 * math.sqrt(one + two)
        # A value that repeats only by chance among the outliers makes no grid.
        steps = np.round(np.abs(values - mode) / step, 6)
        levels = len(np.unique(steps[np.abs(steps - 1) < 0.5]))
        needed = max(2 * levels, min(n / 20, 5)) if mostly_tied else chance
        if one >= max(needed, 2):
            return step
    return _amount_step(design, deviations, size) if mostly_tied else None


def _grid_step(values: Array, counts: NDArray[np.intp]) -> float:
    """Return the usual gap between neighbouring repeated values, or 0 if there is none."""
    gaps, sizes = np.diff(values[counts > 1]), counts[counts > 1]
    if not gaps.size:
        return 0.0
    weights = np.minimum(sizes[1:], sizes[:-1])  # so that rare values count for little
    return float(np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf"))


def _amount_step(design: Design, deviations: Array, size: Array) -> float | None:
    """Return a small typical deviation, for amounts that are mostly zero but have no grid.

    The nonzero amounts are noise rather than outliers if they reach down towards zero, and
    if X predicts where they occur, by a chi-square test on their signs.
    """
    Q, p, others = design.Q, design.Q.shape[1], deviations != 0
    if others.sum() < 5:
        return None
    low, quartile, middle = np.quantile(np.abs(deviations[others]), [0.1, 0.25, 0.5])
    if low > 0.8 * middle or np.median(size[others]) < 1e-6 * low:  # or z fits them too
        return None
    usual = ~remote_rows(design.X, Q)
    sign = np.sign(deviations) - np.sign(deviations)[usual].mean()
    explained = Q[usual] @ weighted_fit(Q, sign, usual.astype(float))
    chi_square = norm(explained) ** 2 / (np.mean(sign[usual] ** 2) or 1.0)
    return float(quartile) if chi_square > p + 3 * math.sqrt(2 * p) else None
