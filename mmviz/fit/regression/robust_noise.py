"""Estimate the size of the errors in robust regression, which sets the constant c.

The usual estimate starts from the median absolute residual. That is zero if most cases
fit exactly, which has two quite different causes: the data follow an exact line, or the
response takes so few values that a flat line passes through most of them.
"""

import math

import numpy as np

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
    spread = sampled_median(y - sampled_median(y), nonzero_sizes)
    if np.isnan(spread):  # y is constant
        spread = offset or 1.0
    return float(max(1e-9 * spread, 16 * EPS * offset))


def tied_fit(
    design: Design, y: Array, level: float, z: Array
) -> tuple[Array, float] | None:
    """Return a start and c if ties in y hide the noise around the fit z, or else None.

    A response within half a step of the fit could not have been recorded closer, so it
    says nothing about the noise. Let sigma be the root mean square of the other
    residuals, leaving out as outliers those beyond 3 sigma. The start is least squares
    without the outliers, and c is the value whose MM update moves that start least.
    """
    Q = design.Q
    r = y - Q @ z
    step = _step(design, y + level, r)
    if step is None:
        return None
    # A flat fit says nothing about leverage points, so the first refit leaves them out.
    inside = (np.abs(r) <= 1.5 * step) & ~remote_rows(design.X, Q)
    cut = 1.5 * step
    for _ in range(30):
        z = z + weighted_fit(Q, r, inside.astype(float))
        size = np.abs(r := y - Q @ z)
        if (off := size[inside & (size > step / 2)]).size:
            cut = max(cut, 3 * norm(off) / math.sqrt(off.size))
        # Counts often have a long tail. Follow it for as long as it keeps thinning out.
        below, above = np.histogram(size, [cut / 1.5, cut, 1.5 * cut])[0]
        if 0 < above <= below:
            cut *= 1.5
        before, inside = inside, size <= cut
        if np.array_equal(before, inside):
            break
    # A small c discounts ordinary cases, and a large c lets the outliers in.
    widths = cut * 2 ** np.arange(2, -2, -0.5)
    moves = [norm(weighted_fit(Q, r, closeness(r, width) ** 2)) for width in widths]
    return z, float(widths[np.argmin(moves)] ** 2)


def _step(design: Design, y: Array, r: Array) -> float | None:
    """Return the step between values of y, if it is coarse compared with the residuals r."""
    (n, p), size = design.Q.shape, np.abs(r)
    ordered = np.sort(y)
    # Values that differ only by floating-point error count as equal.
    first = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > 1e-12 * np.abs(ordered))
    values, counts = ordered[first], np.diff(first, append=n)
    mostly_tied, typical = 2 * counts.max() >= n, median_residual(r, p)
    if 2 * len(values) > n and not mostly_tied:
        return None

    if np.sum(repeated := counts > 1) > 1:
        gaps, sizes = np.diff(values[repeated]), counts[repeated]
        weights = np.minimum(sizes[1:], sizes[:-1])  # rare values have little say
        step = float(np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf"))
        if step / 20 < typical < 1.01 * step:
            return step
        # The fit is exact for most cases. The others are noise rather than outliers if
        # they gather one step away.
        on_grid = np.repeat(repeated, counts)
        away = np.round(np.minimum(size[np.argsort(y)][on_grid], 3 * step) / step)
        one, two = np.sum(away == 1), np.sum(away == 2)
        enough = (
            np.clip(n / 20, 2, 5) if mostly_tied else two + 2 * math.sqrt(one + two)
        )
        if typical < step and one >= enough > 0:
            return step

    # One value may hold most cases while the rest have no grid, as with amounts that are
    # often zero. The rest are noise if they reach down to that value, and X predicts them.
    deviations = y - values[counts.argmax()]
    others = np.abs(deviations[np.abs(deviations) > 1e-12 * np.abs(y)])
    if mostly_tied and len(others) >= 5:
        low, quartile, middle = np.quantile(others, [0.1, 0.25, 0.5])
        usual = ~remote_rows(design.X, design.Q)
        side = np.sign(deviations) - np.sign(deviations)[usual].mean()
        explained = design.Q[usual] @ weighted_fit(design.Q, side, usual.astype(float))
        chi_square = norm(explained) ** 2 / (np.mean(side[usual] ** 2) or 1.0)
        if low < 0.8 * middle and chi_square > p + 3 * math.sqrt(2 * p):
            return float(quartile)
    return None
