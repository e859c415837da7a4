"""Observations and masks that come from users, checked before anything relies on them."""

from functools import lru_cache, reduce
from operator import or_
from typing import Any

import numpy as np

from sevens_env._game.arms import INNER, NO_CARD
from sevens_env._game.cards import ACTIONS, ALL_CARDS, DECK_SIZE, CardSet, card_names, cards_in
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.observations import layout
from sevens_env._game.observations.encodings import (
    BY_SIZE,
    COMPACT,
    HISTORY,
    SIZES_IN_WORDS,
    WIDE_STATE,
    Encoding,
    Requirements,
    requirements_of,
)
from sevens_env._game.observations.views import mask_bytes
from sevens_env._game.rules import DECKS, MAX_PLAYERS, RULE_FIELDS, Rules, rules_from_codes
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import SevensError

NO_GAME = "no game gives this observation: its cards, seats and rounds do not add up"
_A_STATE = (
    'this is a state(), which holds the hidden cards, and not an observation: pass observation="history"'
)
_PARTS = HISTORY.parts
_INT8, _SHAPES = np.dtype(np.int8), ((COMPACT.size,), (ACTIONS,))
_LOWEST, _SPANS = COMPACT.bounds[0], (COMPACT.bounds[1] - COMPACT.bounds[0]).view(np.uint8)


def checked_observations(
    observations: Any, needed: Encoding = COMPACT, asker: str = ""
) -> tuple[Array, Encoding]:
    """The rows in their own type, and their kind, which `needed` can be made from."""
    rows = as_array(observations)
    given = BY_SIZE.get(rows.shape[1]) if rows.ndim == 2 and rows.dtype.kind in "iuf" else None
    if given is None:
        if rows.shape[1:] == (WIDE_STATE.size,):
            raise SevensError(_A_STATE)
        raise SevensError(
            f"observations{asker and ' for ' + asker} must be rows of {needed.size} numbers, "
            f"not {rows.dtype} of shape {rows.shape}; the kinds have {SIZES_IN_WORDS}"
        )
    check_enough(needed.in_width(False), given, asker)
    low, high = given.bounds
    valid = (rows >= low) & (rows <= high)
    if rows.dtype.kind == "f" and given.derive is None:
        valid &= rows == np.rint(rows)
    if not valid.all():
        row, index = np.argwhere(~valid)[0]
        name = next(name for name, part in given.parts.items() if index < part.stop)
        raise SevensError(
            f"an observation cannot hold {rows[row, index]} in its part {name!r}; pass it unscaled"
        )
    rows = np.require(rows, given.dtype, ("C", "A", "W"))
    if given.name == "history":
        _check_histories(rows, given)
    return rows, given


def check_enough(needed: Encoding, given: Encoding, asker: str) -> None:
    if not needed.can_be_made_from(given):
        enough = "history" if needed.name == "features" and (not asker or given.derive) else needed.name
        raise SevensError(
            f"{asker or 'this'} needs the observation {enough!r}, and was given {given.name!r}: "
            f'pass observation="{enough}"'
        )


def rule_places(encoding: Encoding) -> dict[str, int]:
    names = {name: "passes_allowed" if name == "passes" else name for name in RULE_FIELDS}
    return {name: encoding.parts[part].start for name, part in names.items() if part in encoding.parts}


def rules_in(rows: Bytes, encoding: Encoding) -> list[Rules]:
    """The distinct rule sets of some rows of bytes. One that cannot be played is a `SevensError`."""
    places = rule_places(encoding)
    codes = rows[:, list(places.values())]
    distinct = codes[:1] if (codes == codes[:1]).all() else np.unique(codes, axis=0)
    return [_rules_with(*zip(places, each, strict=True)) for each in distinct.tolist()]


@lru_cache(256)
def _rules_with(*codes: tuple[str, int]) -> Rules:
    return rules_from_codes(dict(codes))


def requirements_in(rows: Array, encoding: Encoding) -> Requirements:
    if not encoding.is_wide:
        return Requirements()
    if encoding.derive is not None:
        unshown = "these house rules" * bool(rows[:, encoding.parts["new_rules"]].any())
        return Requirements(True, unshown, unshown)
    each = list(map(requirements_of, rules_in(rows, encoding)))
    return reduce(or_, each or [Requirements(deck=0)])._replace(is_wide=True)


