"""What is known of an agent goes with it: through runs, files, starts and resumes."""

import json
import shutil
import tomllib
from functools import partial

import numpy as np
import onnx
import pytest
import safetensors.numpy
import torch
from helpers import SAMPLES, positions, state_of
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import Small, Transposed
from runs import read_config
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import sevens_env
from sevens_env import AgentError, Rules, SevensError, evaluate, export_agent, load_agent, policy_agent
from sevens_env._agents.formats.loading import load_player
from sevens_env.training import DeckNetwork, SuitNetwork, ppo_loss, train

BRIEF = {"steps": 256, "batch": 128, "evaluations": 1, "evaluation_games": 4, "threads": 1}
BRIEF |= {"evaluate_against": "random"}
STILL = {"learning_rate": 0, "final_learning_rate": 0}
MOVES = {"widths": [4, 4], "reading_share": 0}
TINY = Rules.load("tiny")


def probabilities(agent, rules="indian"):
    seen = sevens_env.collect("random", rules, games=12, observation="history")
    return load_agent(agent).probabilities(seen.observations, seen.masks)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for rules in ("tiny", "fan-tan"):
        train(out=folder / rules, rules=rules, **BRIEF | MOVES)
    return {name: str(folder / name) for name in ("tiny", "fan-tan")}


def test_with_no_rules_given_an_agent_plays_the_one_set_that_it_learned(runs, sevens):
    run = runs["tiny"]
    results = [
        *evaluate(run, "random", games=3),
        *evaluate("random", [["self", f"{run}@2"]], games=3),
        *evaluate("champion", opponent_pool={f"search@16:{run}": 1}, games=3),
        sevens_env.gate(run, "random", games=3).new,
        sevens_env.compare({"a": [run]}, games=100).groups[0].runs[0],
        *sevens_env.tournament([run, "random"], games=3).results,
        sevens_env.exploitability(run),
    ]
    assert {each.rules for each in results} == {TINY}
    assert sevens_env.collect(run, games=2).seats.max() <= 2
    reviewed = sevens("review", "--agent", run, "--games", 2, "--model", "heuristic").out
    played = sevens("play", "--opponents", run, typed="quit\n").out
    for text in (reviewed, played, str(results[0]), sevens("gate", run, "random", "--games", 3).out):
        assert "tiny, 3 players" in text


def test_given_rules_are_obeyed_and_given_fields_change_the_learned_ones(runs):
    assert evaluate(runs["tiny"], "random", "indian", games=4)[0].rules == Rules()
    assert evaluate(runs["fan-tan"], "random", players=5, games=5)[0].rules.scoring == "chips"


def test_agents_that_learned_different_rules_are_each_named_with_theirs(runs):
    with pytest.raises(SevensError, match=r"tiny: tiny, 3 players; .*fan-tan: fan-tan, 4 players"):
        evaluate(runs["tiny"], runs["fan-tan"])


def test_a_stock_model_learns_from_true_numbers_under_vecnormalize_and_keeps_its_rules(tmp_path):
    envs = VecNormalize(sevens_env.sb3_vec_env(8, rules="tiny", seed=0))
    model = MaskablePPO("MlpPolicy", envs, n_steps=8, batch_size=64, n_epochs=1).learn(64)
    assert len(np.unique(model.rollout_buffer.observations)) > 50
    model.save(tmp_path / "model.zip")
    export_agent(load_agent(tmp_path / "model.zip", preprocess=envs, deterministic=True), tmp_path / "a.onnx")
    result = evaluate(tmp_path / "a.onnx", "random", games=3)[0]
    assert (result.rules, result.agent_deterministic) == (TINY, True)


def test_a_model_that_was_saved_with_int8_spaces_trains_on_by_the_upgrade_step():
    envs = sevens_env.sb3_vec_env(4)
    with pytest.raises(ValueError, match="spaces do not match"):
        MaskablePPO.load(SAMPLES / "int8-policy-v1.zip", env=envs)
    spaces = {"observation_space": envs.observation_space}
    assert MaskablePPO.load(SAMPLES / "int8-policy-v1.zip", env=envs, custom_objects=spaces).learn(8)
    assert evaluate(SAMPLES / "int8-policy-v1.zip", "random", games=4)[0].rules == Rules()


