"""Card ids and names, and sets of cards as the bits of an integer."""

import re
from collections.abc import Iterable

from sevens_env._game.shared import shared
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.values import whole_number

CardSet = int

DECK_SIZE = 52
PASS = 52
ACTIONS = 53
SUITS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
RANKS = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")
TWO, SEVEN, KING, ACE = 0, 5, 11, 12


def _of_ranks(first: int, last: int) -> CardSet:
    return sum(1 << (13 * suit + rank) for suit in range(4) for rank in range(first, last + 1))


ALL_CARDS = _of_ranks(TWO, ACE)
TWOS = _of_ranks(TWO, TWO)
SEVENS = _of_ranks(SEVEN, SEVEN)
KINGS = _of_ranks(KING, KING)
ACES = _of_ranks(ACE, ACE)
THREE_TO_SEVEN = _of_ranks(TWO + 1, SEVEN)
SEVEN_TO_KING = _of_ranks(SEVEN, KING)

_NAMES = (*(rank + suit for suit in SUITS for rank in RANKS), "pass")
_IDS = {name.upper(): action for action, name in enumerate(_NAMES)} | {"P": PASS}
_IDS |= {name[-1] + name[:-1]: card for card, name in enumerate(_NAMES[:DECK_SIZE])}
# 1 to 13, as data sets write ranks. Before the suit, 1H is more likely a slip for 10H.
_IDS |= {f"{SUITS[card // 13]}{(card + 1) % 13 + 1}": card for card in range(DECK_SIZE)}
RANK_WORDS = "TWO|THREE|FOUR|FIVE|SIX|SEVEN|EIGHT|NINE|TEN|JACK|QUEEN|KING|ACE"
_WORDS = dict(zip(RANK_WORDS.split("|"), RANKS, strict=True)) | {"OF": ""}
_WORDS |= {word + plural: word[0] for word in ("CLUB", "DIAMOND", "HEART", "SPADE") for plural in ("", "S")}
# Phones add a variation selector after a suit's symbol, and a printed hand has brackets.
_PLAIN_SPELLING = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤❤", SUITS * 2 + "H", "[]\ufe0e\ufe0f")


def plainly_spelt(text: str) -> str:
    """In capitals, with letters for suits' symbols, and "seven of hearts" as "7 H"."""
    capitals = text.translate(_PLAIN_SPELLING).upper()
    return " ".join(re.sub("[A-Z]+", lambda word: _WORDS.get(word[0], word[0]), capitals).split())


def card_id(name: str) -> int:
    """The id of the card `name`: "7H", "7♥", "h7", "7 of hearts", "TS" or "S13". "pass" gives `PASS`.

    Raises:
        SevensError: It names no card.
    """
    if isinstance(name, str) and (plain := plainly_spelt(name).replace(" ", "").replace("T", "10")) in _IDS:
        return _IDS[plain]
    raise SevensError(
        f"{shown(name)} is not a card: write a rank (2 to 10, J, Q, K, A) and a suit (C, D, H, S), as in 7H"
    )


def card_name(card: int) -> str:
    """The name of the id `card`, such as "7H". `PASS` gives "pass", and anything else a `SevensError`."""
    return _NAMES[whole_number("a card id", card, 0, PASS)]


def card_symbol(card: int) -> str:
    return _NAMES[card] if card == PASS else RANKS[card % 13] + SUIT_SYMBOLS[card // 13]


def card_names(cards: Iterable[int]) -> str:
    return ", ".join(_NAMES[card] for card in cards)


def checked_deck(deck: Iterable[int | str], needed: CardSet) -> list[int]:
    """A deck of ids or names as ids, provided that it has each of the `needed` cards once."""
    size = count_cards(needed)
    if isinstance(deck, str) or not isinstance(deck, Iterable):
        raise SevensError(f"a deck is a list of {size} card ids, not {shown(deck)}")
    cards = [
        card_id(card) if isinstance(card, str) else whole_number("a card in a deck", card, 0, DECK_SIZE - 1)
        for card in deck
    ]
    if len(cards) != size:
        raise SevensError(f"a deck needs {size} cards, not {len(cards)}")
    if missing := [card for card in cards_in(needed) if card not in cards]:
        twice = sorted({card for card in cards if cards.count(card) > 1})
        repeats = f"has {card_names(twice)} twice and " if twice else ""
        raise SevensError(f"the deck {repeats}lacks {card_names(missing)}; it needs each card once")
    return cards


def cards_in(cards: CardSet) -> list[int]:
    ids = []
    while cards:
        ids.append(lowest_card(cards))
        cards &= cards - 1
    return ids


def count_cards(cards: CardSet) -> int:
    return cards.bit_count()


def lowest_card(cards: CardSet) -> int:
    return (cards & -cards).bit_length() - 1


@shared
def nth_card(cards: CardSet, index: int) -> int:
    for step in range(3):  # the usual cases, without a branch to mispredict
        cards &= cards - (step < index)
    for _ in range(index - 3):
        cards &= cards - 1
    return lowest_card(cards)


@shared
def deck_of(suits: int, ranks: int) -> CardSet:
    """The cards in play, from the codes of those two rules."""
    lowest, highest = ((ranks - 1) // 7, SEVEN + (ranks - 1) % 7) if ranks else (TWO, ACE)
    deck = 0
    for suit in range(4):
        if not suits >> suit & 1:
            deck |= ((2 << highest) - (1 << lowest)) << 13 * suit
    return deck
