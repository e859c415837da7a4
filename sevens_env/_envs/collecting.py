"""`collect`: every real decision of many games, as arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from sevens_env._agents.formats.loading import seated_players
from sevens_env._agents.formats.specs import AgentSpec
from sevens_env._agents.player import Player
from sevens_env._agents.rollout import play_on
from sevens_env._engine import batch
from sevens_env._engine.replaying import write_decisions
from sevens_env._game.cards import ACTIONS, DECK_SIZE
from sevens_env._game.chance import stream
from sevens_env._game.observations.encodings import Encoding, ObservationName, encoding_named
from sevens_env._game.rules import MAX_PLAYERS, RuleFields, RulesLike
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import AgentError, BatchError, SevensError
from sevens_env._util.values import whole_number

MAX_ROUNDS_AT_ONCE, MAX_BYTES, MAX_GAME = 10**7, 16 * 2**30, 10**15
_BLOCK = 2048  # games
_IN_PIECES = "gather it in pieces, with first_game= and the same seed"


@dataclass(frozen=True, eq=False)
class Decisions(Mapping[str, Array]):
    """A row for each decision, game by game and in the order of play. It is a mapping of its fields too.

    Attributes:
        observations: What the mover saw, [row, width].
        masks: Its legal actions, int8 [row, 53]; always two or more.
        actions: What it played, int64 [row].
        games: The game's number, int64 [row].
        seats: The mover, int64 [row].
        returns: The mover's reward from this decision to the match's end, float64 [row].
        holders: Each card's seat, counted from the mover, or -1 if in no hand; int8 [row, 52]. These are
            hidden cards: labels for a network, never its inputs.
    """

    observations: Array
    masks: Bytes
    actions: Array
    games: Array
    seats: Array
    returns: Array
    holders: Bytes

    def __getitem__(self, name: str) -> Array:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def to_minari(self, dataset_id: str, **details: Any) -> Any:
        """Write a local Minari dataset, with an episode for each seat that had a choice in each game.

        Each info has the "action_mask" and the "holders". An episode's closing observation repeats its last.

        Args:
            dataset_id: Such as "sevens/champion-v0".
            **details: For `minari.create_dataset_from_buffers`: `author`, `description` and so on.

        Returns:
            The `MinariDataset`.
        """
        from sevens_env._envs.minari import write_dataset

        return write_dataset(self, dataset_id, details)


def collect(
    agents: AgentSpec | Sequence[AgentSpec],
    rules: RulesLike = None,
    *,
    games: int = 10_000,
    seed: int | None = 0,
    observation: ObservationName = "compact",
    first_game: int = 0,
    deterministic: bool = False,
    **rule_fields: Unpack[RuleFields],
) -> Decisions:
    """Play matches, and return every seat's decisions. Forced turns are left out.

    Args:
        agents: One spec for all seats, or a list with one for each.
        rules: A `Rules`, a preset's name or a TOML file's path. If None, the one rule set that the agents
            were trained on, or else the default rules.
        games: Matches to play. Game `n` is dealt as table `n` of `Tables` with the same seed.
        seed: Fixes the deals and the agents' random choices; random if None.
        observation: The encoding to store. Each agent still gets the one that it declares.
        first_game: The number of the first game. Pieces with one seed join up into exactly the larger set.
        deterministic: Networks take their most likely move.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid, or the arrays would take over 16 GiB.
        AgentError: An agent failed, or chose an illegal action.
    """
    resolved, players, lineup = seated_players(agents, rules, rule_fields, deterministic)
    encoding, start = encoding_named(observation, resolved), stream(seed)
    first = whole_number("first_game", first_game, 0, MAX_GAME)
    count = whole_number("games", games, 1, MAX_GAME)
    if count * resolved.rounds > MAX_ROUNDS_AT_ONCE:
        raise SevensError(f"games: one call plays at most {MAX_ROUNDS_AT_ONCE:,} rounds; {_IN_PIECES}")

    # Games are played with only their choices kept, then replayed into arrays of just the right size.
    blocks, rows = [], 0
    for numbers in np.array_split(np.arange(first, first + count), -(-count // _BLOCK)):
        try:
            blocks.append((numbers, *_choices(batch.deal_tables(resolved, start, numbers), players, lineup)))
        except AgentError as error:
            is_located = not isinstance(error, BatchError)
            where = (
                f"game {numbers[error.row]}" if is_located else f"among games {numbers[0]} to {numbers[-1]}"
            )
            error.args = (f"{error} Seed {seed}, {where}.",)
            raise
        rows += len(blocks[-1][2])
        if rows * _row_bytes(encoding) * count > MAX_BYTES * (numbers[-1] + 1 - first):
            raise SevensError(f"games: the arrays would take over {MAX_BYTES // 2**30} GiB; {_IN_PIECES}")

    numbers, counts, actions = (np.concatenate(each, dtype=np.int64) for each in zip(*blocks, strict=True))
    data = Decisions(
        np.empty((rows, encoding.size), encoding.dtype),
        np.empty((rows, ACTIONS), np.int8),
        actions,
        numbers.repeat(counts),
        np.empty(rows, np.int64),
        np.empty(rows),
        np.empty((rows, DECK_SIZE), np.int8),
    )
    end = 0
    for numbers, counts, choices in blocks:
        part = slice(end, end := end + len(choices))
        written = (
            data.observations[part]
            if encoding.derive is None
            else batch.blank_views(len(choices), encoding)[0]
        )
        out = (written, data.masks[part], data.seats[part], data.returns[part], data.holders[part])
        write_decisions(
            batch.deal_tables(resolved, start, numbers),
            counts,
            actions[part],
            np.zeros((len(numbers), MAX_PLAYERS)),
            out,
            encoding.plan,
        )
        if encoding.derive is not None:
            data.observations[part] = batch.derived(written, encoding)
    return data


def _choices(tables: Array, players: list[Player], lineup: Array) -> tuple[Array, Array]:
    """How many choices each game had, and their actions, game by game."""
    every = np.arange(len(tables))
    made = [(every[:0], every[:0])]
    rewards, lineups = np.zeros((len(tables), MAX_PLAYERS)), np.tile(lineup, (len(tables), 1))
    play_on(
        tables, every, rewards, players, lineups, watch=lambda each: made.append((each.rows, each.actions))
    )
    owners, actions = map(np.concatenate, zip(*made, strict=True))
    by_game = np.argsort(owners.astype(np.int16), kind="stable")
    return np.bincount(owners, minlength=len(tables)), actions[by_game].astype(np.int8)


def _row_bytes(encoding: Encoding) -> int:
    return encoding.size * np.dtype(encoding.dtype).itemsize + ACTIONS + DECK_SIZE + 4 * 8
