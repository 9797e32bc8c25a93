"""Bradley-Terry strengths against closed forms and choix."""

import choix
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mmviz import BradleyTerry, ConvergenceWarning, bradley_terry


def season(seed=0, teams=8, games=200):
    rng = np.random.default_rng(seed)
    skill, i = rng.normal(size=teams), rng.integers(teams, size=games)
    j = (i + rng.integers(1, teams, games)) % teams
    won = skill[i] - skill[j] + rng.logistic(size=games) > 0
    return np.where(won, i, j), np.where(won, j, i)


def test_three_wins_to_one():
    fit = bradley_terry(["b", "b", "b", "a"], ["a", "a", "a", "b"])
    assert fit.labels.tolist() == ["a", "b"] and list(fit.ranking) == ["b", "a"]
    assert_allclose(fit.strengths, [0.25, 0.75])
    assert fit.ranking["b"] == pytest.approx(0.75)
    assert fit.value == pytest.approx(3 * np.log(0.75) + np.log(0.25))


@pytest.mark.parametrize("teams, games", [(3, 60), (8, 200), (60, 3000)])
def test_agrees_with_choix(teams, games):
    winners, losers = season(1, teams, games)
    peer = np.exp(choix.ilsr_pairwise(teams, list(zip(winners, losers, strict=True))))
    fit = bradley_terry(winners, losers)
    assert_allclose(fit.strengths, peer / peer.sum(), rtol=1e-6)
    s = np.exp(fit.iterates)
    chances = s[:, winners] / (s[:, winners] + s[:, losers])
    assert_allclose(fit.values, np.log(chances).sum(axis=1))


def test_plain_steps_are_hunters():
    winners, losers = season()
    wins, s = np.zeros((8, 8)), np.arange(1.0, 9)
    np.add.at(wins, (winners, losers), 1)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = bradley_terry(
            winners, losers, start=np.log(s), accelerate=None, max_iter=10
        )
    assert fit.n_iter == 10
    for iterate in fit.iterates:
        assert_allclose(np.exp(iterate), s / s.sum())
        s = wins.sum(axis=1) / ((wins + wins.T) / (s + s[:, None])).sum(axis=1)


def test_a_ladder_is_right_down_to_its_weakest_team():
    above = np.repeat(np.arange(29), 9)  # each beats the next nine times in ten
    fit = bradley_terry(np.r_[above, 1:30], np.r_[above + 1, 0:29])
    assert_allclose(fit.strengths[:-1] / fit.strengths[1:], 9, rtol=1e-5)


def test_two_busy_leagues_joined_by_four_games():
    (a, b), (c, d) = season(1, games=20_000), season(2, games=20_000)
    fit = bradley_terry(np.r_[a, c + 8, 0, 0, 0, 8], np.r_[b, d + 8, 8, 8, 8, 0])
    assert fit.ranking[0] / fit.ranking[8] == pytest.approx(3, rel=1e-4)


def test_the_result_and_the_problem_have_the_same_x():
    fit, problem = bradley_terry(*season()), BradleyTerry(*season())
    assert problem.objective(fit.x) == pytest.approx(fit.value, rel=1e-13)
    assert_allclose(problem.surrogate(fit.x).expected, problem.wins, rtol=1e-6)
    assert repr(problem) == "BradleyTerry(<200 games, 8 teams>)"


def test_naming_the_default_accelerator_changes_nothing():
    above = np.repeat(np.arange(99), 9)
    games = np.r_[above, 1:100], np.r_[above + 1, 0:99]
    default, named = bradley_terry(*games), bradley_terry(*games, accelerate="squarem")
    assert "Nesterov" in default.message
    np.testing.assert_array_equal(named.iterates, default.iterates)


def test_games_with_different_indexes_are_refused():
    winners, losers = map(pd.Series, season())
    with pytest.raises(ValueError, match="different pandas indexes"):
        bradley_terry(winners, losers.sort_values())


def test_containers_do_not_matter():
    winners, losers = season()
    clean, names = bradley_terry(winners, losers).x, np.array(list("abcdefgh"))
    for wrap in (
        list,
        lambda c: c.astype("f4"),
        lambda c: c + 10**17,
        lambda c: names[c],
        lambda c: pd.Series(names[c], index=np.arange(len(c))[::-1]),
        lambda c: pd.Series(names[c], dtype="category"),
        lambda c: pd.DataFrame({"team": c}),
    ):
        assert_allclose(bradley_terry(wrap(winners), wrap(losers)).x, clean)


@pytest.mark.parametrize(
    "winners, losers, cause",
    [
        ("abc", "bcb", "'a' never lost to the rest"),
        ("aba", "bac", "'c' never beat the rest"),
        ("abcda", "badcc", "'a', 'b' never lost to the rest, and 'c', 'd' never beat"),
        ("abcd", "badc", "no game links 'a', 'b' with 'c', 'd'"),
        ("ab", "b", "winners has 2 labels but losers has 1"),
        ("aba", "baa", "both have 'a' in row 2"),
        ("", "", "winners is empty"),
        (["a", None], "ba", "winners has None in row 1"),
        ("ab", ["b", np.nan], "losers has nan in row 1"),
        ("ab", ["b", pd.NA], "losers has <NA> in row 1"),
        ([1, np.inf], [2, 1], "winners has inf in row 1"),
        ([1, "a"], ["a", 1], "mix text and numbers"),
        ([[1, 2], [2, 1]], [1, 2], "one column"),
        ([[1, 2], [2]], [1, 2], "in row 0"),
    ],
)
def test_refusals(winners, losers, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        bradley_terry(list(winners), list(losers))


@pytest.mark.parametrize("start", [[1, np.inf], [1, 2, 3], [1, np.nan]])
def test_a_bad_start_is_refused(start):
    with pytest.raises(ValueError, match="start"):
        bradley_terry([0, 1], [1, 0], start=start)
