"""A seat sees nothing of the other hands, and redeals agree with all that it does see."""

import copy
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from helpers import mid_game, play_randomly
from scipy.stats import chisquare

import sevens_env
from sevens_env import OBSERVATION_PARTS, Game, SevensError, decode_observation


def hands_of(game):
    return [game.hand(seat) for seat in range(game.rules.players)]


def as_bytes(observation):
    return observation["observation"].tobytes() + observation["action_mask"].tobytes()


@pytest.mark.parametrize("kind", ["compact", "history", "features"])
def test_redealing_changes_nothing_that_a_seat_observes(kind):
    changed = 0
    for seed in range(60):
        game = mid_game(seed)
        env = sevens_env.env(game.rules, observation=kind)
        for seat, agent in enumerate(env.possible_agents):
            views = []
            for world in (game, game.resample(seat, seed)):
                env.reset(options={"game": world})
                views.append((as_bytes(env.observe(agent)), copy.copy(env.infos[agent])))
            changed += hands_of(env.game) != hands_of(game)
            assert views[0] == views[1]
            assert env.observe(agent)["action_mask"].any() == (seat == game.seat)
    assert changed > 250


def test_a_redeal_does_not_depend_on_the_true_hands():
    for seed in range(30):
        game = mid_game(seed)
        assert hands_of(game.resample(1, 5)) == hands_of(game.resample(1, 6).resample(1, 5))


def test_a_redeal_makes_every_past_move_legal(tmp_path):
    for seed in range(80):
        redealt = mid_game(seed).resample(seed % 3, seed)
        redealt.save(tmp_path / "game.json")
        assert hands_of(Game.load(tmp_path / "game.json")) == hands_of(redealt)


def test_an_unplayed_opening_seven_stays_with_the_first_mover():
    game = Game(seed=3)
    for seed in range(30):
        assert game.resample((game.seat + 1) % 4, seed).legal_actions() == [31]


def test_a_redeal_deals_later_rounds_anew():
    def second_deal(game):
        while game.round == 0:
            game.play(game.legal_actions()[0])
        return hands_of(game)

    game = Game(rounds=2, seed=0)
    assert second_deal(game.copy()) == second_deal(game.copy()) != second_deal(game.resample(0, 0))


def test_redeals_are_even_over_all_consistent_deals():
    def consistent_hands(seen):
        hidden = sorted(set(range(52)) - set(seen.hand) - set(seen.layout))
        return [
            hand
            for hand in combinations(hidden, seen.hand_sizes[1])
            if not set(hand) & set(seen.lacks[1]) and not (set(hidden) - set(hand)) & set(seen.lacks[2])
        ]

    def deductions(game):
        seen = decode_observation(game.observe(0))
        known = len(set(seen.lacks[1] + seen.lacks[2]) - set(seen.hand))
        return known * (not game.over and len(consistent_hands(seen)) > 2)

    game = max((play_randomly(Game(players=3, seed=seed), 42, seed) for seed in range(200)), key=deductions)
    assert deductions(game) >= 2
    drawn = Counter(tuple(game.resample(0, seed).hand(1)) for seed in range(4000))
    assert sorted(drawn) == consistent_hands(decode_observation(game.observe(0)))
    assert len(drawn) > 2
    assert chisquare(list(drawn.values())).pvalue > 1e-3


def test_a_game_from_an_observation_gives_that_observation_and_plays_on():
    for seed in range(100):
        seen = mid_game(seed).observe(seed % 3)
        rebuilt = Game.from_observation(seen if seed % 2 else seen["observation"].astype(np.float32), seed)
        assert as_bytes(rebuilt.observe(0)) == as_bytes(seen)
        assert play_randomly(rebuilt).over


def test_an_impossible_observation_is_refused():
    seen = play_randomly(Game(seed=0), 10).observe(0)["observation"]
    with pytest.raises(SevensError, match="266"):
        Game.from_observation(seen[:-1])
    for part, value, message in [("players", 9, "players"), ("hand", 1, "add up"), ("lacks", 1, "no deal")]:
        bad = seen.copy()
        bad[OBSERVATION_PARTS[part]] = value
        with pytest.raises(SevensError, match=message):
            Game.from_observation(bad)
