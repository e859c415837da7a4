"""The method `critic`: standard PPO, with advantages from a critic that sees all hands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sevens_env._agents.rollout import Choices, play_on
from sevens_env._engine import batch
from sevens_env._engine.records import take
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.observations import layout
from sevens_env._game.observations.encodings import STATE
from sevens_env._game.rules import CHOICES, MAX_PLAYERS, SCORE
from sevens_env._game.scoring import TYPICAL_SCORES
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._config import Config
from sevens_env.training._league import LEARNER
from sevens_env.training._methods.method import OF_PPO, Method
from sevens_env.training._methods.own_loss import OwnLoss
from sevens_env.training._methods.ppo import Loss
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._models.model import Model

_WIDTH, _VALUE_WEIGHT = 64, 0.5
_SCORE_SIZES = np.array([TYPICAL_SCORES[name] for name in CHOICES["scoring"]])
_HOLDERS = MAX_PLAYERS + 1


class CriticBatch(NamedTuple):
    observations: Array
    masks: Bytes
    states: Bytes  # with seats counted from the mover
    slots: Array  # [position, 1]: the move that was played
    log_probabilities: Array  # [position, slot]
    advantages: Array  # [position, 1]
    returns: Array
    starts: Array  # of episodes, whose rows follow in order. Without a memory, each row is one.


class _Seen(NamedTuple):
    """The learner's choices at one moment."""

    choices: Choices
    seats: Array
    rounds: Array
    paid: Array  # to the mover so far
    states: Bytes


class Critic(Method):
    reads, takes_memory = (*OF_PPO, "gae_lambda"), True

    def __init__(self, config: Config, own_loss: OwnLoss | None) -> None:
        super().__init__(config, own_loss)
        self.cards = nn.Linear(13 * _HOLDERS + 2, _WIDTH)  # one suit: suits share their weights
        self.suits = nn.Linear(_WIDTH, _WIDTH)
        self._encoding = STATE.in_width(config.requirements.is_wide)
        self.table = nn.Linear(3 * MAX_PLAYERS + 8 + (2 * MAX_PLAYERS + 3) * self._encoding.is_wide, _WIDTH)
        self.value = nn.Sequential(nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))

    def forward(self, states: Bytes) -> Tensor:
        def part(start: int, size: int = 1, scale: float = 1) -> Array:
            return states[:, start : start + size].astype(np.float32) * scale

        holders = np.eye(_HOLDERS, dtype=np.float32)[states[:, layout.HOLDERS : layout.HOLDERS + DECK_SIZE]]
        shapes = np.broadcast_to(part(layout.ACE_RULE, 2)[:, np.newaxis], (len(states), 4, 2))
        by_suit = np.concatenate([holders.reshape(len(states), 4, -1), shapes], axis=2)
        total_bytes = part(layout.TOTALS, 2 * MAX_PLAYERS)
        totals = total_bytes[:, 0::2] + 256 * total_bytes[:, 1::2]
        table = [part(layout.HAND_SIZES, MAX_PLAYERS, 0.25), part(layout.PASSES, MAX_PLAYERS, 0.25)]
        table += [np.tanh((totals - totals[:, :1]) / 16), 1 / (part(layout.ROUNDS) - part(layout.ROUND))]
        table += [np.eye(4, 3, dtype=np.float32)[states[:, at]] for at in (layout.SCORING, layout.REWARD)]
        table += [part(layout.PLAYERS, 1, 0.25)]
        if house := self._encoding.house:
            passes_left = (part(house + layout.PASSES_ALLOWED) - part(layout.PASSES, MAX_PLAYERS)).clip(0) / 2
            table += [
                passes_left * (table[0] > 0),
                part(house + layout.FINISH, MAX_PLAYERS, 0.25),
                part(house + layout.COURTS, 3, 0.5),
            ]
        suits = self.suits(self.cards(self.tensor(by_suit)).relu().sum(dim=1))
        return self.value(suits + self.table(self.tensor(np.hstack(table))))[:, 0]

    def gather(self, rollout: Rollout) -> CriticBatch:
        parts: list[tuple[Array, ...]] = []
        for tables, lineups in rollout.matches(lambda: sum(len(part[0]) for part in parts)):
            parts.extend(self._play(rollout, tables, lineups, len(parts) << 32))
        *columns, episodes = map(np.concatenate, zip(*parts, strict=True))
        chosen, starts = rollout.chosen_from(episodes)
        observations, masks, states, actions, advantages, returns = (each[chosen] for each in columns)
        cards, log_probabilities = rollout.policy(observations, masks, starts)
        slots = (cards == actions[:, np.newaxis]).argmax(axis=1)[:, np.newaxis]
        scaled = (advantages - advantages.mean())[:, np.newaxis] / (advantages.std() + 1e-8)
        floats = (each.astype(np.float32) for each in (log_probabilities, scaled, returns))
        return CriticBatch._make((observations, masks, states, slots, *floats, starts))

    def _play(
        self, rollout: Rollout, tables: Array, lineups: Array, first: int
    ) -> Sequence[tuple[Array, ...]]:
        """The latest choices come first. Episodes are numbered from `first`."""
        rewards, moments = np.zeros((len(tables), MAX_PLAYERS)), []

        def keep(choices: Choices) -> None:
            if choices.agent == LEARNER:
                now = take(tables, choices.rows)
                seats = now["seat"].astype(np.int64)
                states = batch.states(now, seats, self._encoding)
                moments.append(_Seen(choices, seats, now["round"], rewards[choices.rows, seats], states))

        play_on(tables, np.arange(len(tables)), rewards, rollout.players, lineups, watch=keep)
        by_score = tables["reward"] == SCORE
        sizes = np.where(by_score, _SCORE_SIZES[tables["scoring"]], 1)

        # Backwards, with each seat's choice chained to that seat's next one.
        ahead, next_rounds, parts = np.zeros_like(rewards), np.full(rewards.shape, -1), []
        for choices, seats, rounds, paid, states in reversed(moments):
            with torch.no_grad():
                values = self(states).cpu().numpy()
            at, rows = (choices.rows, seats), choices.rows
            # A move changes no later round's `score` reward.
            is_chained = ~by_score[rows] | (next_rounds[at] == rounds)
            returns = (rewards[at] - paid) / sizes[rows] + ahead[at] * is_chained
            ahead[at] = self.config.gae_lambda * returns + (1 - self.config.gae_lambda) * values
            rewards[at], next_rounds[at] = paid, rounds
            learned = choices.actions, returns - values, returns, first + MAX_PLAYERS * rows + seats
            parts.append((choices.observations, choices.masks, states, *learned))
        return parts

    def loss(self, model: Model, batch: CriticBatch, progress: float) -> Loss:
        policy = self.policy_loss(model, batch, progress)
        value_loss = (self(batch.states) - model.tensor(batch.returns)).square().mean()
        return Loss(policy.total + _VALUE_WEIGHT * value_loss, policy.figures | {"value_loss": value_loss})
