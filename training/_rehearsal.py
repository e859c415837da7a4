"""Every stage is tried on a few decisions before a run writes anything, with any code of the user's."""

import json
import logging
import tempfile
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from sevens_env._agents.formats.agent_file import AgentMetadata
from sevens_env._agents.formats.onnx_player import read_onnx_player
from sevens_env._agents.modules import evaluating
from sevens_env._agents.networks.slots import EMPTY
from sevens_env._agents.player import Player
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._agents.trials import trial_positions
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.rules import MAX_PLAYERS, Rules
from sevens_env._util import outputs
from sevens_env._util.errors import SevensError
from sevens_env.training._config import OWN
from sevens_env.training._distributed import Ranks, checked_device
from sevens_env.training._learner import Learner, seeded_torch
from sevens_env.training._methods.ppo import Batch
from sevens_env.training._models.model import ABSENT, NAN_GRADIENT
from sevens_env.training._runs.checkpointer import evaluation_opponents
from sevens_env.training._runs.folder import RunFolder
from sevens_env.training._runs.state import LearnerState, RunInfo
from sevens_env.training._settings.plan import Plan
from sevens_env.training._start import first_state, start_of, temperature_of

_DECISIONS = 64
_SAME_PLAY = 1e-4  # in a probability
_SHAPES = {"holders": (DECK_SIZE, MAX_PLAYERS), "winners": (MAX_PLAYERS,)}


def rehearse(
    plan: Plan, info: RunInfo, state: LearnerState | None, folder: RunFolder, supplied: dict[str, Any]
) -> RunInfo:
    """Returns `info` with the marks of the code. Untrained agents stand in for those of later stages."""
    names, marks, has_muon = list(plan.stages)[info.stage :], dict(info.code), False
    ranks = Ranks(checked_device(plan.first.device))
    with tempfile.TemporaryDirectory() as path, seeded_torch(0, ranks.device):
        scratch = RunFolder(path)
        for name in names:
            config = plan.ordinary(
                name, lambda each: (scratch if each in names else folder).of_stage(each).path
            )
            learner = Learner(config, ranks, state or first_state(config), supplied)
            _check_memories(learner, evaluation_opponents(config, supplied))
            if config.kind == OWN:
                _check_module(learner, folder)
            if name != names[-1]:
                scratch.of_stage(name).write_agent([outputs.RUN_AGENT], learner, {})
            _try_a_step(learner)
            marks[name] = _marks_of(learner, supplied)
            _check_marks(marks[name], info.code.get(name, {}), folder)
            state, has_muon = None, has_muon or learner.optimizer.has_muon
    if plan.asks_for_muon and not has_muon and not info.steps:
        raise SevensError(
            "optimizer would have no effect: Muon takes only linear layers that are over 8 wide"
        )
    return info.with_changes(code=marks)


def _check_memories(learner: Learner, judges: dict[str, Player]) -> None:
    """A trial could miss a rare table. A state can be rebuilt only in a match's first round."""
    config = learner.config
    for spec, player in (judges | learner.league.fixed).items():
        is_rebuilt = spec in (config.teacher, config.playout_agent) or (
            spec in config.opponents and "playout_agent" in learner.method.reads
        )
        base = getattr(player, "base", player if is_rebuilt else None)  # a search always rebuilds it
        if isinstance(base, RecurrentPlayer) and any(max(mix.choices("rounds")) > 1 for mix in config.tables):
            raise SevensError(
                f"{spec} has memory, so it cannot take up a position after a match's first round, as it "
                "would have to here. Train with rounds=1, or meet it as an opponent under the method critic"
            )


