"""`puzzles`: positions as prompts, with a value for every legal move."""

from collections.abc import Iterator
from itertools import count as counting
from typing import Any, Unpack

import numpy as np

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import MASTER, BuiltIn
from sevens_env._agents.player import sample
from sevens_env._agents.rollout import Choices, play_on
from sevens_env._agents.text.player import usual_prompt
from sevens_env._engine import batch
from sevens_env._engine.threads import in_order
from sevens_env._evaluation.matches import Progress, thread_count
from sevens_env._game.cards import card_name
from sevens_env._game.chance import Purpose, branch, scrambled, stream
from sevens_env._game.observations.encodings import encoding_named
from sevens_env._game.rules import MAX_PLAYERS, RuleFields, Rules, RulesLike, describe_rules, resolve_rules
from sevens_env._play.move_values import MoveEvaluator
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number

MAX_ROWS, USUAL_DEALS, MAX_DEALS = 1_000_000, 96, 16_384
_PLAYERS = {"master": 0.3, "champion": 0.2, "heuristic": 0.25, "medium": 0.15, "easy": 0.05, "random": 0.05}
_DRAWS_A_CHAIN = 48
_BLOCK, _FRUITLESS_GAMES = 64, 4096  # games
_PLAYOUTS = 2**61  # a branch of the stream that no deal has

Row = dict[str, Any]


def puzzles(
    rules: RulesLike = None,
    count: int = 2000,
    seed: int | None = 0,
    *,
    deals: int = USUAL_DEALS,
    threads: int | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> list[Row]:
    """Positions to train or test a language model on, each from a game of its own between mixed players.

    Args:
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        count: The number of rows. A smaller count gives the first of the same rows.
        seed: Fixes the rows; random if None. Its deals are not those of another seed, or of `evaluate`.
        deals: Deals of the hidden cards on which each move is played out, rounded up to a multiple of 48.
        threads: By default, one for each core, up to 8. They change no row.
        progress: Gets the rows made and the rows in all.
        **rule_fields: Override fields of `rules`.

    Returns:
        Dicts of JSON's types. "prompt" is what `text_agent` would ask, and "moves" has the legal moves'
        names. "values" has each one's expected reward, as `advise` estimates it from that seat's view; they
        are never all equal. "observation" is that view, as `history`.

    Raises:
        SevensError: An argument is not valid, or no choice matters under these rules.
    """
    wanted, rows = whole_number("count", count, 1, MAX_ROWS), list[Row]()
    generator = _PuzzleGenerator(
        resolve_rules(rules, rule_fields), seed, whole_number("deals", deals, 1, MAX_DEALS)
    )
    with in_order(generator.rows_of, generator.blocks(), thread_count(threads, [])) as blocks:
        for done, block in enumerate(blocks, 1):
            rows += block[: wanted - len(rows)]
            if progress:
                progress(len(rows), wanted)
            if len(rows) == wanted or (not rows and done * _BLOCK >= _FRUITLESS_GAMES):
                break
    if not rows:
        raise SevensError(f"no choice matters under these rules ({describe_rules(generator.rules)})")
    return rows


class _PuzzleGenerator:
    def __init__(self, rules: Rules, seed: int | None, deals: int) -> None:
        self.rules, self._stream = rules, stream(seed, Purpose.PUZZLES)
        self._players = [load_player(BuiltIn(name), rules=rules) for name in _PLAYERS]
        self._encoding, self._chains = encoding_named("history", rules), -(-deals // _DRAWS_A_CHAIN)
        self._evaluator = MoveEvaluator(self._players[list(_PLAYERS).index(MASTER)], rules, deals)

    def blocks(self) -> Iterator[Array]:
        return (np.arange(first, first + _BLOCK) for first in counting(0, _BLOCK))

    def rows_of(self, games: Array) -> list[Row]:
        games, observations, masks = self._one_choice_in_each(games)
        streams = np.asarray(branch(branch(self._stream, _PLAYOUTS), games))  # type: ignore[arg-type]
        evaluated = self._evaluator.evaluate_rows(observations, masks, streams, self._chains, _DRAWS_A_CHAIN)
        rows = [
            {
                "prompt": usual_prompt({"observation": observation, "action_mask": mask}),
                "moves": list(map(card_name, estimates.actions.tolist())),
                "values": (estimates.values.round(6) + 0).tolist(),
                "observation": observation.tolist(),
            }
            for observation, mask, estimates in zip(observations, masks, evaluated, strict=True)
        ]
        return [row for row in rows if len(set(row["values"])) > 1]

    def _one_choice_in_each(self, games: Array) -> tuple[Array, Bytes, Bytes]:
        """Of the games that have any: each choice draws a number, and the highest is kept."""
        tables, every = batch.deal_tables(self.rules, self._stream, games), np.arange(len(games))
        chances = batch.draw_seat_chances(tables, every, MAX_PLAYERS)
        lineups = sample(np.array([list(_PLAYERS.values())]), chances.ravel()).reshape(chances.shape)
        highest = np.full(len(games), -1)
        observations, masks = batch.blank_views(len(games), self._encoding)

        def keep(choices: Choices) -> None:
            drawn: Any = scrambled(tables["move_chance"][choices.rows] ^ _PLAYOUTS)
            rows = choices.rows[is_higher := drawn > highest[choices.rows]]
            highest[rows] = drawn[is_higher]
            observations[rows], masks[rows] = batch.observe(tables, rows, self._encoding)

        play_on(tables, every, np.zeros(chances.shape), self._players, lineups, watch=keep)
        return games[highest >= 0], observations[highest >= 0], masks[highest >= 0]
