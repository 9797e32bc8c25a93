"""Logistic regression and Bradley-Terry."""

from functools import partial
from typing import Any

import choix
import numpy as np
from sklearn.linear_model import LogisticRegression
from statsmodels.api import Logit, add_constant

import mmviz
from benchmarks.race import Race, Shape


def _cases(shape: Shape, rng: np.random.Generator) -> Any:
    """Draw predictors with correlation 0.5, and log-odds that spread by about 1.5."""
    rows, columns, _ = shape
    X = (rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))) / np.sqrt(2)
    signal = X @ rng.normal(size=columns)
    return X, (1.5 * signal / signal.std() + rng.logistic(size=rows) > 0).astype(float)


def _logistic_loss(data: Any, beta: Any) -> float:
    X, y = data
    return float(np.logaddexp(0, (1 - 2 * y) * (beta[0] + X @ beta[1:])).sum())


def _statsmodels(data: Any) -> Any:
    return Logit(data[1], add_constant(data[0])).fit(disp=0).params


def _scikit_learn(data: Any, **options: Any) -> Any:
    fit = LogisticRegression(C=np.inf, **options).fit(*data)
    return np.append(fit.intercept_, fit.coef_)


def _teams(games: int) -> int:
    return max(10, games // 100)


def _season(shape: Shape, rng: np.random.Generator) -> Any:
    """Give each library the games in the form that it asks for."""
    games, teams = shape.rows, _teams(shape.rows)
    skill, i = rng.normal(size=teams), rng.integers(teams, size=games)
    j = (i + rng.integers(1, teams, games)) % teams
    won = skill[i] - skill[j] + rng.logistic(size=games) > 0
    winners, losers = np.where(won, i, j), np.where(won, j, i)
    return winners, losers, list(zip(winners.tolist(), losers.tolist(), strict=True))


def _choix(data: Any) -> Any:
    return np.exp(choix.ilsr_pairwise(_teams(len(data[0])), data[2]))


RACES = [
    Race(
        job="Logistic regression",
        peer=peer,
        target=target,
        classroom=Shape(200, 5),
        data=_cases,
        loss=_logistic_loss,
        ours=lambda data: mmviz.logistic_regression(*data).x,
        theirs=theirs,
        matched=(theirs[""], lambda d, n: mmviz.logistic_regression(*d, max_iter=n).x),
    )
    for peer, target, theirs in [
        ("statsmodels `Logit`", 3, {"": _statsmodels}),
        (
            "scikit-learn, no penalty",
            2,
            {"": _scikit_learn, "tol=1e-6": partial(_scikit_learn, tol=1e-6)},
        ),
    ]
] + [
    Race(
        job="Bradley-Terry",
        peer="choix `ilsr_pairwise`",
        classroom=Shape(200),
        data=_season,
        size=lambda shape: f"{shape.rows:,} games, {_teams(shape.rows):,} teams",
        loss=lambda data, s: float(np.log1p(s[data[1]] / s[data[0]]).sum()),
        ours=lambda data: mmviz.bradley_terry(*data[:2]).strengths,
        theirs={"": _choix},
        matched=(
            _choix,
            lambda data, n: mmviz.bradley_terry(*data[:2], max_iter=n).strengths,
        ),
    )
]
