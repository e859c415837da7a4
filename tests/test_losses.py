"""Each method's loss, against a value worked out row by row; and a module's auxiliary outputs."""

import inspect
import math

import numpy as np
import pytest
import torch
from helpers import positions
from networks import Transposed
from runs import BRIEF, read_config
from scipy.special import log_softmax, softmax
from torch import nn

from sevens_env import SevensError, export_agent, load_agent
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import encoded
from sevens_env._agents.search.playouts import movers_returns
from sevens_env._engine.batch import observe
from sevens_env._game.observations.encodings import COMPACT
from sevens_env.training import BeliefNetwork, _belief_network, ppo_loss, train
from sevens_env.training._distributed import Ranks
from sevens_env.training._learner import Learner
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._start import first_state

TINY = BRIEF | {"steps": 256, "batch": 128, "minibatches": 2}


def moved_on(**settings):
    """A batch, and the loss and logits of a network that has learned from it, so that ratios are not 1."""
    config = read_config(**TINY | {"reading_share": 0, "learning_rate": 0.02} | settings)
    learner = Learner(config, Ranks(), first_state(config), {})
    batch = learner.collect(300, random := np.random.default_rng(0))
    learner.learn(batch, random)
    legal, logits = learner.model.player(learner.model.tensors(), "").scores(batch.observations, batch.masks)
    played = [row[slots >= 0] for row, slots in zip(logits, legal, strict=True)]
    return learner, batch, learner.method.loss(learner.model, batch, 0.25), played


def ppo_by_hand(batch, played, weights):
    gains, entropies, clipped = [], [], 0
    for row, logits in enumerate(played):
        now = log_softmax(logits)
        entropies.append(-weights[row] * np.exp(now) @ now)
        for slot, advantage in zip(batch.slots[row], batch.advantages[row], strict=True):
            ratio = math.exp(now[slot] - batch.log_probabilities[row, slot])
            gains.append((min(ratio, 1.02) if advantage > 0 else max(ratio, 0.98)) * advantage)
            clipped += abs(ratio - 1) > 0.02
    assert 0 < clipped < len(gains)
    return -np.mean(gains) - (0.4 - 0.25 * (0.4 - 0.2)) * np.mean(entropies)


PPO = {"clip_range": 0.02, "entropy": 0.4, "final_entropy": 0.2}


def test_the_loss_of_playouts():
    _, batch, loss, played = moved_on(method="playouts", **PPO)
    weights = np.where(batch.advantages[:, 0] == 0, 16, 1)
    assert loss.total.item() == pytest.approx(ppo_by_hand(batch, played, weights), rel=1e-4)
    assert (batch.advantages.sum(axis=1) == 0).all()


def test_the_loss_of_the_critic():
    learner, batch, loss, played = moved_on(method="critic", **PPO)
    errors = learner.method(batch.states).detach().numpy() - batch.returns
    expected = ppo_by_hand(batch, played, np.ones(len(played))) + 0.5 * np.mean(errors**2)
    assert loss.total.item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("start", [{}, {"start_from": "champion"}])
def test_the_loss_of_ranking(start):
    _, batch, loss, played = moved_on(method="ranking", temperature=0.3, **start)
    regret = total = 0
    for logits, returns in zip(played, batch.returns, strict=True):
        for better, worse in np.ndindex(len(logits), len(logits)):
            gain = max(returns[better] - returns[worse], 0)
            regret, total = (
                regret + gain * np.logaddexp(0, 0.3 * (logits[worse] - logits[better])),
                total + gain,
            )
    assert loss.total.item() == pytest.approx(regret / total, rel=1e-4)


def test_ranking_gives_each_move_its_own_return_among_matches_of_any_length(monkeypatch):
    seen, usual = [], Rollout.positions
    monkeypatch.setattr(Rollout, "positions", lambda rollout: seen.append(usual(rollout)) or seen[-1])
    settings = {"method": "ranking", "playout_agent": "heuristic", "opponents": {"heuristic": 1}}
    _, batch, _, _ = moved_on(threads=1, tables=[{"rounds": [1, 3], "reward": "rank"}], **settings)
    ((tables, lineups),) = seen
    observations, masks = observe(tables, np.arange(len(tables)), COMPACT)
    row_of = {each.tobytes(): row for row, each in enumerate(observations)}
    players, scales = [load_player("heuristic")] * (lineups.max() + 1), []
    for observation, returns in zip(batch.observations[1:], batch.returns[1:], strict=True):
        actions = np.flatnonzero(masks[row := row_of[observation.tobytes()]])
        alone = movers_returns(tables, np.full(len(actions), row), actions, players, lineups)
        scales.append(np.ptp(returns[: len(actions)]) / np.ptp(alone))
        assert returns[: len(actions)] == pytest.approx(alone * scales[0], abs=1e-5)
    assert (len(scales) > 30, set(tables["rounds"])) == (True, {1, 3})


