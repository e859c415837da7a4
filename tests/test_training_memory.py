"""The trainer with a network that has memory."""

import numpy as np
import pytest
import torch
from networks import Gru, Lstm
from runs import BRIEF, read_config
from safetensors.numpy import load_file

from sevens_env import SevensError, collect, evaluate, load_agent, recurrent_agent
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env.training import exploit, ppo_loss, train
from sevens_env.training._distributed import Ranks
from sevens_env.training._learner import Learner
from sevens_env.training._methods import rollouts
from sevens_env.training._start import first_state

TINY = BRIEF | {"steps": 1024, "batch": 256, "minibatches": 2}


def learner_of(network, **settings):
    config = read_config(network=network, threads=1, batch=256, learning_rate=0.03, **settings)
    return Learner(config, Ranks(torch.device("cpu")), first_state(config), {})


@pytest.mark.parametrize(
    ("network", "settings"),
    [
        ("networks:Lstm", {"opponents": {"self": 1}}),
        ("networks:Gru", {"rounds": 3, "players": 3, "opponents": {"self": 1, "random": 1}}),
        ("sevens_env.training:LstmNetwork", {"observation": "features"}),
    ],
)
def test_the_logits_that_are_replayed_are_those_that_chose_the_moves(network, settings, monkeypatch):
    chose, picked = {}, RecurrentPlayer.picked

    def keep(player, scores, observations, masks, chances):
        for row, logits in enumerate(scores[1]):
            chose[observations[row].tobytes()] = logits[: masks[row].sum()]
        return picked(player, scores, observations, masks, chances)

    learner, random, rows, forgetful = learner_of(network, **settings), np.random.default_rng(0), 0, 0
    learner.update()  # a new network's last layer may be zero
    monkeypatch.setattr(RecurrentPlayer, "picked", keep)
    monkeypatch.setattr(rollouts, "_CHOICES_IN_A_ROUND", 80)  # so that it deals too few, and deals again
    for batch in learner.method.minibatches(learner.collect(600, random), random, 3):
        replayed = learner.model(batch.observations, batch.masks, batch.starts).logits.detach()
        alone = learner.model(batch.observations, batch.masks).logits.detach()
        forgetful = max(forgetful, (replayed - alone).abs().max())
        for observation, logits, old in zip(
            batch.observations, replayed, batch.log_probabilities, strict=True
        ):
            played = torch.tensor(chose[observation.tobytes()]).float()
            assert logits[: len(played)] == pytest.approx(played, abs=1e-4)
            assert old[: len(played)] == pytest.approx(played.log_softmax(0), abs=1e-4)
            rows += 1
    assert rows == 600
    assert forgetful > 0.01, "so the memory matters here"


def test_the_gradient_reaches_back_to_the_first_state():
    learner, random = learner_of("networks:Gru"), np.random.default_rng(0)
    batch = learner.collect(100, random)
    logits = learner.model(batch.observations, batch.masks, batch.starts).logits
    logits[torch.tensor(~batch.starts), 0].sum().backward()
    assert learner.model.module.first.grad.abs().sum() > 0


def test_a_snapshot_keeps_the_first_state_that_it_had():
    learner, data = learner_of("networks:Gru"), collect("random", games=2)
    snapshot = learner.model.player(learner.weights, "snapshot")
    episode = data.observations, data.masks, np.arange(len(data.observations)) == 0
    before = snapshot.scores_along(*episode)[1]
    learner.model.module.first.data += 1
    assert np.array_equal(snapshot.scores_along(*episode)[1], before)


def test_it_meets_its_snapshots_resumes_exactly_and_ends_as_an_onnx_agent(tmp_path):
    settings = TINY | {"network": Lstm, "opponents": {"self": 1, "snapshots": 1}, "snapshot_every": 256}
    whole = train(out=tmp_path / "whole", **settings)
    train(out=tmp_path / "cut", callback=lambda figures: figures["steps"] < 512, **settings)
    train(out=tmp_path / "cut", resume=True)
    weights, resumed = (load_file(tmp_path / name / "weights.safetensors") for name in ("whole", "cut"))
    assert all(np.array_equal(weights[name], resumed[name]) for name in weights)
    assert whole.suffix == ".onnx"
    assert (tmp_path / "whole" / "learning-curve.png").exists()

    module = Lstm()
    module.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    own = recurrent_agent(module, module.initial_state, deterministic=True)
    saved, original = evaluate([load_agent(whole, deterministic=True), own], "random", games=200)
    assert saved.score == original.score


def test_it_starts_from_its_earlier_run_and_takes_a_loss(tmp_path):
    first = train(out=tmp_path / "first", network=Gru, **TINY)
    still = {"learning_rate": 1e-12, "loss": ppo_loss}
    again = train(out=tmp_path / "again", network=Gru, start_from=tmp_path / "first", seed=1, **still, **TINY)
    one, other = evaluate([first, again], "random", games=200, deterministic=True)
    assert one.score == other.score


@pytest.mark.parametrize("more", [{"method": "playouts"}, {"method": "ranking"}, {"method": "distillation"}])
def test_the_other_methods_refuse_it(more, tmp_path):
    teacher = {"teacher": "heuristic"} if more["method"] == "distillation" else {}
    with pytest.raises(SevensError, match=f"has memory, so it learns .* by critic; not by {more['method']}"):
        train(out=tmp_path / "run", network=Lstm, **more, **teacher, **TINY)
    assert not (tmp_path / "run").exists()


class WithOutputs(Gru):
    def named_outputs(self, observations, masks):
        raise NotImplementedError


def test_auxiliary_outputs_that_it_could_not_learn_from_are_refused(tmp_path):
    with pytest.raises(SevensError, match="has memory, so the trainer cannot call its named_outputs"):
        train(out=tmp_path, network=WithOutputs, **TINY)


@pytest.mark.slow
def test_a_best_response_can_start_from_it(tmp_path):
    train("lstm", out=tmp_path / "first", **TINY)
    exploit("greedy", start_from=tmp_path / "first", steps=256, games=40, out=tmp_path / "response")
    assert "LstmNetwork" in (tmp_path / "response/config.toml").read_text()


@pytest.mark.slow
def test_the_shipped_config_beats_greedy_by_more_than_random_play_does(tmp_path):
    agent = train("lstm", out=tmp_path, steps=60_000, **BRIEF)
    assert evaluate(agent, "greedy", games=2000)[0].win_rate_interval[0] > 0.4
