"""What the package asks of anything that plays. `Agent` is the public face of it."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from sevens_env._game.cards import ACTIONS, DECK_SIZE, PASS, CardSet, card_name, card_names, cards_in
from sevens_env._game.observations.checking import (
    check_enough,
    checked_masks,
    checked_observations,
    observers_sets,
    requirements_in,
)
from sevens_env._game.observations.encodings import COMPACT, WIDE_COMPACT, Encoding, Requirements, converted
from sevens_env._game.observations.views import mask_of
from sevens_env._game.rules import Rules, deck_in, describe_rules
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import AgentError, BatchError, UnplayableError

WORTH_COMPILING = 64  # rows
SLOW_BLOCK = 32
NO_RULE = -1


class Player(ABC):
    """It is given rows of its own encoding, with true masks, and answers only with legal actions.

    A row's only luck is its number in [0, 1) among `chances`, so batching changes nothing.
    """

    encoding: Encoding = COMPACT
    sha256: str | None = None
    learned: Rules | None = None  # if it was trained on just one set
    made_for: Rules | None = None  # it reads only the cards and seats of these
    thread_safe = True
    rule = NO_RULE  # a player with a rule from baselines.py is played inside the engine
    adapts = True  # it takes whichever width the rules call for; a trained network takes only one
    rows_at_once = 2**62  # that play gives it; fewer, where more would overflow the processor's cache
    block = 1024  # deals that an evaluation gives it at once; a power of two
    is_slow = False  # a call takes seconds, so it is asked once all quicker players have moved
    has_costly_calls = False  # a trainer's network that is deep or on a GPU; calls should be few and large
    replies: Counter[str] | None = None  # a text agent's counts so far, which its copies share
    versions: tuple[tuple[str, str], ...] = ()  # of anything else that its results depend on

    def __init__(self, name: str, deterministic: bool) -> None:
        self.name, self.deterministic = name, deterministic
        self.origin: dict[str, Any] = {}  # how it was made, as far as its file says

    @abstractmethod
    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        """Actions as int64."""

    def choose_few(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        """`choose` for a user's call, which may be too small to be worth compiling for."""
        return self.choose(observations, masks, chances)

    def choose_one(self, observation: Array, legal: CardSet, chance: float) -> int:
        """The same for one row, with its legal actions as a set."""
        rows = observation[np.newaxis], mask_of(legal)[np.newaxis]
        return int(self.choose_few(*rows, np.array([chance]))[0])

    def probabilities(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        """[row, 53]. Without a policy to read, all of it is on the move that one call chooses."""
        return np.eye(ACTIONS)[self.choose(observations, masks, chances)]

    def chances_of(self, observations: Array, masks: Bytes, actions: Array) -> Array:
        """The probability of one action in each row."""
        probabilities = self.probabilities(observations, masks, np.full(len(masks), 0.5))
        return probabilities[np.arange(len(masks)), actions]

    def stand_in(self) -> "Player":
        """A quicker player that mostly agrees with this one, if there is one."""
        return self

    @property
    def states_its_policy(self) -> bool:
        """Whether `probabilities` is known to be how it plays, and not just one move that it drew."""
        return self.rule != NO_RULE

    def likeliest(self) -> "Player":
        """This player without a network's sampling."""
        return self

    def under(self, requirements: Requirements) -> "Player":
        """This player as it plays some rules, or a `SevensError` if it cannot."""
        self.check_sees(requirements)
        if self.adapts:
            return self.taking(self.encoding.in_width(requirements.is_wide))
        if not (unshown := requirements.unshown_in(self.encoding)):
            return self
        raise UnplayableError(
            f"{self.name} cannot play under {unshown}, which its observation cannot show. "
            "champion and master play every rule set"
        )

    def check_sees(self, requirements: Requirements) -> None:
        if not self.made_for:
            return
        unseen = card_names(cards_in(requirements.deck & ~deck_in(self.made_for))[:4])
        if unseen or requirements.players > self.made_for.players:
            raise UnplayableError(
                f"{self.name} was made for {describe_rules(self.made_for)}, and cannot see "
                + (f"cards such as {unseen}" if unseen else f"{requirements.players} seats")
            )

    def with_changes(self, **changes: Any) -> Self:
        """A shallow copy, since whoever holds this player expects it to stay as it is."""
        twin = copy.copy(self)
        vars(twin).update(changes)
        return twin

    def taking(self, encoding: Encoding) -> Self:
        return self if encoding is self.encoding else self.with_changes(encoding=encoding)

    @property
    def observation(self) -> str:
        """The encoding that a user should give it."""
        return self.encoding.name

    @property
    def introduction(self) -> str:
        """Its name, in an error about the encoding that it needs."""
        return self.name

    def check_positions(self, observations: Array) -> None:  # noqa: B027 (most players take any checked row)
        """Raises a `SevensError` for a user's rows that it cannot work from."""

    def fault(self, what: str, observations: Array, masks: Bytes, row: int) -> AgentError:
        """The error for an answer to one row, with the position."""
        seen, parts = observations[row], self.encoding.parts
        hand, laid = np.flatnonzero(seen[parts["hand"]]), np.flatnonzero(seen[parts["layout"]])
        error = AgentError(
            f"agent {self.name} {what}. Hand: {card_names(hand)}. "
            f"Layout: {card_names(laid) or 'empty'}. Legal: {card_names(np.flatnonzero(masks[row]))}."
        )
        error.row = int(row)
        return error

    def answer_of(self, ask: Callable[[slice], Any], observations: Array, masks: Bytes) -> Any:
        """What a user's code answers for all rows. If it raises, halves are tried, to find a row at fault."""
        try:
            return ask(slice(None))
        except Exception as error:
            what, kind = f"raised {type(error).__name__}: {error}", type(error)

            def fails(start: int, stop: int) -> bool:
                try:
                    ask(slice(start, stop))
                except Exception as again:
                    return type(again) is kind
                return False

            start, stop = 0, len(masks)
            while stop - start > 1:
                middle = (start + stop) // 2
                start, stop = (start, middle) if fails(start, middle) else (middle, stop)
            if len(masks) == 1 or (len(masks) and fails(start, stop)):
                raise self.fault(what, observations, masks, start) from error
            raise BatchError(f"agent {self.name} {what}.") from error

    def checked_answer(self, answer: Any, observations: Array, masks: Bytes) -> Array:
        """A user's actions as int64, provided that each is legal."""
        actions = as_array(answer)
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            raise BatchError(
                f"agent {self.name} must answer with {len(masks)} integers, one action for each row, "
                f"not {actions.dtype} of shape {actions.shape}."
            )
        actions = actions.astype(np.int64)
        inside = (actions >= 0) & (actions <= PASS)
        if not (legal := inside & (masks[np.arange(len(masks)), actions * inside] != 0)).all():
            row = int(legal.argmin())
            number = actions[row]
            action = card_name(number) if inside[row] else f"{number} (actions run from 0 to {DECK_SIZE})"
            raise self.fault(f"chose the illegal action {action}", observations, masks, row)
        return actions


def prepared(player: Player, observations: Any, masks: Any) -> tuple[Player, Array, Bytes]:
    """A user's rows, checked: the player as it plays their rules, and the rows in its encoding."""
    is_batch = type(observations) is np.ndarray and observations.size >= WORTH_COMPILING * COMPACT.size
    given = WIDE_COMPACT if is_batch and observations.shape[1:] == (WIDE_COMPACT.size,) else COMPACT
    if is_batch and player.encoding is COMPACT and _plainly_sound(observations, masks, given):
        rows, legal, player = observations, masks, player.under(requirements_in(observations[:1], given))
    else:
        rows, given = checked_observations(observations, player.encoding, player.introduction)
        player = player.under(requirements_in(rows, given))
        check_enough(player.encoding, given, player.name)
        legal = checked_masks(masks, _observers_sets(rows, given), player.name)
    rows = encoded(rows, given, player.encoding)
    player.check_positions(rows)
    return player, rows, legal


def encoded(rows: Array, given: Encoding, needed: Encoding) -> Array:
    """From rows that hold enough for it."""
    rows = converted(rows, given, needed)
    if given.derive is not None:
        return rows
    if needed.derive is None or len(rows) < WORTH_COMPILING:
        return needed.from_source(rows)
    from sevens_env._engine import batch  # here and below: only large batches bring in numba

    return batch.derived(rows, needed)


def _plainly_sound(observations: Array, masks: Any, encoding: Encoding) -> bool:
    from sevens_env._engine import batch

    return batch.plainly_sound(observations, masks, encoding)


def _observers_sets(rows: Array, encoding: Encoding) -> Array:
    if encoding.derive is not None or len(rows) < WORTH_COMPILING:
        return observers_sets(rows, encoding)
    from sevens_env._engine import kernels

    kernels.list_observers_actions(rows, encoding.house, legal := np.empty(len(rows), np.int64))
    return legal


def sample(probabilities: Array, chances: Array) -> Array:
    running = probabilities.cumsum(axis=1)
    return (running > chances[:, np.newaxis] * running[:, -1:]).argmax(axis=1)