def test_the_loss_of_distillation_softens_both_policies():
    _, batch, loss, played = moved_on(method="distillation", teacher="champion@2", temperature=0.3)
    teacher, divergences = load_player("champion"), []
    theirs = teacher.logits(encoded(batch.observations, COMPACT, teacher.encoding), batch.masks)
    for logits, row, mask in zip(played, theirs, batch.masks, strict=True):
        target = softmax(0.3 * row[mask == 1] / teacher.temperature / 2)
        divergences.append(target @ (np.log(target) - log_softmax(0.3 * logits)))
    assert loss.total.item() == pytest.approx(np.mean(divergences), rel=1e-4)


class Guessing(Transposed):
    def __init__(self, name="holders", shape=(52, 8), shift=0):
        super().__init__()
        self.name, self.shape, self.shift, self.guess = name, shape, shift, nn.Linear(266, math.prod(shape))

    def named_outputs(self, observations, masks):
        guess = self.guess(observations / 8).reshape(-1, *self.shape)
        return {"logits": self(observations) * (1 + self.shift), self.name: guess}


@pytest.mark.parametrize(("name", "shape", "weight"), [("holders", (52, 8), 2), ("winners", (8,), 0.5)])
def test_ranking_adds_a_loss_for_each_auxiliary_output_that_it_knows(name, shape, weight):
    options = {"name": name, "shape": list(shape)}
    learner, batch, loss, _ = moved_on(
        method="ranking", network="test_losses:Guessing", network_options=options
    )
    guessed = learner.model.module.named_outputs(torch.tensor(batch.observations).float(), None)[name]
    surprises = -log_softmax(guessed.detach().numpy(), axis=-1)
    if name == "holders":
        expected = np.mean(
            [surprises[row, card, seat] for (row, card), seat in np.ndenumerate(batch.holders) if seat > 0]
        )
    else:
        expected = (surprises * batch.winners).sum(axis=1).mean()
    assert (loss.total - loss.figures["ranking_loss"]).item() == pytest.approx(weight * expected, rel=1e-4)


def test_a_reading_network_gives_a_hidden_card_only_to_a_rival():
    learner, batch, *_ = moved_on(
        network="reading", method="ranking", widths=[8, 8], start_from="champion", players=3
    )
    guessed = learner.model(batch.observations, batch.masks).auxiliary["holders"].detach().softmax(2).numpy()
    assert guessed[batch.holders > 0][:, 1:3].sum(axis=1) == pytest.approx(1)


@pytest.mark.slow
def test_a_users_copy_of_the_belief_network_learns_as_ours_does(tmp_path):
    exec(inspect.getsource(_belief_network), copied := {"__name__": "mine"})
    settings, figures = TINY | {"method": "ranking", "network_options": {"width": 8, "layers": 1}}, ([], [])
    settings |= {"playout_agent": "greedy", "opponents": {"greedy": 1}, "steps": 128}
    for index, network in enumerate((BeliefNetwork, copied["BeliefNetwork"])):
        train(out=tmp_path / str(index), network=network, callback=figures[index].append, **settings)
    assert figures[0][0]["train/holder_loss"] == figures[1][0]["train/holder_loss"]


@pytest.mark.parametrize("method", ["critic", "playouts"])
def test_ones_own_loss_trains_any_other_output(method, tmp_path):
    sizes = []

    def loss(batch):
        assert batch.outputs["load"].shape == (len(batch.logits), 3)
        sizes.append(batch.outputs["load"].square().mean())
        return ppo_loss(batch) + sizes[-1]

    options = {"name": "load", "shape": [3]}
    train(out=tmp_path, network=Guessing, network_options=options, loss=loss, method=method, **TINY)
    assert sizes[-1] < sizes[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "load"}, "nothing trains the output load"),
        ({"shape": [52, 4]}, r"holders .* must be a tensor of shape \[row, 52, 8\]"),
        ({"shift": 3}, "other logits when it learns"),
        ({"name": "logits"}, "named_outputs"),
    ],
)
def test_an_auxiliary_output_that_cannot_be_trained_is_refused(options, message, tmp_path):
    with pytest.raises(SevensError, match=message):
        train(out=tmp_path, network=Guessing, network_options=options, method="ranking", **TINY)


@pytest.mark.parametrize("suffix", [".safetensors", ".onnx"])
def test_a_temperature_is_stored_beside_the_weights_and_not_in_them(suffix, tmp_path):
    export_agent("champion@4", path := tmp_path / f"a{suffix}")
    rows, usual = positions(30, 4), load_player("champion")
    expected = softmax(np.where(rows[1], usual.logits(*rows) / (4 * usual.temperature), -np.inf), axis=1)
    assert load_agent(path).probabilities(*rows) == pytest.approx(expected, abs=1e-4)
    if suffix == ".safetensors":
        stored = load_player(path)
        assert np.array_equal(stored.logits(*rows), usual.logits(*rows))
        chances, legal = np.linspace(0.01, 0.99, len(rows[1])), rows[1] @ 2 ** np.arange(53)
        singly = list(map(stored.choose_one, rows[0], legal.tolist(), chances))
        assert singly == stored.choose(*rows, chances).tolist() != usual.choose(*rows, chances).tolist()
    else:
        with pytest.raises(SevensError, match="no temperature"):
            export_agent(f"{path}@2", tmp_path / "b.onnx")
