"""`compiled=True` changes the PettingZoo forms' speed, and nothing else."""

import pickle
import random

import numpy as np
import pytest
from helpers import deck_with
from pettingzoo.test import api_test, parallel_api_test

import sevens_env
from sevens_env import IllegalMoveError
from sevens_env._envs import aec
from sevens_env._game.match import Match

OPTIONS = [
    *({"rules": preset} for preset in ("indian", "fan-tan", "casual", "points", "stops")),
    {"players": 8, "rounds": 3, "observation": "history", "reward": "rank"},
    {"players": 3, "observation": "features", "flat": True},
    {"max_cycles": 4},
    {"on_illegal": "penalize", "scoring": "chips", "rounds": 2},
]


def pair(make=sevens_env.env, **options):
    return make(compiled=False, **options), make(compiled=True, **options)


@pytest.mark.parametrize("reads_game", [False, True])
def test_the_default_switches_engines_at_a_reset_in_a_long_run_and_plays_the_same(reads_game, monkeypatch):
    monkeypatch.setattr(aec, "_TURNS_THAT_REPAY_LOADING", 150)
    monkeypatch.setattr(aec.SevensEnv, "_python_turns", 0)
    plain, default, in_python = sevens_env.env(compiled=False), sevens_env.env(), []
    for seed in (1, None, None, None, None):
        for env in (plain, default):
            env.reset(seed=seed)
        in_python.append(isinstance(default._match, Match))
        for _ in plain.agent_iter():
            np.testing.assert_equal(default.last(), plain.last())
            action = None if plain.last()[2] else plain.last()[0]["action_mask"].argmax()
            plain.step(action)
            default.step(action)
        if reads_game:
            assert default.game.over
    assert in_python == [True] * 3 + [reads_game] * 2
    assert isinstance(plain._match, Match)


def all_of(env):
    seen = [env.observe(agent) for agent in env.possible_agents]
    return env.agent_selection, env.last(), seen, env.rewards, env.terminations, env.truncations, env.infos


@pytest.mark.filterwarnings("ignore:.*Illegal moves cost")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_same_games_are_played_and_none_in_python(options):
    (plain, compiled), luck = pair(**options), random.Random(0)
    for seed in (3, None, None):
        plain.reset(seed=seed)
        compiled.reset(seed=seed)
        for _ in plain.agent_iter():
            np.testing.assert_equal(all_of(compiled), all_of(plain))
            choices = range(53) if "on_illegal" in options else plain.game.legal_actions()
            action = None if any(plain.last()[2:4]) else luck.choice(choices)
            plain.step(action)
            compiled.step(action)
        assert compiled.agents == []
        assert not isinstance(compiled._match, Match)
        assert compiled.game.scores == plain.game.scores


@pytest.mark.parametrize("turns", [0, 9, 70])
def test_a_game_asked_for_midway_is_whole_and_follows_later_steps(turns, tmp_path):
    plain, compiled = pair(rules="points")
    records = []
    for env in (plain, compiled):
        env.reset(seed=1)
        for turn in range(90):
            if turn == turns:
                env = pickle.loads(pickle.dumps(env))
                game = env.game
            env.step(env.last()[0]["action_mask"].argmax())
        game.save(tmp_path / "game.json")
        records.append((tmp_path / "game.json").read_text())
    assert records[0] == records[1]
    assert len(list(game.positions())) == 90


@pytest.mark.parametrize("action", [0, 52, 53, -1, 2**70, True, 31.0, None])
def test_an_illegal_move_is_refused_in_the_same_words(action):
    found = []
    for env in pair():
        env.reset(seed=0)
        with pytest.raises(IllegalMoveError) as refusal:
            env.step(action)
        found.append((str(refusal.value), all_of(env)))
    np.testing.assert_equal(*found)


def test_reset_options_still_fix_the_deal():
    env = sevens_env.env(compiled=True)
    env.reset(options={"deck": deck_with("7H 2C"), "dealer": 3})
    assert env.last()[0]["observation"][sevens_env.card_id("2C")]


def test_the_parallel_form_is_the_same_too():
    steps = []
    for env in pair(sevens_env.parallel_env, observation="features"):
        steps.append([env.reset(seed=0)])
        while env.agents:
            masks = {agent: seen["action_mask"] for agent, seen in steps[-1][-1][0].items()}
            steps[-1].append(env.step({agent: mask.argmax() for agent, mask in masks.items()}))
    np.testing.assert_equal(*steps)
    assert not isinstance(env._turns._match, Match)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_checkers_pass():
    api_test(sevens_env.env(compiled=True), num_cycles=200)
    parallel_api_test(sevens_env.parallel_env(compiled=True), num_cycles=200)