@pytest.mark.parametrize(
    ("source", "suffix", "rules"),
    [
        (lambda: policy_agent(nn.Linear(266, 53)), ".onnx", "indian"),
        (lambda: "champion", ".onnx", "indian"),
        (lambda: "champion", ".safetensors", "indian"),
        (lambda: SAMPLES / "agent-v2.onnx", ".onnx", "indian"),
        (lambda: sevens_env.solve("tiny", 1), ".safetensors", "tiny"),
    ],
)
def test_an_export_picks_its_moves_as_its_source_did(source, suffix, rules, tmp_path):
    agent = load_agent(source(), deterministic=True)
    export_agent(agent, out := tmp_path / f"agent{suffix}")
    assert evaluate([agent, out], "random", rules, games=300)[1].difference.place == 0
    assert load_agent(out).deterministic


@pytest.mark.slow
@pytest.mark.parametrize("part", ["", "agent.onnx", "weights.safetensors"])
def test_a_start_keeps_the_scale_of_a_rankings_logits(part, tmp_path):
    first = train("suits", out=tmp_path / "a", method="ranking", **BRIEF)
    second = train("suits", out=tmp_path / "b", start_from=tmp_path / "a" / part, **BRIEF | STILL)
    assert probabilities(second) == pytest.approx(probabilities(first), abs=1e-4)
    assert probabilities(first).max(axis=1).mean() > 0.7


def test_a_start_from_a_released_ranking_run_keeps_its_scale_and_its_rules(tmp_path):
    stored = read_config(SAMPLES / "run-v5/config.toml")
    network = stored.model_dump(include={"network", "network_options"})
    agent = train(out=tmp_path / "a", start_from=SAMPLES / "run-v5/agent.onnx", **network | BRIEF | STILL)
    assert load_player(agent).learned == stored.main_rules
    assert probabilities(agent) == pytest.approx(probabilities(SAMPLES / "run-v5"), abs=1e-4)


@pytest.mark.parametrize("temperature", [None, 0, -1, "warm"])
def test_a_start_from_a_released_ranking_export_whose_scale_is_unknown_is_refused(temperature, tmp_path):
    model = onnx.load(SAMPLES / "run-v5/agent.onnx")
    (entry,) = (each for each in model.metadata_props if each.key == "sevens_env.origin")
    origin = json.loads(entry.value)
    origin["config"]["temperature"] = temperature
    entry.value = json.dumps(origin)
    onnx.save(model, tmp_path / "damaged.onnx")
    settings = BRIEF | {name: origin["config"][name] for name in ("network", "network_options")}
    with pytest.raises(SevensError, match="logit_scale"):
        train(out=tmp_path / "run", start_from=tmp_path / "damaged.onnx", **settings)


def test_a_reading_network_starts_with_the_play_of_its_base(runs, tmp_path):
    settings = {"network": "reading", "widths": [4, 4], "method": "ranking", "start_from": runs["tiny"]}
    agent = train(out=tmp_path, **settings | BRIEF | STILL)
    assert probabilities(agent, "tiny") == pytest.approx(probabilities(runs["tiny"], "tiny"), abs=1e-4)


class Declares(nn.Module):
    """It would run on any observation."""

    observation = "history"

    def __init__(self, width=0):
        super().__init__()
        self.layer = nn.Linear(104, 53)

    def forward(self, observations):
        return self.layer(observations[:, :104])


@pytest.mark.parametrize("config", ["suits", "own", None])
def test_a_module_gets_the_observation_that_it_declares_whatever_the_config(config, tmp_path):
    for resume in (False, True):
        assert (
            load_agent(train(config, out=tmp_path, network=Declares, resume=resume, **BRIEF)).observation
            == "history"
        )
    assert policy_agent(Declares()).observation == "history"


