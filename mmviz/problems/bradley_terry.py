"""Rank teams from their wins and losses, by the MM algorithm of Hunter (2004)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mmviz.core.inputs import as_vector
from mmviz.core.problem import Array, Problem, Surrogate
from mmviz.numerics.games import read_games, require_comparable, sum_by_team


@dataclass(eq=False)
class WinsBound(Surrogate):
    """The Bradley-Terry log-likelihood, with each -log(s_i + s_j) replaced by its tangent.

    In the log-strengths theta = log s, with d = theta - theta_n,
    g(theta | theta_n) = f(theta_n) + sum of w_i d_i - e_i (exp(d_i) - 1).

    Parameters
    ----------
    anchor, value
        The log-strengths theta_n, and f(theta_n).
    wins, expected : ndarray
        Each team's wins w_i, and the wins e_i that are expected of it at the anchor.
    """

    anchor: Array
    value: float
    wins: Array
    expected: Array

    def __call__(self, theta: Array) -> float:
        """Evaluate the bound at the log-strengths theta."""
        d = theta - self.anchor
        return self.value + float(self.wins @ d - self.expected @ np.expm1(d))

    def optimize(self) -> Array:
        """Multiply each strength by w / e, which adds log(w / e) to theta."""
        w, e = self.wins, self.expected
        return self.anchor + np.log(w / e)


class BradleyTerry(Problem):
    """The log-likelihood of games in which i beats j with probability s_i / (s_i + s_j).

    The variable is the vector of log-strengths, theta = log s, so that the weakest team is
    found to as many digits as the strongest. The objective is
    f(theta) = sum over the games of log(s_winner / (s_winner + s_loser)).
    Adding a constant to all of theta changes nothing.

    Parameters
    ----------
    winners, losers : array_like
        As in `bradley_terry`.

    Attributes
    ----------
    labels : ndarray
        The teams, sorted. This is the order of theta.
    wins : ndarray
        How many games each won.
    """

    maximize = True
    scale = 1.0

    def __init__(self, winners: ArrayLike, losers: ArrayLike) -> None:
        self.labels, self.winner, self.loser, self.count = read_games(winners, losers)
        require_comparable(self.labels, self.winner, self.loser)
        self.wins = sum_by_team(self.winner, self.count)

    def objective(self, theta: Array) -> float:
        """Add up log(s_i / (s_i + s_j)) over the games that i won against j."""
        odds = np.exp(theta[self.loser] - theta[self.winner])  # s_j / s_i
        return -float(self.count @ np.log1p(odds))

    def surrogate(self, anchor: Array) -> WinsBound:
        """Count the wins e that the strengths at the anchor expect of each team."""
        i, j, count = self.winner, self.loser, self.count  # i beat j `count` times
        odds = np.exp(anchor[j] - anchor[i])  # s_j / s_i
        to_i = count / (1 + odds)  # count s_i / (s_i + s_j)
        e = sum_by_team(i, to_i) + sum_by_team(j, to_i * odds)
        f = -float(count @ np.log1p(odds))
        return WinsBound(anchor, f, self.wins, e)

    def as_start(self, start: ArrayLike) -> Array:
        """Accept one log-strength for each team."""
        return super().as_start(as_vector(start, "start", len(self.labels)))

    def __repr__(self) -> str:
        return f"BradleyTerry(<{self.count.sum():.0f} games, {len(self.labels)} teams>)"
