"""The method `ranking`: every legal move is played out, and the network learns which of each pair did better.

A policy gradient learns nothing of a move that the policy never plays, and reading the table often finds
just such moves. The logistic loss, weighted by the gain, puts first the move with the best expected reward.
"""

from typing import NamedTuple

import numpy as np
from torch.nn import functional

from sevens_env._agents.networks.slots import EMPTY, actions_by_slot
from sevens_env._agents.player import NO_RULE
from sevens_env._agents.search.playouts import play_out
from sevens_env._engine import batch
from sevens_env._engine.records import take
from sevens_env._game.observations.encodings import COMPACT, STATE
from sevens_env._game.rules import MAX_PLAYERS, SCORE
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._methods.method import Method
from sevens_env.training._methods.ppo import Loss
from sevens_env.training._methods.rollouts import Rollout, unit_scales
from sevens_env.training._models.model import Model

# Of the side losses, which teach a network whom it must stop, and where the hidden cards lie.
_WINNER_WEIGHT, _HOLDER_WEIGHT = 0.5, 2.0


class RankingBatch(NamedTuple):
    observations: Array
    masks: Bytes
    returns: Array  # [position, slot], scaled; NaN in an empty slot
    winners: Array  # [position, seat]: the share of the playouts that each seat won, counted from the mover
    holders: Bytes  # [position, card]: the seat that holds it, counted from the mover; -1 once it is down


class Ranking(Method):
    reads, trains = ("temperature", "playout_agent", "behaviour_agent"), ("winners", "holders")

    def gather(self, rollout: Rollout) -> RankingBatch:
        (tables, lineups), every = rollout.positions(), np.arange(rollout.decisions)
        by_deal = np.argsort(tables["deal_chance"], kind="stable")
        tables, lineups = take(tables, by_deal), lineups[by_deal]
        legal = actions_by_slot(batch.observe(tables, every, COMPACT)[1])
        rows, slots = np.nonzero(legal != EMPTY)
        # Long playouts go together, or each block of them would wait for a few.
        rounds_left = np.where(tables["reward"] == SCORE, 1, tables["rounds"] - tables["round"])
        by_length = np.argsort(rounds_left[rows], kind="stable")
        rows, slots = rows[by_length], slots[by_length]
        agents = rollout.playout_players
        is_slow = any(agent.rule == NO_RULE for agent in agents)  # rule players are quicker than merging
        rewards = play_out(tables, rows, legal[rows, slots], agents, lineups, merging=is_slow).rewards

        movers, players = tables["seat"][rows], tables["players"][rows]
        returns, winners = np.full(legal.shape, np.nan), np.zeros((len(every), MAX_PLAYERS))
        returns[rows, slots] = rewards[np.arange(len(rows)), movers]
        # No move can stop a seat that is out.
        in_play = np.where(tables["hands"][rows] != 0, rewards, -np.inf)
        np.add.at(winners, (rows, (in_play.argmax(axis=1) - movers) % players), 1)
        spreads = np.nanmax(returns, axis=1) - np.nanmin(returns, axis=1)
        kept = np.flatnonzero((spreads > 0) | (every == 0))  # never none
        scaled = returns[kept] * unit_scales(spreads[kept] ** 2, take(tables, kept))[:, np.newaxis]
        shares = winners[kept] / winners[kept].sum(axis=1, keepdims=True)
        observations, masks = batch.observe(tables, kept, rollout.learner.encoding)
        states = batch.states(take(tables, kept), tables["seat"][kept].astype(np.int64), STATE)
        holders = states[:, STATE.parts["holders"]] - 1
        return RankingBatch(
            observations, masks, scaled.astype(np.float32), shares.astype(np.float32), holders
        )

    def loss(self, model: Model, batch: RankingBatch, progress: float) -> Loss:
        played, outputs = model(batch.observations, batch.masks)
        # These are odds of doing better: sampled as they are, they would throw games away.
        logits, returns = played * self.config.temperature, model.tensor(batch.returns)
        gains = (returns[:, :, None] - returns[:, None, :]).nan_to_num().relu()  # [position, better, worse]
        regrets = functional.softplus(logits[:, None, :] - logits[:, :, None])
        figures = {"ranking_loss": (gains * regrets).sum() / gains.sum().clamp(min=1e-6)}
        total = figures["ranking_loss"]
        if (winners := outputs.get("winners")) is not None:
            figures["winner_loss"] = functional.cross_entropy(winners, model.tensor(batch.winners))
            total = total + _WINNER_WEIGHT * figures["winner_loss"]
        if (holders := outputs.get("holders")) is not None:
            hidden = np.flatnonzero(batch.holders > 0)
            guesses = holders.flatten(0, 1).index_select(0, model.tensor(hidden))
            seats = model.tensor(batch.holders.ravel()[hidden]).long()
            # Transposed, since torch's softmax is slow along a short last axis.
            figures["holder_loss"] = functional.cross_entropy(guesses.T[None], seats[None])
            total = total + _HOLDER_WEIGHT * figures["holder_loss"]
        return Loss(total, figures)
