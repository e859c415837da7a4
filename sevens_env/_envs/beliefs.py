"""`beliefs`: who probably holds each hidden card."""

from typing import Any

import numpy as np

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import CHAMPION, AgentSpec
from sevens_env._agents.search.posterior import NOISE, POSITIONS_AT_ONCE, Posterior, holding_chances
from sevens_env._engine import batch
from sevens_env._engine.records import join, take
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.chance import branch, stream
from sevens_env._game.observations.checking import checked_observations, requirements_in
from sevens_env._game.observations.encodings import HISTORY
from sevens_env._game.observations.layout import PLAYERS
from sevens_env._game.rules import MIN_PLAYERS, Rules
from sevens_env._util.arrays import Array
from sevens_env._util.errors import rows_of
from sevens_env._util.values import real_number, whole_number

BURN_IN, MAX_DRAWS = 300, 1_000_000
_DRAWS_A_CHAIN = 32


def _checked_noise(noise: object) -> float:
    return real_number("noise", noise, 1e-4, 1)


def _row_streams(seed: int | None, count: int) -> Array:
    start = stream(seed)
    return np.array([branch(start, row) for row in range(count)], np.int64)


def beliefs(
    observations: Any,
    model: AgentSpec = CHAMPION,
    *,
    draws: int = 512,
    noise: float = NOISE,
    seed: int | None = None,
) -> Array:
    """Each card's probability of being in each seat's hand, given how the other seats have played.

    Deals are drawn in proportion to how likely they make the moves so far, had `model` made them.

    Args:
        observations: `history` rows, [row, width].
        model: An agent spec; its `probabilities` stand for every other seat's.
        draws: Deals to average over for each row, rounded up to a multiple of 32.
        noise: The share of moves taken to be random, which keeps beliefs sane when a seat plays as the
            model never would.
        seed: Fixes the draws; random if None.

    Returns:
        [row, card, seat], with seats counted from the observer. A played card's probabilities are all zero.

    Raises:
        SevensError: The rows are in another encoding, or no game gives them.
    """
    rows, given = checked_observations(observations, HISTORY, "beliefs")
    player = load_player(model).under(requirements_in(rows, given))
    each = -(-whole_number("draws", draws, 1, MAX_DRAWS) // _DRAWS_A_CHAIN)
    noise, streams = _checked_noise(noise), _row_streams(seed, len(rows))
    found = np.empty((len(rows), DECK_SIZE, rows[:, PLAYERS].max(initial=MIN_PLAYERS)))
    for part in np.array_split(
        np.arange(len(rows)), min(len(rows), 1 + len(rows) * each // POSITIONS_AT_ONCE) or 1
    ):
        if len(part):
            with rows_of(part):
                tables = batch.tables_seen_in(rows[part], given)
                posterior = Posterior(
                    tables, 0 * part, streams[part], player, each=each, burn_in=BURN_IN, noise=noise
                )
                hands = posterior.hands(np.arange(len(part)), _DRAWS_A_CHAIN)
            found[part] = holding_chances(hands)[..., : found.shape[2]]
    return found


def weighed_redeals(tables: Array, rules: Rules, model: AgentSpec, noise: float, seed: int | None) -> Array:
    """One for each table, from a chain of its own, as far as its mover knows."""
    player = load_player(model, rules=rules)
    noise = _checked_noise(noise)
    streams = _row_streams(seed, len(tables))
    parts = []
    for rows in np.array_split(np.arange(len(tables)), -(-len(tables) // POSITIONS_AT_ONCE)):
        with rows_of(rows):
            movers = tables["seat"][rows].astype(np.int64)
            posterior = Posterior(
                take(tables, rows), movers, streams[rows], player, each=1, burn_in=BURN_IN, noise=noise
            )
            parts.append(posterior.tables(np.arange(len(rows)), 1))
    return join(parts)
