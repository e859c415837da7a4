"""`moves` and `reading` under house rules, distillation, and the default run's two stages."""

import json
import shutil

import numpy as np
import pytest
import torch
from helpers import SAMPLES, house_rules, mid_game, state_of
from onnxruntime.quantization import quantize_dynamic
from runs import read_config

import sevens_env
from sevens_env import SevensError, evaluate, export_agent, load_agent
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.loading import load_player
from sevens_env._game.game import match_of
from sevens_env._game.observations.encodings import WIDE_HISTORY, converted
from sevens_env.training import train
from sevens_env.training._models.embedding import BagSums
from sevens_env.training._models.making import make_model

BRIEF = {"batch": 512, "evaluations": 1, "evaluation_games": 4, "threads": 1, "evaluate_against": "random"}


def seen_in(games):
    seen = [match_of(game).observe(game.seat, WIDE_HISTORY) for game in games]
    return tuple(np.stack([each[part] for each in seen]) for part in ("observation", "action_mask"))


@pytest.fixture(scope="module")
def games():
    return [game for seed in range(700) if len((game := mid_game(seed, house_rules)).legal_actions()) > 1]


@pytest.mark.parametrize("name", ["champion", "master", "one that counts pips"])
def test_a_network_is_the_same_in_numpy_compiled_torch_and_onnx_under_any_rules(name, games, tmp_path):
    if "pips" in name:
        settings = {"scoring": "pips", "passes": 2, "steps": 1024, "learning_rate": 0.05, "reading_share": 0}
        name = train(out=tmp_path / "run", **settings, **BRIEF)
    (observations, masks), agent = seen_in(games), load_agent(name, temperature=10)
    expected = agent.probabilities(observations, masks)
    few = np.array_split(np.arange(len(masks)), 10)
    singly = np.concatenate([agent.probabilities(observations[rows], masks[rows]) for rows in few])
    export_agent(name, tmp_path / "a.onnx", rules="shichinarabe")
    for found in (singly, load_agent(tmp_path / "a.onnx", temperature=10).probabilities(observations, masks)):
        assert found == pytest.approx(expected, abs=1e-4)
    network = stored_network(name)[0]
    fields = {
        "network": network.shape.kind,
        "widths": network.shape.widths,
        "observation": network.shape.observation,
    }
    config = read_config(SAMPLES / "config-v6.toml").model_copy(update=fields)
    model = make_model(config, network.tensors, stored_network(name)[1].temperature, {}, torch.device("cpu"))
    by_slot = (model(converted(observations, WIDE_HISTORY, model.encoding), masks).logits / 10).softmax(1)
    legal = np.arange(9) < masks.sum(axis=1, keepdims=True)
    assert by_slot.detach().numpy()[legal] == pytest.approx(expected[masks == 1], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "rules"), [("champion", "indian"), ("master", "indian"), ("master", "shichinarabe")]
)
def test_a_quantised_export_is_smaller_and_makes_nearly_the_same_moves(name, rules, tmp_path):
    export_agent(name, whole := tmp_path / "a.onnx", rules=rules)
    quantize_dynamic(whole, small := tmp_path / "b.onnx")
    seen = sevens_env.collect(name, rules, games=20, observation="history")
    moves = [
        load_agent(each, deterministic=True).act(seen.observations, seen.masks) for each in (whole, small)
    ]
    assert (moves[0] == moves[1]).mean() > 0.85
    assert small.stat().st_size < 0.6 * whole.stat().st_size


@pytest.mark.parametrize("width", [5, 32, 70])
def test_the_embeddings_gradient_is_torchs(width):
    ours, rows, offsets = BagSums(9, width), torch.tensor([3, 3, 1, 8, 0, 3]), torch.tensor([0, 2, 2, 5])
    weights = torch.randn(4, width)
    theirs = torch.nn.functional.embedding_bag(rows, ours.weight, offsets, mode="sum")
    gradients = [
        torch.autograd.grad((each * weights).sum(), ours.weight)[0] for each in (ours(rows, offsets), theirs)
    ]
    assert torch.allclose(*gradients, atol=1e-6)


@pytest.mark.parametrize("name", ["champion", "master"])
def test_a_shipped_network_beats_the_heuristic_under_house_rules(name):
    for rules in ({"rules": "shichinarabe"}, {"players": 2}, {"rules": "small"}):
        assert evaluate(name, "heuristic", games=16_000, **rules)[0].reward_interval[0] > 0


def test_master_weighs_the_match_totals():
    seen = sevens_env.collect("master", games=40, rounds=3, scoring="pips", observation="history")
    level, master = seen.observations.copy(), load_agent("master", deterministic=True)
    level[:, sevens_env.OBSERVATION_PARTS["totals"]] = 0
    assert (master.act(level, seen.masks) != master.act(seen.observations, seen.masks)).mean() > 0.01