def test_a_config_that_contradicts_its_own_network_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text('network = "test_hand_overs:Declares"\nobservation = "features"')
    with pytest.raises(SevensError, match=r"says observation = 'features', but .* declares 'history'"):
        train(tmp_path / "a.toml", out=tmp_path / "run")


def test_a_deck_network_neither_trains_nor_plays_with_cards_that_it_cannot_see(sevens, tmp_path):
    brief = [f"--set={name}={value}" for name, value in BRIEF.items()]
    command = ["train", "small-deck", "--out", tmp_path / "run", "--ranks", "5-10", *brief]
    refusal = sevens(*command).err
    assert "cannot see cards such as 10H, 10S" in refusal
    assert sevens(*command, "--set", refusal.split("'")[1]).code == 0
    assert evaluate(tmp_path / "run", "random", "tiny", games=3)
    for agent in (tmp_path / "run", SAMPLES / "run-v3", policy_agent(DeckNetwork("tiny"))):
        for rules, cause in (
            ({"rules": "small"}, "cards such as 4H"),
            ({"rules": "tiny", "players": 4}, "4 seats"),
        ):
            with pytest.raises(SevensError, match=f"cannot see {cause}"):
                evaluate(agent, "random", **rules)
    with pytest.raises(SevensError, match="cannot see cards"):
        load_agent(tmp_path / "run").act(*positions(1, 2, "history"))


def test_a_transposed_weight_is_saved_and_resumed_as_it_is(tmp_path):
    settings = BRIEF | {"network": Transposed, "steps": 512}
    train(out=tmp_path / "whole", **settings)
    train(out=tmp_path / "parts", callback=lambda figures: figures["steps"] < 256, **settings)
    train(out=tmp_path / "parts", resume=True, **settings)
    assert state_of(tmp_path / "parts") == state_of(tmp_path / "whole")
    saved = safetensors.numpy.load_file(tmp_path / "whole/weights.safetensors")
    (module := Transposed()).load_state_dict({name: torch.tensor(each) for name, each in saved.items()})
    assert probabilities(policy_agent(module)) == pytest.approx(probabilities(tmp_path / "whole"), abs=1e-4)


def weighted(batch, weight):
    return weight * ppo_loss(batch)


def noisy(batch, weight):
    return weighted(batch, weight) * torch.rand(())


@pytest.mark.parametrize(
    "made",
    [
        lambda weight: {"loss": partial(weighted, weight=weight)},
        lambda weight: {"loss": partial(noisy, weight=weight)},
        lambda weight: {"loss": lambda batch: weighted(batch, weight)},
        lambda weight: {"network": partial(Small, dropout=0.3 + weight / 5), "widths": [64, 32]},
    ],
)
def test_a_resume_refuses_other_code_of_the_same_name(made, tmp_path):
    train(out=tmp_path, **BRIEF | MOVES | made(1.0))
    with pytest.raises(SevensError, match=r"with another (loss|network)"):
        train(out=tmp_path, resume=True, steps=512, **made(-1.0))
    assert load_player(train(out=tmp_path, resume=True, steps=512, **made(1.0))).origin["steps"] == 512


@pytest.mark.parametrize("rules", ["indian", "shichinarabe"])
def test_a_loss_changes_no_other_setting_and_the_rules_change_none(rules, tmp_path):
    for name, more in (("plain", {}), ("own", {"loss": ppo_loss, "rules": rules})):
        train(out=tmp_path / name, **BRIEF | more)
    plain, own = (read_config(tmp_path / name / "config.toml").model_dump() for name in ("plain", "own"))
    assert {name for name in plain if plain[name] != own[name]} <= {"loss", "tables", "format_version"}


NETWORKS = {"moves": MOVES, "module": {"network": partial(SuitNetwork, width=4)}}
STEPS = ["resume", "onnx", "safetensors", "likeliest", "playouts", "critic", "ranking"]