def _check_module(learner: Learner, folder: RunFolder) -> None:
    config, model, name = learner.config, learner.model, f"the network {learner.config.network}"
    if model.has_memory and not learner.method.takes_memory:
        raise SevensError(
            f"{name} has memory, so it learns from whole matches, by critic; not by {config.method}"
        )
    if model.has_memory and hasattr(model.module, "named_outputs"):
        raise SevensError(f"{name} has memory, so the trainer cannot call its named_outputs")
    whole: Any = model.player(learner.weights, name)
    player = getattr(whole, "cell", whole)  # which plays a first turn
    trials = player.trials()
    try:
        if not learner.steps:
            player.check_sees(config.requirements)
    except SevensError as error:
        changed = {key: each for key, each in vars(config.main_rules).items() if each != getattr(Rules, key)}
        fields = ",".join(f"{key}={json.dumps(each)}" for key, each in changed.items())
        raise SevensError(
            f"{error}. Give it these rules: --set 'network_options={{rules={{{fields}}}}}'"
        ) from None
    model.agent_file(learner.weights, AgentMetadata([], {}))
    if learner.steps and (path := outputs.run_agent(folder.path)).suffix == model.suffix:
        # The code may have changed since the last save, and the next would replace the agent.
        agent: Any = read_onnx_player(path, None)
        saved = path.with_name(outputs.RUN_WEIGHTS)
        weights = start_of(str(saved)).weights if saved.exists() else learner.weights
        twin = model.player(weights, name).with_changes(
            temperature=temperature_of(getattr(agent, "cell", agent).facts)
        )
        if (
            np.abs(twin.probabilities(*whole.trials()) - agent.probabilities(*whole.trials())).max()
            > _SAME_PLAY
        ):
            raise folder.not_the_same(
                f"network: with the saved weights, it no longer plays as {path.name} does"
            )
    try:
        with evaluating(model):
            logits, auxiliary = model(*trials)
    except Exception as error:
        raise SevensError(f"{name} must give a dict with its logits from named_outputs: {error!r}") from error
    legal, played = player.scores(*trials)
    expected = torch.tensor(np.where(legal == EMPTY, ABSENT, played)).softmax(1)
    if (logits.detach().cpu().softmax(1) - expected).abs().max() > 100 * _SAME_PLAY:
        raise SevensError(f"{name} gives other logits when it learns than when it plays")
    if not logits.requires_grad:
        raise SevensError(f"the logits of {name} have no gradient, so it cannot learn")
    for key, values in auxiliary.items():
        shape = (len(logits), *_SHAPES.get(key, np.shape(values)[1:] if torch.is_tensor(values) else ()))
        if not torch.is_tensor(values) or values.shape != shape:
            sizes = ", ".join(["row", *map(str, shape[1:])])
            raise SevensError(f"the output {key} of {name} must be a tensor of shape [{sizes}]")
        if key not in learner.method.trains and not config.loss:
            if key not in _SHAPES:
                raise SevensError(f"nothing trains the output {key} of {name}: read it in a loss of your own")
            logging.getLogger("sevens_env").warning(
                "only ranking, or your own loss, trains the output %s", key
            )


def _try_a_step(learner: Learner) -> None:
    config, random = learner.config, np.random.default_rng(0)
    rows = next(learner.method.minibatches(learner.collect(_DECISIONS, random), random, 1))
    try:
        learner.method.loss(learner.model, rows, 0.0).total.backward()
    except SevensError:
        raise
    except Exception as error:  # in training mode, which play never tries
        raise SevensError(f"the network {config.network} fails when it learns: {error!r}") from error
    culprit = f"the loss {config.loss}" if config.loss else f"the network {config.network}"
    if not (gradients := [each.grad for each in learner.model.parameters() if each.grad is not None]):
        raise SevensError(f"{culprit} has no gradient for the network; compute it from batch.logits")
    if not all(each.isfinite().all() for each in gradients):
        raise SevensError(f"{culprit} cannot learn: {NAN_GRADIENT}")


def _marks_of(learner: Learner, supplied: dict[str, Any]) -> dict[str, Any]:
    """A `partial`'s arguments, and what a loss makes of a fixed batch, if that is always the same."""
    marks: dict[str, Any] = {}
    for role in ("network", "loss"):
        if isinstance(code := supplied.get(getattr(learner.config, role)), partial):
            given = [*enumerate(code.args), *code.keywords.items()]
            plain = (f"{name}={each!r}" for name, each in given if isinstance(each, int | float | str | None))
            marks[f"{role} arguments"] = ", ".join(sorted(plain))
    if learner.method.own_loss and (first := _loss_on_trial(learner)) == _loss_on_trial(learner):
        marks["loss"] = first
    return {name: mark for name, mark in marks.items() if mark}


def _loss_on_trial(learner: Learner) -> list[float]:
    """Its value, and two sums of its gradient."""
    tensor, random = learner.model.tensor, np.random.default_rng(0)
    observations, masks = trial_positions(learner.model.encoding)
    logits, old, noise = (
        tensor(np.where(masks, random.normal(0, 0.3, masks.shape), ABSENT).astype(np.float32))
        for _ in range(3)
    )
    batch = Batch(
        logits=logits.requires_grad_(),
        old_logits=old.log_softmax(dim=1),
        masks=tensor(masks != 0),
        observations=tensor(observations).float(),
        actions=noise.argmax(dim=1),
        advantages=tensor(random.normal(size=len(masks)).astype(np.float32)),
        progress=0.25,
        clip_range=0.2,
        entropy_bonus=0.01,
    )
    with suppress(SevensError, RuntimeError):  # it may insist on real rows
        assert learner.method.own_loss
        (gradient,) = torch.autograd.grad(total := learner.method.own_loss(batch).total, logits)
        found = [total.item(), gradient.abs().sum().item(), (gradient * noise)[batch.masks].sum().item()]
        return found if np.isfinite(found).all() else []
    return []


def _check_marks(now: dict[str, Any], before: dict[str, Any], folder: RunFolder) -> None:
    for name, then in before.items():
        if name == "loss" and not np.allclose(now.get(name, then), then, rtol=1e-4, atol=1e-6):
            raise folder.not_the_same("loss: it gives other values than it did")
        if name != "loss" and now.get(name) != then:
            raise folder.not_the_same(f"{name.split()[0]}: the run began with {then}")
