"""The update: its loss, each of its settings, and a user's own network in it."""

import json
import shutil
from functools import partial

import gymnasium
import networks
import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import SAMPLES, positions, python, state_of
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from sevens_env import SevensError, load_agent, observation_parts
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.policies import NetworkPlayer
from sevens_env._engine.records import TABLE
from sevens_env.training import train
from sevens_env.training._config import Config
from sevens_env.training._league import League
from sevens_env.training._methods.ppo import clipped_loss
from sevens_env.training._methods.rollouts import unit_scales
from sevens_env.training._optimizers import _Muon

BASE = {"steps": 3072, "batch": 1024, "evaluations": 1, "evaluation_games": 4, "threads": 1}
BASE |= {"evaluate_against": "random", "learning_rate": 0.03, "reading_share": 0, "optimizer": "adam"}
OWN = BASE | {"network": "networks:Small", "opponents": {"self": 2, "snapshots": 1, "greedy": 1}}
OWN |= {"snapshot_every": 1024, "players": [3, 5]}


def figures_of(folder, **settings):
    figures = []
    train(out=folder, callback=figures.append, **BASE | {"widths": [8]} | settings)
    return figures


def test_the_loss_and_its_gradient_are_maskable_ppos():
    env = gymnasium.make("sevens_env:Sevens-v0", observation="features")
    options = {"n_steps": 128, "batch_size": 128, "n_epochs": 1, "vf_coef": 0, "max_grad_norm": 1e9}
    model = MaskablePPO("MlpPolicy", env, 0, clip_range=0.1, ent_coef=0.3, seed=0, **options).learn(128)
    with torch.no_grad():  # far enough from the policy that played for some ratios to be clipped
        model.policy.action_net.weight.normal_(std=0.1)
    model.set_logger(Logger(None, []))
    model.train()
    theirs, logged = model.policy.action_net.weight.grad.clone(), model.logger.name_to_value
    assert 0.1 < logged["train/clip_fraction"] < 0.9

    rows, policy = next(model.rollout_buffer.get()), model.policy
    logits = policy.action_net(policy.mlp_extractor.forward_actor(rows.observations))
    advantages = (rows.advantages - rows.advantages.mean()) / (rows.advantages.std() + 1e-8)
    tried = rows.actions.long(), rows.old_log_prob[:, None], advantages[:, None]
    ours = clipped_loss(logits.masked_fill(rows.action_masks == 0, -1e9), *tried, torch.ones(128), 0.1, 0.3)
    policy.zero_grad()
    ours.total.backward()
    assert ours.total.item() == pytest.approx(logged["train/loss"], abs=1e-5)
    assert policy.action_net.weight.grad.numpy() == pytest.approx(theirs.numpy(), abs=1e-6)
    assert theirs.abs().max() > 1e-3


def test_both_schedules_run_from_the_first_value_to_the_final(tmp_path):
    figures = figures_of(tmp_path, final_learning_rate=0, entropy=0.3, final_entropy=0.6)
    assert [each["train/learning_rate"] for each in figures] == pytest.approx([0.03, 0.02, 0.01])
    assert [each["train/entropy_bonus"] for each in figures] == pytest.approx([0.3, 0.4, 0.5])


@pytest.fixture(scope="module")
def usual_weights(tmp_path_factory):
    def weights(method, **settings):
        folder = tmp_path_factory.mktemp("run")
        figures_of(folder, method=method, **settings)
        return {name: values for name, values in state_of(folder).items() if name.startswith("network/")}

    return weights, {method: weights(method) for method in ("playouts", "critic", "ranking")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "setting"),
    [
        *((method, {"entropy": 0.5}) for method in ("playouts", "critic")),
        *((method, {"clip_range": 0.001}) for method in ("playouts", "critic")),
        ("playouts", {"final_entropy": 0.5}),
        ("playouts", {"learning_rate": 0.02}),
        ("playouts", {"final_learning_rate": 0.02}),
        ("playouts", {"epochs": 2}),
        ("playouts", {"minibatches": 2}),
        ("playouts", {"batch": 512}),
        ("playouts", {"max_gradient_norm": 0.001}),
        ("playouts", {"opponents": {"greedy": 1}}),
        *((method, {"behaviour_agent": "greedy"}) for method in ("playouts", "ranking")),
        ("critic", {"optimizer": "muon"}),
        ("critic", {"gae_lambda": 0.1}),
        ("ranking", {"temperature": 1}),
    ],
    ids=str,
)
def test_each_setting_reaches_the_weights(method, setting, usual_weights):
    weights, usual = usual_weights
    assert weights(method, **setting) != usual[method]


