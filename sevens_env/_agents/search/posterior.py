"""Deals drawn in proportion to how likely they make the moves so far."""

import numpy as np

from sevens_env._agents.player import Player, encoded
from sevens_env._agents.search import chains
from sevens_env._engine import batch
from sevens_env._engine.records import copied, take
from sevens_env._engine.threads import stop_if_abandoned
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.observations.checking import NO_GAME
from sevens_env._game.observations.encodings import HISTORY, Encoding
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError, rows_of

NOISE = 0.02  # the share of a seat's moves taken to be random, so that no move is ever impossible
POSITIONS_AT_ONCE = 1024  # each keeps 25 to 50 KB of its past
_LUCK = 2**40  # a draw's luck is numbered from here, clear of the chains' own


class Posterior:
    """Chains for each table, as its observer sees it. A table's draws depend on its stream alone."""

    thinning = 8  # steps from one draw to the next

    def __init__(
        self,
        tables: Array,
        observers: Array,
        streams: Array,
        model: Player,
        *,
        each: int,
        burn_in: int,
        noise: float = NOISE,
    ) -> None:
        batch.check_order_is_known(tables, [HISTORY])
        self._model = model
        self._streams = streams
        self._each = each
        self._plan = burn_in, self.thinning, noise
        owners = np.arange(len(tables)).repeat(each)
        starts = take(tables, owners)
        self._hide(starts, streams[owners], observers[owners])
        self._tables = take(starts, np.arange(0, len(starts), each))
        self._drawn = np.zeros(len(tables), np.int64)
        plays = np.empty((len(tables), batch.most_choices(tables)), chains.PLAY)
        counts = np.empty(len(tables), np.int64)
        spares, rewards = copied(self._tables), np.zeros(MAX_PLAYERS)
        if not chains.list_plays(self._tables, spares, observers, plays, counts, rewards, self.encoding.plan):
            raise SevensError(NO_GAME)
        self._past, self._chains = (self._tables, plays, counts), np.zeros(len(starts), chains.CHAIN)
        self._chains["position"], self._chains["observer"] = owners, observers[owners]
        chains.start_chains(self._chains, starts)

    @property
    def encoding(self) -> Encoding:
        """What past positions are written for."""
        return self._model.encoding

    def _hide(self, starts: Array, streams: Array, observers: Array) -> None:
        """Chains start from even redeals, so that the true hands play no part."""
        batch.redeal(starts, streams, np.arange(len(starts)) % self._each, observers)

    def _chances(self, waiting: Array, written: Bytes, masks: Bytes, actions: Array) -> Array:
        """Of the past move that each waiting chain asks about."""
        return self._model.chances_of(encoded(written, self.encoding.source, self.encoding), masks, actions)

    def hands(self, positions: Array, draws: int) -> Array:
        """[position, chain * draw, seat]: the next hands from each chain, as sets of cards."""
        numbers = (positions[:, np.newaxis] * self._each + np.arange(self._each)).ravel()
        found, waiting = np.empty((len(self._chains), draws, MAX_PLAYERS), np.int64), numbers.copy()
        self._chains["drawn"] = 0
        written, masks = batch.blank_views(len(waiting), self.encoding)
        cards, answers = np.empty(len(waiting), np.int64), np.empty(0)
        while count := chains.run_chains(
            self._past, self._plan, self._chains, waiting, answers, (written, masks, cards), found
        ):
            stop_if_abandoned()
            waiting = waiting[:count]
            with rows_of(waiting // self._each):
                answers = self._chances(waiting, written[:count], masks[:count], cards[:count])
        return found[numbers].reshape(len(positions), -1, MAX_PLAYERS)

    def tables(self, positions: Array, draws: int) -> Array:
        """The same as whole tables, position by position."""
        hands, each = self.hands(positions, draws), self._each * draws
        owners = positions.repeat(each)
        numbers = _LUCK + self._drawn[owners] + np.tile(np.arange(each), len(positions))
        self._drawn[positions] += each
        dealt = take(self._tables, owners)
        chains.hand_out(dealt, hands.reshape(-1, MAX_PLAYERS), self._streams[owners], numbers)
        return dealt


def holding_chances(hands: Array) -> Array:
    """[position, card, seat], from [position, draw, seat]."""
    held = np.unpackbits(hands.astype("<i8").view(np.uint8).reshape(*hands.shape, 8), 3, DECK_SIZE, "little")
    return held.mean(axis=1).swapaxes(1, 2)
