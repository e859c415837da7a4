"""Short versions of the examples that need no other toolkit."""

import runpy

from helpers import ROOT


def run(example, *arguments):
    return runpy.run_path(str(ROOT / f"examples/{example}.py"))["main"](*arguments)


def test_the_monte_carlo_player_beats_random():
    assert run("monte_carlo", "200").win_rate_interval[0] > 0.33


def test_the_gru_beats_the_even_guess():
    losses = run("who_holds_it", "2500")
    assert losses["gru"] < losses["even"] - 0.005


def test_an_imitation_comes_close_to_the_champion():
    assert run("imitation", "2000").win_rate > 0.23


def test_the_heuristic_beats_both_other_styles_of_passing():
    assert min(result.win_rate_interval[0] for result in run("passing_styles", "heuristic", "60000")) > 0.25


def test_magnetic_mirror_descent_is_far_less_exploitable_than_even_play(tmp_path):
    assert run("magnetic_mirror_descent", tmp_path, "100000") < 0.12  # even play has 0.27
