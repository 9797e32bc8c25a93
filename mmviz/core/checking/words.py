"""Write points, steps and ranges so that a reader can see what matters in them."""

from itertools import groupby

import numpy as np

from mmviz.core.checking.domain import Box, Domain
from mmviz.core.describe import digits_apart, spell
from mmviz.core.problem import Array

MAX_IN_FULL = 9  # a point with more coordinates is cut short
MAX_RANGES = 12


def write(domain: Domain, x: Array, digits: int = 6) -> str:
    """Write a point in the user's form: exactly if it is short, or else to some digits."""
    if all(float(f"{v:.13g}") == v for v in x[:MAX_IN_FULL]):
        digits = max(digits, 13)
    return spell(domain.given(x), digits, MAX_IN_FULL)


def write_pair(domain: Domain, anchor: Array, point: Array) -> tuple[str, str, str]:
    """Write two points with digits that tell them apart, and a sentence on where they differ."""
    move = np.abs(point - anchor) / domain.unit
    j = int(np.argmax(np.where(np.isnan(move), np.inf, move)))
    digits = digits_apart(anchor[j], point[j], 6)
    change = f"from {anchor[j]:.{digits}g} to {point[j]:.{digits}g}"
    remark = ""
    if domain.size > 1 and 2 * move[j] > 1.9 * move.sum():
        remark = f" The move is along {domain.labels[j]}, {change}."
    elif domain.size > 3 and move[j] != 0:
        most = " most" if np.isfinite(move[j]) else ""
        remark = f" They differ{most} in {domain.labels[j]}, which goes {change}."
    return write(domain, anchor, digits), write(domain, point, digits), remark


def write_ranges(domain: Domain) -> str:
    """Say what range of each variable was searched. Entries that agree are taken together."""
    digits, most = (6, MAX_RANGES) if isinstance(domain, Box) else (3, 3)
    rows = zip(domain.labels, *domain.ends, strict=True)
    phrases = []
    for name, part in groupby(rows, lambda row: row[0].split("[")[0]):
        labels, lows, highs = zip(*part, strict=True)
        alike = len(set(zip(lows, highs, strict=True))) == 1
        if len(labels) > 1 and alike:
            phrases.append(f"each entry of {name} {_span(lows[0], highs[0], digits)}")
        elif len(labels) > most:
            phrases.append(
                f"the entries of {name} {_span(min(lows), max(highs), digits)}"
            )
        else:
            phrases += [
                f"{label} {_span(low, high, digits)}"
                for label, low, high in zip(labels, lows, highs, strict=True)
            ]
    listed = " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
    if isinstance(domain, Box):
        return f"The search covered {listed}."
    return f"The points drawn covered {listed}."


def _span(low: float, high: float, digits: int) -> str:
    if low == high:
        return f"fixed at {low:.6g}"
    digits = digits_apart(low, high, digits)
    return f"from {low:.{digits}g} to {high:.{digits}g}"
