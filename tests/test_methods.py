"""Every method and every network reaches a known figure. An untrained network wins 25% against `random`."""

import threading

import numpy as np
import pytest
import torch
from helpers import SAMPLES, state_of

from sevens_env import Game, SevensError, evaluate, load_agent
from sevens_env._engine.threads import in_order
from sevens_env.training import train

BRIEF = {"evaluations": 1, "evaluation_games": 4, "evaluate_against": "random"}
SMALL = {"steps": 100_000, "batch": 4096, "learning_rate": 0.01, "reading_share": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "settings", "least"),
    [
        ("quick", SMALL | {"method": "playouts"}, 0.46),
        ("quick", SMALL | {"method": "critic"}, 0.44),
        ("quick", SMALL | {"method": "ranking", "steps": 40_000}, 0.46),
        ("quick", SMALL | {"rules": "fan-tan", "method": "critic", "rounds": 2}, 0.38),
        ("suits", {"steps": 60_000}, 0.44),
        ("suits", {"steps": 16_384, "batch": 2048, "method": "ranking"}, 0.44),
        (
            "transformer",
            SMALL
            | {
                "steps": 24_576,
                "batch": 2048,
                "method": "ranking",
                "opponents": {"random": 1},
                "playout_agent": "heuristic",
                "network_options": {"width": 8, "heads": 1},
            },
            0.35,
        ),
    ],
    ids=str,
)
def test_a_short_run_reaches_its_known_win_rate(config, settings, least, tmp_path):
    agent = train(config, out=tmp_path, **BRIEF | settings)
    assert (
        evaluate(agent, "random", settings.get("rules"), games=4000, deterministic=True)[0].win_rate > least
    )


@pytest.mark.slow
def test_the_reading_network_learns_to_correct_a_poor_base(tmp_path):
    base = train(out=tmp_path / "base", steps=64, widths=[8], learning_rate=0, **BRIEF)
    figures = []
    agent = train(
        "master",
        out=tmp_path / "run",
        start_from=base,
        rules="indian",
        steps=40_000,
        batch=4096,
        minibatches=16,
        callback=figures.append,
        **BRIEF,
    )
    before, after = evaluate([base, agent], "random", games=4000)
    assert before.win_rate < 0.3 < 0.46 < after.win_rate
    assert figures[-1]["train/winner_loss"] < np.log(4) - 0.25


@pytest.mark.slow
def test_the_critic_learns_to_predict_returns(tmp_path):
    """With whole returns as its targets, a critic that knows nothing is left with their variance, a third."""
    figures = []
    settings = {"method": "critic", "gae_lambda": 1, "opponents": {"self": 1}, "callback": figures.append}
    train(out=tmp_path, **BRIEF | SMALL | settings)
    assert np.mean([each["train/value_loss"] for each in figures[-5:]]) < 0.31


@pytest.mark.slow
def test_the_default_run_learns_to_pass_under_house_rules(sevens, tmp_path):
    arguments = [
        "train",
        "--rules",
        "shichinarabe",
        "--out",
        tmp_path,
        "--steps",
        100_000,
        "--set",
        "batch=8192",
        "--set",
        "evaluations=1",
        "--set",
        "evaluation_games=4",
    ]
    assert sevens(*arguments).code == sevens(*arguments, "--resume").code == 0
    assert evaluate(tmp_path, "easy", "shichinarabe", games=2000)[0].win_rate > 0.6


@pytest.mark.parametrize("method", ["playouts", "critic", "ranking"])
def test_one_run_mixes_old_and_new_rules_and_resumes_exactly(method, tmp_path):
    tables = (
        "[[tables]]\nrules = 'shichinarabe'\n[[tables]]\nrules = 'points'\n[[tables]]\nrules = "
        "'tiny'\npasses = [0, 1]"
    )
    (tmp_path / "mix.toml").write_text(f"steps = 2048\nbatch = 1024\nmethod = '{method}'\n{tables}")
    whole = train(tmp_path / "mix.toml", out=tmp_path / "whole", **BRIEF).parent
    train(tmp_path / "mix.toml", out=tmp_path / "cut", callback=lambda _: False, **BRIEF)
    assert state_of(train(out=tmp_path / "cut", resume=True).parent) == state_of(whole)
    agent = load_agent(whole)
    for rules in ("indian", "shichinarabe"):
        game = Game(rules, 0)
        assert agent(game.observe(game.seat, agent.observation)) in game.legal_actions()


def test_a_run_repeats_whatever_its_threads_did_before(tmp_path):
    def use_torch(count):
        meeting.wait()  # so that each thread takes one
        torch.get_num_threads(), torch.set_num_threads(count)

    before, meeting = torch.get_num_threads(), threading.Barrier(2)
    for count in (1, 2):
        with in_order(use_torch, [count] * 2, 2) as done:
            list(done)
        torch.set_num_threads(before)
        train(
            out=tmp_path / str(count), method="critic", steps=2048, batch=1024, rules="shichinarabe", **BRIEF
        )
    assert state_of(tmp_path / "1") == state_of(tmp_path / "2")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"rules": "shichinarabe", "opponents": {SAMPLES / "agent-v1.safetensors": 1}},
            "cannot play under .*champion and master",
        ),
        ({"rules": "shichinarabe", "scoring": ["order", "pips"]}, "tables.1: scoring=pips .* knockout needs"),
    ],
)
def test_a_run_that_could_not_play_its_rules_is_refused(settings, message, tmp_path):
    with pytest.raises(SevensError, match=message):
        train(out=tmp_path, steps=64, **settings)