@pytest.mark.slow
@settings(max_examples=10)
@given(
    st.sampled_from(list(NETWORKS)),
    st.sampled_from(["indian", "tiny", "shichinarabe", "fan-tan"]),
    st.sampled_from(STEPS[-3:]),
    st.lists(st.sampled_from(STEPS), min_size=3, max_size=4),
)
def test_any_chain_of_hand_overs_keeps_an_agents_play_or_is_refused(
    tmp_path_factory, kind, rules, method, chain
):
    hand_over(tmp_path_factory.mktemp("chain"), kind, rules, method, chain)


def test_one_chain_of_hand_overs_keeps_an_agents_play(tmp_path):
    hand_over(tmp_path, "moves", "tiny", "ranking", ["likeliest", "critic", "resume", "safetensors"])


def hand_over(folder, kind, rules, method, chain):
    def carried(agent):
        return load_agent(agent).observation, load_player(agent).learned, load_agent(agent).deterministic

    network = NETWORKS[kind]
    agent = run = train(out=folder / "first", rules=rules, method=method, **BRIEF | network).parent
    expected, facts = probabilities(agent, rules), carried(agent)
    assert facts[1:] == (Rules.load(rules), False)
    for number, step in enumerate(chain):
        own_suffix = "safetensors" if kind == "moves" else "onnx"
        is_foreign = kind == "moves" and agent.suffix == ".onnx"
        try:
            if step == "resume":
                agent = train(out=run, resume=True, steps=512 + 256 * number, **STILL | network)
                facts = (*facts[:2], tomllib.loads((run / "config.toml").read_text())["deterministic"])
            elif step in STEPS[-3:]:
                agent = run = train(
                    out=folder / str(number), start_from=agent, method=step, **BRIEF | STILL | network
                ).parent
            else:
                out = folder / f"{number}.{own_suffix if step == 'likeliest' else step}"
                export_agent(load_agent(agent, deterministic=step == "likeliest"), out)
                agent, facts = out, (*facts[:2], facts[2] or step == "likeliest")
        except SevensError:
            assert is_foreign or (kind, step) == ("module", "safetensors")
        assert carried(agent) == facts
        assert probabilities(agent, rules) == pytest.approx(expected, abs=2e-3)


def test_a_version_3_agent_and_a_version_6_run_open_whole(tmp_path):
    stored = np.load(SAMPLES / "agent-v3-probabilities.npz")
    for name, rules in (("run-v6", "shichinarabe"), ("agent-v3.onnx", "tiny")):
        player = load_player(SAMPLES / name)
        assert (player.learned, player.deterministic) == (Rules.load(rules), True)
        assert probabilities(SAMPLES / name, rules) == pytest.approx(stored[name], abs=1e-4)
    run, started = shutil.copytree(SAMPLES / "run-v6", tmp_path / "run"), []
    train(out=run, resume=True, steps=4096, progress=lambda done, *_: started.append(done))
    assert (started[0], read_config(SAMPLES / "config-v6.toml").teacher) == (2048, "heuristic")
    assert [each["steps"] for each in json.loads((run / "evaluations.json").read_text())] == [2048, 4096]
    assert load_player(SAMPLES / "solution-v2.safetensors").deterministic


def test_an_underflowing_softmax_is_named():
    def policy(observations):
        return torch.softmax(torch.arange(53.0).expand(len(observations), 53) * 200, dim=1)

    with pytest.raises(AgentError, match="zero to every legal action"):
        evaluate(policy_agent(policy), "random", games=4)


class Casts(Small):
    def forward(self, observations, masks):
        with torch.autocast("cpu"):
            return self.layers(observations) * 50


def test_an_export_works_under_autocast_and_names_it_inside_a_forward(tmp_path):
    module = nn.Linear(266, 53)
    with torch.autocast("cpu"):
        export_agent(module, tmp_path / "a.onnx")
    assert probabilities(tmp_path / "a.onnx") == pytest.approx(probabilities(policy_agent(module)), abs=1e-4)
    with pytest.raises(SevensError, match=r"turns on torch\.autocast"):
        export_agent(Casts(), tmp_path / "b.onnx")