def plainly_legal(observation: Any, mask: Any) -> CardSet:
    """The legal actions, if this is a compact observation and its mask as an environment gives them, or 0.

    It is a quick way to a yes. Anything else is for the full checks to accept or explain.
    """
    if not (
        type(observation) is type(mask) is np.ndarray
        and observation.dtype is mask.dtype is _INT8
        and (observation.shape, mask.shape) == _SHAPES
        and not np.count_nonzero((observation - _LOWEST).view(np.uint8) > _SPANS)
    ):
        return 0
    legal = layout.observers_actions(observation.tobytes(), 0)  # type: ignore[arg-type]
    return legal if mask.tobytes() == mask_bytes(legal) else 0


def _check_histories(rows: Bytes, encoding: Encoding) -> None:
    order = rows[:, _PARTS["order"]]
    played_by = rows[:, _PARTS["played_by"]]
    players = rows[:, layout.PLAYERS]
    laid, sizes, played = rows[:, _PARTS["layout"]] != 0, rows[:, _PARTS["hand_sizes"]], order != 0
    if not encoding.is_wide and (played != laid).all(axis=1).any():
        raise SevensError(_A_STATE)
    hand, places = rows[:, _PARTS["hand"]] != 0, np.bitwise_or.reduce(np.int64(1) << order, axis=1)
    inner = INNER[rows[:, layout.ACE_RULE] + 2 * rows[:, layout.BUILD]]
    beside = np.take_along_axis(order, inner % DECK_SIZE, axis=1)
    cards_agree = ((played_by != 0) == laid) & ~(hand & laid)
    if encoding.is_wide:  # cards may have gone down face up, with no move
        decks = DECKS[rows[:, encoding.house + layout.SUITS_OUT], rows[:, encoding.house + layout.RANK_RANGE]]
        cards_agree &= (laid | ~played) & ((rows[:, layout.LAPS :] != 0) == played)
        cards_agree &= (
            ~played
            | (inner == NO_CARD)
            | np.take_along_axis(laid, inner % DECK_SIZE, axis=1) & (beside < order)
        )
    else:
        decks = np.full(len(rows), ALL_CARDS)
        cards_agree &= (played == laid) & (~laid | (inner == NO_CARD) | ((beside > 0) & (beside < order)))
    seats = np.maximum(
        played_by.max(axis=1, initial=0) - 1, rows[:, [layout.TO_MOVE, layout.DEALER]].max(axis=1)
    )
    possible = (
        cards_agree.all(axis=1)
        & (_as_sets(hand | laid) & ~decks == 0)
        & (places == (2 << played.sum(axis=1)) - 1)
        & (seats < players)
        & (sizes[:, 0] == hand.sum(axis=1))
        & (laid.sum(axis=1) + (sizes * _is_seated(rows)).sum(axis=1) == np.bitwise_count(decks))
        & (rows[:, layout.ROUND] < rows[:, layout.ROUNDS])
    )
    if not possible.all():
        raise SevensError(f"row {possible.argmin()}: {NO_GAME}")


def checked_masks(masks: Any, legal: Array, asker: str) -> Bytes:
    """Masks as int8, provided that each allows some of its own row's legal actions, and no others."""
    given = as_array(masks)
    if given.shape != (len(legal), ACTIONS) or given.dtype.kind not in "biuf":
        raise SevensError(
            f"masks must have the shape {(len(legal), ACTIONS)}, not {given.shape} of {given.dtype}"
        )
    allowed = np.ascontiguousarray(given != 0)
    offered = _as_sets(allowed)
    if (faulty := (offered == 0) | (offered & ~legal != 0)).any():
        row = faulty.argmax()
        count = int(allowed[row].sum())
        if not 1 <= count <= MAX_CHOICES:
            raise SevensError(
                f"{asker} was given a mask (row {row}) with {count} legal actions; "
                f"the seat to move has 1 to {MAX_CHOICES}, and other seats have none"
            )
        raise SevensError(
            f"{asker} was given a mask (row {row}) that is not its observation's: the mask allows "
            f"{card_names(cards_in(int(offered[row])))}, and the observation "
            f"{card_names(cards_in(int(legal[row])))}"
        )
    return allowed.view(np.int8)


def _is_seated(rows: Bytes) -> Array:
    return np.arange(MAX_PLAYERS) < rows[:, layout.PLAYERS, np.newaxis]


def _as_sets(flags: Array) -> Array:
    packed = np.zeros((len(flags), 8), np.uint8)
    packed[:, :7] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view("<i8")[:, 0]


def observers_sets(rows: Array, encoding: Encoding) -> Array:
    """`observers_actions` for each row. The engine has the same for many."""
    if "legal" in encoding.parts:
        return _as_sets(rows[:, encoding.parts["legal"]] != 0)
    return np.array([layout.observers_actions(seen, encoding.house) for seen in rows.tolist()], np.int64)