def test_the_same_settings_give_the_same_weights(usual_weights):
    weights, usual = usual_weights
    assert weights("playouts") == usual["playouts"]


def test_with_both_stand_ins_the_network_is_not_called_to_gather(tmp_path, monkeypatch):
    asked, choose = [], NetworkPlayer.choose
    monkeypatch.setattr(NetworkPlayer, "choose", lambda *given: asked.append(1) or choose(*given))
    settings = BASE | {"method": "ranking", "playout_agent": "greedy", "callback": lambda _: False}
    train(out=tmp_path / "a", behaviour_agent="heuristic", **settings)
    assert not asked
    train(out=tmp_path / "b", **settings)
    assert asked


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="torch has had it since 2.9")
def test_muon_steps_as_torchs_does():
    generator, shapes = torch.Generator().manual_seed(0), [(12, 40), (40, 12), (12, 40), (16, 16)]
    starts = [torch.randn(shape, generator=generator) for shape in shapes]
    ours, theirs = ([each.clone().requires_grad_() for each in starts] for _ in range(2))
    optimizers = _Muon(ours), torch.optim.Muon(theirs, adjust_lr_fn="match_rms_adamw")
    for step in range(4):
        for pair in list(zip(ours, theirs, strict=True))[step % 2 :]:  # the first is not always used
            pair[0].grad = pair[1].grad = torch.randn(pair[0].shape, generator=generator)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 0.1
            optimizer.step()
            optimizer.zero_grad()
    for start, own, other in zip(starts, ours, theirs, strict=True):
        assert (own - other).norm() < 0.05 * (other - start).norm()


def test_settings_that_cannot_work_are_refused(tmp_path):
    with pytest.raises(SevensError, match="critic learns from the learner's own matches"):
        figures_of(tmp_path, method="critic", behaviour_agent="greedy")
    with pytest.raises(SevensError, match=r"agent-v1.* cannot play under"):
        train(out=tmp_path, rules="tiny", behaviour_agent=str(SAMPLES / "agent-v1.safetensors"), **BASE)
    assert not (tmp_path / "config.toml").exists()


@pytest.mark.parametrize(("mixed", "share"), [(False, 0), (True, 0.75)])
def test_mixed_tables_draws_each_other_seat_by_itself(mixed, share):
    league = League(Config(opponents={"greedy": 1, "random": 1}, mixed_tables=mixed), {})
    seats = league.lineups(np.full(4000, 4), np.random.default_rng(0))[:, :4]
    assert ((seats == 1).any(axis=1) & (seats == 2).any(axis=1)).mean() == pytest.approx(share, abs=0.03)


def test_gains_are_scaled_to_unit_size_within_each_kind_of_reward():
    tables = np.zeros(4, TABLE)
    tables["scoring"][2:] = tables["reward"][2:] = 2
    assert unit_scales(np.array([1.0, 7.0, 150.0, 50.0]), tables) == pytest.approx([0.5, 0.5, 0.1, 0.1])


def test_the_entropy_bonus_keeps_a_policy_open(tmp_path):
    closed, opened = (
        figures_of(tmp_path / str(bonus), entropy=bonus, final_entropy=bonus, epochs=4)[-1]["train/entropy"]
        for bonus in (0, 1)
    )
    assert opened > closed + 0.05


def test_snapshots_are_past_weights_and_are_played(tmp_path, monkeypatch):
    played, choose = {}, NetworkPlayer.choose

    def noting(player, *rows):
        played.setdefault(player.name, {})[player.network.tensors["layers.0.weight"].tobytes()] = True
        return choose(player, *rows)

    monkeypatch.setattr(NetworkPlayer, "choose", noting)
    figures_of(tmp_path, steps=6144, opponents={"snapshots": 1}, snapshot_every=3072, snapshots_kept=1)
    # Until the first snapshot the latest weights stand in; after it, that one alone is met.
    assert list(played["snapshots"]) == list(played["the learner"])[:4]
    assert {name.split("/")[1] for name in state_of(tmp_path) if name.startswith("snapshot/")} == {"0"}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["playouts", "critic"])
