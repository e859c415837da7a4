"""Lists of cards and moves, as people type them."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from sevens_env._game.cards import PASS, card_id, plainly_spelt
from sevens_env._util.errors import SevensError, blaming, shown
from sevens_env._util.values import whole_number

MAX_TYPED = 10_000  # characters, or entries
_RANK, _SUIT = "(?:1[0-3]|[1-9TJQKA])", "[CDHS]"
# A card in one piece, then one with a space inside it, and last whatever else stands there.
_WORD = re.compile(
    rf"(?:PASS|P)\b|{_RANK}{_SUIT}|{_SUIT}{_RANK}|{_RANK} {_SUIT}\b|{_SUIT} {_RANK}\b|[^\s,;]+"
)


def typed_actions(given: Any, what: str) -> list[int]:
    """From text, or from a list of ids and names. An error counts the entries, and calls each `what`."""
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise SevensError(f'cards are text, as in "7H 8H", or a list of ids or names, not {shown(given)}')
    entries = list(islice(given, MAX_TYPED + 1))
    if len(entries) > MAX_TYPED:
        raise SevensError(f"cards are limited to {MAX_TYPED:,} characters or entries")
    if isinstance(given, str):
        entries = _WORD.findall(plainly_spelt(given).removeprefix("YOU "))  # as `sevens advise` prints a hand
    actions = []
    for number, entry in enumerate(entries, 1):
        with blaming(f"{what} {number}"):
            actions.append(
                card_id(entry) if isinstance(entry, str) else whole_number("a card id", entry, 0, PASS)
            )
    return actions
