"""Lets agents play at an array of tables."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sevens_env._agents.baselines import choose_at_table
from sevens_env._agents.player import NO_RULE, Player
from sevens_env._agents.policies import NetworkPlayer
from sevens_env._agents.recurrent.memories import Memories
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._engine import batch, kernels
from sevens_env._engine.compiling import kernel
from sevens_env._engine.kernels import draw_chance
from sevens_env._engine.pipeline import WATCHER
from sevens_env._engine.threads import stop_if_abandoned
from sevens_env._game.cards import lowest_card
from sevens_env._game.legality import is_forced, legal_actions
from sevens_env._game.rules import MAX_ROUNDS
from sevens_env._game.turns import take_turn
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import rows_of

_NO_SEAT, _NONE = -1, np.empty(0, np.int64)
CALLER = -1  # in a lineup: play stops at this seat's choices


class Choices(NamedTuple):
    """One agent's choices at some tables, before they are played."""

    agent: int
    rows: Array
    observations: Array
    masks: Bytes
    actions: Array
    tables: Array  # all of them, which `rows` index


def play_on(
    tables: Array,
    rows: Array,
    rewards: Array,
    agents: Sequence[Player],
    lineups: Array,
    *,
    waiting_seats: Array | None = None,
    last_rounds: Array | None = None,
    watch: Callable[[Choices], None] | None = None,
    going_on: Callable[[Array], Array] | None = None,
    memories: Memories | None = None,
) -> None:
    """Play at `rows` until each match ends, adding to rewards[table, seat].

    `lineups[table, seat]` indexes `agents`. Play stops early at a `CALLER`'s choice, at any turn of a table's
    waiting seat, and after its last round. Agents are not asked about forced turns. At each choice,
    `going_on` may keep only some of the rows. Beside a network with costly calls, neither it nor `watch`
    sees a rule player's choices, so that all tables reach the network together.
    Without `memories` from an earlier call, recurrent players' states are rebuilt from the round's moves.
    """
    for agent in agents if WATCHER.fills_the_cache else ():
        if isinstance(agent, NetworkPlayer) and agent.network.is_compiled:
            agent.network.scorer  # noqa: B018 (it may then compile ahead)
    memories = memories or Memories().begin(tables, rows, agents, lineups)
    sees_forced = np.array([isinstance(each, RecurrentPlayer) and each.cell.forced_moves for each in agents])
    waiting_seats, last_rounds = (_NONE if each is None else each for each in (waiting_seats, last_rounds))
    sees_rules = (watch or going_on) and not any(agent.has_costly_calls for agent in agents)
    rules = np.array([NO_RULE if sees_rules else agent.rule for agent in agents])
    while len(rows):
        stop_if_abandoned()
        queues, lengths = np.empty((len(agents), len(rows)), np.int64), np.zeros(len(agents), np.int64)
        _queue_movers(
            tables, rows, rewards, lineups, (rules, sees_forced), waiting_seats, last_rounds, queues, lengths
        )
        moved = [queue[:length] for queue, length in zip(queues, lengths.tolist(), strict=True)]
        if going_on:
            moved = list(map(going_on, moved))
        asked = [index for index, waiting in enumerate(moved) if len(waiting)]
        for index in [each for each in asked if going_on or not agents[each].is_slow] or asked:
            agent, waiting = agents[index], moved[index]
            for start in range(0, len(waiting), agent.rows_at_once):
                queue = waiting[start : start + agent.rows_at_once]
                observations, masks, actions = _ask(agent, tables, queue, memories)
                if watch:
                    real = masks.sum(axis=1) > 1 if sees_forced[index] else slice(None)
                    watch(Choices(index, queue[real], observations[real], masks[real], actions[real], tables))
                kernels.take_turns(tables, queue, actions, rewards)
        rows = np.concatenate(moved)


def _ask(agent: Player, tables: Array, rows: Array, memories: Memories) -> tuple[Array, Bytes, Array]:
    """The observations, masks and actions at `rows`."""
    chances = batch.draw_chances(tables, rows)
    with rows_of(rows):
        if isinstance(agent, RecurrentPlayer):
            seen = batch.observe(tables, rows, agent.cell.encoding)
            return *seen, memories.choose(agent, (rows, tables["seat"][rows]), seen, chances)
        seen = batch.observe(tables, rows, agent.encoding)
        return *seen, agent.choose(*seen, chances)


@kernel
def _queue_movers(
    tables: Array,
    rows: Array,
    rewards: Array,
    lineups: Array,
    kinds: tuple[Array, Array],
    waiting_seats: Array,
    last_rounds: Array,
    queues: Array,
    lengths: Array,
) -> None:
    """Play the forced turns and the rule players', then queue each table for the agent whose choice it is."""
    rules, sees_forced = kinds
    for row in rows:
        table = tables[row]
        paid = rewards[row]
        waiting_seat = waiting_seats[row] if len(waiting_seats) else _NO_SEAT
        last_round = last_rounds[row] if len(last_rounds) else MAX_ROUNDS
        while not table.over and table.seat != waiting_seat and table.round <= last_round:
            legal = legal_actions(table)
            action, agent = lowest_card(legal), lineups[row, table.seat]
            if not is_forced(legal) or (agent != CALLER and sees_forced[agent]):
                if agent == CALLER:
                    break
                if rules[agent] == NO_RULE:
                    queues[agent, lengths[agent]] = row
                    lengths[agent] += 1
                    break
                action = choose_at_table(rules[agent], table, legal, draw_chance(table))
            take_turn(table, action, paid)
