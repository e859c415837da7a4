"""The three kinds of observation, in every form."""

import random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import deck_with, ids, mid_game, play_randomly, random_rules
from pettingzoo.test import api_test, parallel_api_test

import sevens_env
from sevens_env import Game, SevensError, Tables, decode_moves, features, load_agent, observation_parts

KINDS = ["compact", "history", "features"]
NAME = "sevens_env:Sevens-v0"


def history(game, seat):
    return game.observe(seat, "history")["observation"]


def test_decoded_moves_are_the_rounds_moves_from_any_seat_at_any_stage():
    games = [Game(random_rules(random.Random(seed)), seed) for seed in range(300)]
    games = [
        play_randomly(game, seed % 100 if seed % 3 else seed % 4, seed) for seed, game in enumerate(games)
    ]
    assert any(game.over for game in games)
    assert any(game.moves[:1] and game.moves[0][1] == 52 for game in games)
    rows = [history(game, 2) for game in games]
    for width in (None, 5):
        for game, seats, actions in zip(games, *decode_moves(rows, width), strict=True):
            moves = [((seat - 2) % game.rules.players, action) for seat, action in game.moves][
                -(width or 999) :
            ]
            assert list(zip(seats, actions, strict=True)) == moves + [(-1, -1)] * (len(seats) - len(moves))


def test_a_game_keeps_the_order_of_play_through_observations_redeals_and_records(tmp_path):
    for seed in range(40):
        game = mid_game(seed)
        rebuilt = Game.from_observation(game.observe(0, "history"), seed)
        game.save(tmp_path / "game.json")
        for same in (rebuilt, game.resample(0, seed), Game.load(tmp_path / "game.json"), game.copy()):
            assert (same.moves, history(same, 0).tobytes()) == (game.moves, history(game, 0).tobytes())
        assert list(sevens_env.decode_observation(history(game, 0)).played_by) == [
            a for _, a in game.moves if a != 52
        ]
        if game.round == 0:
            rebuilt.save(tmp_path / "game.json")
            assert Game.load(tmp_path / "game.json").moves == game.moves


def test_an_order_that_is_unknown_is_never_made_up():
    game = Game.from_observation(play_randomly(Game(rounds=2, seed=0), 9).observe(0), 0)
    for attempt in (
        lambda: game.moves,
        lambda: game.observe(0, "features"),
        lambda: Tables.from_games([game], observation="history"),
        lambda: Tables.from_games([game]).observe(0, "history"),
        lambda: Tables.from_games([game]).redeal(model="champion"),
        lambda: Tables.from_games([game]).game(0).moves,
    ):
        with pytest.raises(SevensError, match="order of play is unknown"):
            attempt()
    while game.round == 0:
        game.play(game.legal_actions()[0])
    assert game.moves == []


def test_rows_of_the_wrong_kind_are_refused_by_name():
    tables = Tables(9, seed=0)
    for _ in range(12):
        tables.step(tables.masks.argmax(axis=1))
    histories = tables.observe(tables.seats, "history")[0]
    swapped = histories.copy()
    swapped[:, 266:] = np.where(
        swapped[:, 266:] > 0, swapped[:, 266:].max(axis=1, keepdims=True) + 1 - swapped[:, 266:], 0
    )
    for function in (decode_moves, features, sevens_env.beliefs):
        for rows, message in [
            (tables.observations, 'pass observation="history"'),
            (features(histories), 'pass observation="history"'),
            (tables.states, "holds the hidden cards"),
            (swapped, "no game gives"),
            (histories[0], "rows of 318"),
        ]:
            with pytest.raises(SevensError, match=message):
                function(rows)
    with pytest.raises(SevensError, match="holds the hidden cards"):
        load_agent("champion").act(tables.states, tables.masks)
    agent = load_agent("heuristic")
    assert np.array_equal(agent.act(histories, tables.masks), agent.act(tables.observations, tables.masks))


