"""Read a list of games, and check that its results can rank the teams."""

from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mmviz.core.frames import require_aligned
from mmviz.core.problem import Array

Indices: TypeAlias = NDArray[np.intp]


def read_games(
    winners: Any, losers: Any
) -> tuple[NDArray[Any], Indices, Indices, Array]:
    """Sort the teams, and tally the results.

    Returns
    -------
    labels : ndarray
        The teams, sorted.
    winner, loser, count : ndarray
        For each distinct result, its two teams as places in `labels`, and its frequency.
    """
    first, second = _column(winners, "winners"), _column(losers, "losers")
    if len(first) != len(second):
        raise ValueError(
            f"winners has {len(first)} labels but losers has {len(second)}; "
            "each game needs one of each"
        )
    require_aligned(winners=winners, losers=losers)
    teams = _teams(first, "winners") | _teams(second, "losers")
    try:
        place = {team: i for i, team in enumerate(sorted(teams))}
    except TypeError:
        raise TypeError("winners and losers mix text and numbers as labels") from None
    winner, loser = (
        np.fromiter(map(place.__getitem__, column), np.intp)
        for column in (first, second)
    )
    if (winner == loser).any():
        row = int(np.argmax(winner == loser))
        raise ValueError(f"winners and losers both have {first[row]!r} in row {row}")
    results, count = np.unique(winner * len(teams) + loser, return_counts=True)
    winner, loser = np.divmod(results, len(teams))
    return np.array(list(place)), winner, loser, count.astype(float)


def sum_by_team(teams: Indices, amounts: Array) -> Array:
    """Add up the amounts that belong to each team."""
    return np.asarray(np.bincount(teams, amounts), float)


def require_comparable(labels: NDArray[Any], winner: Indices, loser: Indices) -> None:
    """Refuse results unless a chain of wins leads from every team to every other.

    They must be sorted by winner, as `read_games` gives them.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    n = len(labels)
    rows = np.searchsorted(winner, np.arange(n + 1))
    beat: Any = csr_array((np.ones(len(loser)), loser, rows), shape=(n, n))
    n_groups, group = connected_components(beat, connection="strong")
    if n_groups == 1:
        return
    n_leagues, league = connected_components(beat, connection="weak")
    if n_leagues > 1:
        apart = league == np.bincount(league).argmin()
        raise ValueError(
            f"no game links {_names(labels[apart])} with {_names(labels[~apart])}, so "
            "their strengths cannot be compared. Fit each league by itself."
        )
    across = group[winner] != group[loser]
    unbeaten = ~np.isin(group, group[loser[across]])
    winless = ~np.isin(group, group[winner[across]])
    raise ValueError(
        f"no finite strengths exist: {_names(labels[unbeaten])} never lost to the rest, "
        f"and {_names(labels[winless])} never beat the rest. Leave such teams out, or "
        "give every team one win and one loss against an imaginary opponent."
    )


def _column(values: Any, name: str) -> list[Any]:
    # Objects, so that a number or a NaN among names is not turned into text.
    cells = np.asarray(values, dtype=None if isinstance(values, np.ndarray) else object)
    if cells.size == 0:
        raise ValueError(f"{name} is empty")
    if cells.shape not in ((cells.size,), (cells.size, 1)):
        raise ValueError(
            f"{name} must be one column of labels, but has shape {cells.shape}"
        )
    if np.ma.is_masked(values):
        cells = np.where(values.mask, np.array(None), cells)
    return list(cells.ravel().tolist())


def _teams(column: list[Any], name: str) -> set[Any]:
    try:
        teams = set(column)
    except TypeError:
        teams = {None}  # something unhashable, which the search below will find
    if not all(map(_is_label, teams)):
        row = next(i for i, cell in enumerate(column) if not _is_label(cell))
        raise ValueError(
            f"{name} has {column[row]!r} in row {row}; a label is text or a finite "
            "number. Leave out the games in which a team is unknown."
        )
    return teams


def _is_label(cell: Any) -> bool:
    return isinstance(cell, str | bytes | int) or (
        isinstance(cell, Real) and bool(np.isfinite(float(cell)))
    )


def _names(labels: NDArray[Any], most: int = 8) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(map(repr, labels[:most].tolist())) + more