@pytest.mark.parametrize("source", ["agent-v1.safetensors", "agent-v2.safetensors"])
def test_a_network_from_must_play_rules_takes_new_rows_and_keeps_its_play(source, tmp_path):
    tables = [{"rules": "indian"}, {"rules": "shichinarabe"}]
    still = {"learning_rate": 0, "final_learning_rate": 0, "steps": 64, "tables": tables}
    agent = train(
        out=tmp_path, start_from=SAMPLES / source, reading_share=0.5 * ("v2" in source), **BRIEF | still
    )
    seen = sevens_env.collect("random", games=8, observation="history")
    before, after = (
        load_agent(each).probabilities(seen.observations, seen.masks) for each in (SAMPLES / source, agent)
    )
    assert after == pytest.approx(before, abs=1e-4)
    assert evaluate(agent, "random", "shichinarabe", games=4)[0].games == 4


@pytest.mark.parametrize("teacher", ["greedy", "champion"])
def test_a_student_learns_its_teachers_moves(teacher, tmp_path):
    rules = {"rules": "shichinarabe", "batch": 8192, "minibatches": 16, "steps": 60_000, "reading_share": 0}
    student = train("distil", out=tmp_path, teacher=teacher, **BRIEF | rules)
    seen = sevens_env.collect(teacher, "shichinarabe", games=100, deterministic=True)
    assert (
        load_agent(student, deterministic=True).act(seen.observations, seen.masks) == seen.actions
    ).mean() > 0.62


def test_a_teacher_and_distillation_go_together(tmp_path):
    for settings in ({"teacher": "master"}, {"method": "distillation"}):
        with pytest.raises(SevensError, match="go together"):
            train(out=tmp_path, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [512, 1024, 1536])
def test_the_default_run_ends_with_a_reading_network_and_resumes_exactly_in_either_stage(stop, tmp_path):
    settings = BRIEF | {"steps": 2048, "reading_share": 0.5, "evaluations": 2, "rules": "shichinarabe"}
    train(out=tmp_path / "whole", **settings)
    train(out=tmp_path / "cut", callback=lambda figures: figures["steps"] < stop, **settings)
    train(out=tmp_path / "cut", resume=True)
    assert state_of(tmp_path / "cut") == state_of(tmp_path / "whole")
    kinds = [
        stored_network(tmp_path / f"cut/checkpoints/step-{steps}.safetensors")[0] for steps in (1024, 2048)
    ]
    assert [each.shape.kind for each in kinds] == ["moves", "reading"]
    assert np.array_equal(kinds[0].tensors["layers.0.weight"], kinds[1].tensors["base.layers.0.weight"])


def test_a_stored_config_run_or_record_that_names_a_retired_agent_gets_its_successor(sevens, tmp_path):
    (tmp_path / "a.toml").write_text(
        'start_from = "points-specialist"\nevaluate_against = ["search@16:Veteran"]\n'
        '[opponents]\nchampion = 1\nall-rounder = 2\n"veteran@2" = 1'
    )
    config = read_config(tmp_path / "a.toml")
    assert (config.start_from, config.evaluate_against) == ("champion", ["search@16:champion"])
    assert config.opponents == {"champion": 3, "champion@2": 1}
    run = shutil.copytree(SAMPLES / "run-v5-retired", tmp_path / "run")
    assert load_player(train(out=run, resume=True, steps=256)).origin["steps"] == 256
    record = json.loads((SAMPLES / "record-v2.json").read_text())
    record |= {"names": ["You", "all-rounder 1", "veteran 2"], "rounds": record["rounds"][:1]}
    (tmp_path / "game.json").write_text(json.dumps(record))
    assert sevens("play", "--from", tmp_path / "game.json").code == 0
    assert json.loads((tmp_path / "game.json").read_text())["agents"] == [None, "champion", "champion"]
    assert (
        "choose from random, greedy, heuristic, easy, medium, search, reader, champion"
        in sevens("evaluate", "veteran").err
    )


def test_what_was_stored_with_sleuth_goes_on_with_master(sevens, tmp_path):
    (tmp_path / "a.toml").write_text(
        'method = "distillation"\nteacher = "Sleuth"\nstart_from = "sleuth"\n'
        'network = "sevens_env.training:BeliefNetwork"\n[opponents]\nmaster = 1\nsleuth = 2'
    )
    config = read_config(tmp_path / "a.toml")
    assert (config.teacher, config.start_from, config.opponents) == ("master", "", {"master": 3})
    run = shutil.copytree(SAMPLES / "run-v6-retired", tmp_path / "run")
    assert load_player(train(out=run, resume=True, steps=256)).origin["steps"] == 256
    game = shutil.copy(SAMPLES / "record-v3-retired.json", tmp_path / "game.json")
    assert sevens("play", "--from", game).code == 0
    assert json.loads(game.read_text())["agents"] == [None, "master", "master@2"]