def test_features_describe_a_worked_position():
    game = Game(deck=deck_with("7H 9H QH 2C", "8H", "6H", "5H"), dealer=3, sevens_first=False)
    for action in ids("7H 8H 6H 5H"):
        game.play(action)
    found = {
        name: game.observe(0, "features")["observation"][part]
        for name, part in observation_parts("features").items()
    }
    hand, nine = game.hand(0), ids("9H")[0]
    beyond = [card for card in ids("10H JH QH KH AH") if card in hand]
    assert np.flatnonzero(found["legal"]).tolist() == game.legal_actions()
    assert found["freed"][nine] ** 2 == pytest.approx(len(beyond) / 4)
    assert found["needed"][nine] ** 2 == pytest.approx((max(beyond) - nine - len(beyond)) / 4)
    assert found["released"][nine] ** 2 == pytest.approx((ids("AH")[0] - max(beyond)) / 6)
    assert found["waited"][[4, 5]] == pytest.approx([0, 2 / 10 / 4])
    assert np.argwhere(found["interest"].reshape(7, 8)).tolist() == [[0, 5], [1, 4], [2, 4]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS[1:])
def test_the_toolkits_checkers_pass(kind):
    api_test(sevens_env.env("points", observation=kind), 150)
    parallel_api_test(sevens_env.parallel_env(observation=kind), 100)
    check_env(gymnasium.make(NAME, observation=kind).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("kind", KINDS)
def test_the_one_seat_forms_show_the_learner_its_own_view_and_a_critic_all_hands(kind):
    options = {"rules": "points", "players": 8, "opponents": "greedy", "observation": kind}
    single, envs, sb3 = (
        gymnasium.make(NAME, **options),
        gymnasium.make_vec(NAME, 70, **options),
        sevens_env.sb3_vec_env(70, seed=0, **options),
    )
    (seen, info), env = single.reset(seed=0), single.unwrapped
    for _ in range(3):
        holders = env.state()[266:]
        assert np.array_equal(seen, env.game.observe(env.seat, kind)["observation"])
        assert [np.flatnonzero(holders == 1 + at).tolist() for at in range(8)] == [
            env.game.hand((env.seat + at) % 8) for at in range(8)
        ]
        seen, _, _, _, info = single.step(info["action_mask"].argmax())
    assert np.array_equal(envs.reset(seed=0)[0], sb3.reset())
    for _ in range(12):
        rows, *_ = envs.step(envs.action_masks().argmax(axis=1))
        assert rows in envs.observation_space
        assert envs.state() in envs.state_space
        assert np.array_equal(envs.state()[:, :104], rows[:, :104] > 0)
    assert np.array_equal(sb3.env_method("state"), sb3.state())


@pytest.mark.parametrize("kind", ["compact", "history", "features"])
def test_only_rules_that_need_it_get_a_wider_observation_which_starts_as_the_narrow_one(kind):
    narrow = dict(sevens_env.observation_parts(kind))
    assert dict(sevens_env.observation_parts(kind, "classic")) == narrow
    for fields in (
        {"players": 2},
        {"opening": "7C"},
        {"courts": "rank"},
        {"passes": 1},
        {"scoring": "order"},
        {"suits": "H"},
    ):
        assert narrow.items() < dict(sevens_env.observation_parts(kind, **fields)).items()
    plain, wide = (
        play_randomly(Game(seed=0, courts=courts), 30).observe(1, kind)["observation"]
        for courts in ("ten", "rank")
    )
    assert wide[: len(plain)].tolist() == plain.tolist()


def test_wide_features_count_what_each_seat_did_while_a_card_fitted():
    game = Game(
        players=3, suits="H", ranks="2-10", passes=3, deck=ids("7H 6H 8H 2H 5H 9H 10H 4H 3H"), dealer=2
    )
    for action in ids("7H pass pass pass 6H pass"):
        game.play(action)
    row, parts = (
        game.observe(0, "features")["observation"],
        sevens_env.observation_parts("features", game.rules),
    )
    hearts = {name: row[parts[name]].reshape(-1, 8)[:, 4:6] for name in ("declined", "ignored", "ours_ahead")}
    assert (4 * hearts["declined"][:2]).tolist() == [
        [0, 1],
        [1, 2],
    ]  # by seat: since 5H fitted, and since 8H did
    assert (8 * hearts["ignored"][:2]).tolist() == [[0, 1], [0, 0]]
    assert hearts["ours_ahead"][:4].T.tolist() == [[0, 0, 0, 1], [0, 0, 1, 0]]
    assert 7 * row[parts["passes_left"]][:3] == pytest.approx([2, 2, 1])