def test_a_callback_stops_a_run_of_ones_own_network_which_resumes_exactly(method, tmp_path):
    whole = train(out=tmp_path / "whole", method=method, **OWN).parent
    seen = []
    train(out=tmp_path / "cut", method=method, callback=lambda figures: bool(seen.append(figures)), **OWN)
    assert [(each["steps"], "train/loss" in each) for each in seen] == [(1024, True)]
    train(out=tmp_path / "cut", resume=True)
    assert state_of(tmp_path / "cut") == state_of(whole)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["history", "features"])
def test_a_run_plays_as_its_module_does_without_the_code_or_torch(kind, tmp_path):
    inputs = max(part.stop for part in observation_parts(kind).values())
    train(out=tmp_path, **BASE, network=networks.Small, network_options={"inputs": inputs}, observation=kind)
    module, (observations, masks) = networks.Small(inputs).eval(), positions(8, 2, kind)
    stored = safetensors.numpy.load_file(tmp_path / "weights.safetensors")
    module.load_state_dict({name: torch.tensor(values) for name, values in stored.items()})
    logits = module(torch.tensor(observations).float(), None).masked_fill(torch.tensor(masks == 0), -1e9)
    assert load_agent(tmp_path).probabilities(observations, masks) == pytest.approx(
        logits.softmax(1).detach().numpy(), abs=1e-4
    )
    script = (
        "import sys, sevens_env; sevens_env.evaluate('.', 'random', games=8); print('torch' in sys.modules)"
    )
    assert python("-c", script, cwd=tmp_path).stdout == "False\n"


def test_ones_own_network_starts_from_an_earlier_run(tmp_path):
    first = train(out=tmp_path / "a", **OWN).parent
    frozen = OWN | {"learning_rate": 0, "final_learning_rate": 0, "seed": 1, "start_from": first}
    second = train(out=tmp_path / "b", **frozen).parent
    assert state_of(second)["network/layers.0.weight"] == state_of(first)["network/layers.0.weight"]
    with pytest.raises(SevensError, match=r"layers\.0\.bias"):
        train(out=tmp_path / "c", **frozen | {"network": partial(networks.Small, width=9)})


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("networks:Narrow", r"networks:Narrow must return logits of shape \(\d+, 53\)"),
        ("networks:WithValue", "networks:WithValue must return the logits alone"),
        ("networks:ThroughNumpy", "networks:ThroughNumpy cannot be exported"),
        ("networks:Detached", "networks:Detached have no gradient"),
        ("networks:Missing", "cannot import the network networks:Missing"),
        ("builtins:dict", "must return a torch module"),
        (partial(networks.Small, 300), "fails on 'compact' rows, 266 wide"),
        (networks.Small(), "give its class or a function"),
    ],
)
def test_an_unfit_network_is_refused_by_name_before_anything_is_saved(network, message, tmp_path):
    with pytest.raises(SevensError, match=message):
        train(out=tmp_path, **BASE, network=network)
    assert not (tmp_path / "config.toml").exists()


def test_the_reading_network_trains_and_leaves_its_base_as_it_was(tmp_path):
    train(out=tmp_path, network="reading", start_from="champion", method="ranking", widths=[4, 4], **BASE)
    stored = safetensors.numpy.load_file(tmp_path / "agent.safetensors")
    champion = stored_network("champion")[0].tensors
    for name, values in champion.items():
        scale = 1 / stored_network("champion")[1].temperature if name.startswith("layers.2") else 1
        assert np.allclose(stored[f"base.{name}"], values * scale, rtol=1e-6, atol=0)
    assert stored["dense.logit.weight"].any()
    assert load_agent(tmp_path).observation == "history"


def test_a_version_2_run_resumes(tmp_path):
    run, started = shutil.copytree(SAMPLES / "run-v2", tmp_path / "run"), []
    assert load_agent(run).observation == "features"
    train(out=run, resume=True, progress=lambda done, *_: started.append(done))
    assert started == [1024, 2048]
    assert [each["steps"] for each in json.loads((run / "evaluations.json").read_text())] == [2048]
