"""Batched agents of one's own: subclasses, functions and torch modules."""

import gymnasium
import numpy as np
import pytest
import torch
from helpers import mid_game, positions
from torch import nn

import sevens_env
from sevens_env import (
    Agent,
    AgentError,
    SevensError,
    Tables,
    collect,
    evaluate,
    export_agent,
    load_agent,
    policy_agent,
)
from sevens_env.training import train

SIZES = {
    kind: [*sevens_env.observation_parts(kind).values()][-1].stop
    for kind in ("compact", "history", "features")
}


class Highest(Agent):
    observation = "history"

    def act(self, observations, masks):
        sevens_env.decode_moves(observations)
        return 52 - masks[:, ::-1].argmax(axis=1)


def highest(seen):
    return np.flatnonzero(seen["action_mask"])[-1]


def rising(observations, masks):
    assert observations.shape[1] == SIZES["features"]
    return np.tile(np.arange(53) * 100.0, (len(masks), 1))


RISING = policy_agent(rising, "features")


class Net(nn.Module):
    def __init__(self, size):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(
            nn.Linear(size, 16), nn.BatchNorm1d(16), nn.Dropout(), nn.Tanh(), nn.Linear(16, 53)
        )

    def forward(self, observations, masks):
        assert (observations.dtype, masks.dtype) == (torch.float32, torch.bool)
        return self.layers(observations).masked_fill(~masks, -torch.inf)


@pytest.mark.parametrize("spec", [Highest(), Highest, f"{__name__}:Highest", RISING, f"{__name__}:RISING"])
def test_an_agent_of_ones_own_works_wherever_a_spec_does(spec):
    def figures(agent):
        env, envs = (
            gymnasium.make("sevens_env:Sevens-v0", opponents=agent),
            sevens_env.sb3_vec_env(3, seed=0, opponents=agent),
        )
        game = mid_game(3)
        return (
            evaluate(agent, "greedy", games=40)[0].score,
            evaluate("greedy", [agent], games=40)[0].score,
            sevens_env.tournament([agent, "greedy"], games=8).results[1].score,
            env.reset(seed=5)[0].tolist(),
            envs.reset().tolist(),
            Tables(4, seed=0).play_out(agent).tolist(),
            collect(agent, games=3).actions.tolist(),
            load_agent(agent)(game.observe(game.seat, "history")),
        )

    assert figures(spec) == figures(highest)


@pytest.mark.parametrize("kind", ["search", "reader"])
@pytest.mark.parametrize("base", [Highest(), policy_agent(Net(SIZES["features"]), "features")])
def test_an_agent_of_ones_own_can_be_searched_on(kind, base):
    searcher, game = load_agent(kind, base=base, rollouts=32), mid_game(2)
    while len(game.legal_actions()) < 2:
        game.play(game.legal_actions()[0])
    assert searcher(game.observe(game.seat, "history")) in game.legal_actions()
    with pytest.raises(SevensError, match='pass observation="history"'):
        searcher(game.observe(game.seat))


def test_an_agent_of_ones_own_can_be_trained_against(tmp_path):
    opponents = {f"{__name__}:Highest": 1}
    assert train(out=tmp_path, steps=64, evaluation_games=4, widths=[4], opponents=opponents).exists()


def answering(answer):
    return type("Cheat", (Agent,), {"act": lambda self, observations, masks: answer(masks)})()


def unmasking(masks):
    masks[:] = 1
    return np.zeros(len(masks), int)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (answering(unmasking), "chose the illegal action 2C.*Hand: "),
        (answering(lambda masks: masks.argmax(axis=1) - 53), "illegal action -"),
        (answering(lambda masks: masks.argmax(axis=1) + 64), "actions run from 0 to 52"),
        (answering(lambda masks: masks.argmax(axis=1)[1:]), "must answer with"),
        (answering(lambda masks: masks.argmax(axis=1) + 0.0), "not float64"),
        (answering(lambda masks: None), "must answer with"),
        (answering(lambda masks: 1 / 0), "raised ZeroDivisionError"),
        (policy_agent(lambda rows, masks: masks * np.nan, name="Cheat"), "not finite"),
        (
            policy_agent(lambda rows, masks: np.where(masks.cumsum(1) == 2, np.nan, 0), name="Cheat"),
            "not finite",
        ),
        (policy_agent(lambda rows, masks: np.full(masks.shape, np.inf), name="Cheat"), "not finite"),
        (policy_agent(lambda rows, masks: masks[:, :52], name="Cheat"), "logits of shape"),
        (policy_agent(lambda rows, masks: (masks, 0), name="Cheat"), "logits alone"),
    ],
)
def test_every_answer_is_checked(agent, message):
    tables = Tables(70, seed=0, skip_forced=True)
    before = tables.states
    for attempt in (
        lambda: evaluate(agent, "heuristic"),
        lambda: tables.play_out(agent),
        lambda: collect(agent),
        lambda: load_agent(agent).act(tables.observations[:9], tables.masks[:9]),
        lambda: load_agent("search", base=agent).act(tables.observations, tables.masks),
    ):
        with pytest.raises(AgentError, match=f"agent Cheat .*{message}"):
            attempt()
    assert np.array_equal(tables.states, before)


def test_a_subclass_without_act_or_with_an_unknown_observation_is_named():
    with pytest.raises(SevensError, match="Idle must define act"):
        evaluate(type("Idle", (Agent,), {})())
    with pytest.raises(SevensError, match="agent Odd: observation must be one of"):
        evaluate(type("Odd", (Highest,), {"observation": "full"})())


@pytest.mark.parametrize("kind", SIZES)
def test_a_module_is_left_as_it_was_and_exports_with_its_kind(kind, tmp_path):
    module, batch = Net(SIZES[kind]), positions(10, 8, "history")
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    agent = policy_agent(module, kind)
    export_agent(agent, tmp_path / "a.onnx")
    export_agent(module, tmp_path / "b.onnx", observation=kind)
    for name in ("a.onnx", "b.onnx"):
        exported = load_agent(tmp_path / name)
        assert exported.observation == kind
        assert exported.probabilities(*batch) == pytest.approx(agent.probabilities(*batch), abs=1e-5)
    assert len({each.score for each in evaluate([agent, exported], "random", games=200)}) == 1
    assert all(part.training for part in module.modules())
    assert all(torch.equal(tensor, before[name]) for name, tensor in module.state_dict().items())


def test_a_module_may_take_the_observations_alone_and_answer_in_bfloat16():
    class Brief(nn.Linear):
        def forward(self, observations):
            return super().forward(observations).bfloat16()

    assert evaluate(policy_agent(Brief(266, 53)), "random", games=4)[0].agent == "Brief"


def test_a_module_that_would_export_wrongly_is_refused(tmp_path):
    class Detour(nn.Linear):
        def forward(self, observations):
            return super().forward(observations) * float(observations.detach().numpy()[:, 52:104].sum())

    with pytest.raises(SevensError, match="Detour cannot be exported"):
        export_agent(Detour(266, 53), tmp_path / "a.onnx")
    with pytest.raises(SevensError, match=r"export only to \.onnx"):
        export_agent(nn.Linear(266, 53), tmp_path / "a.safetensors")
    assert not list(tmp_path.iterdir())
