"""A position from seat 0's hand and everyone's moves, with the hidden cards drawn to agree."""

from collections.abc import Collection, Mapping
from typing import Any

from sevens_env._game.cards import PASS, SEVENS, CardSet, card_names, cards_in
from sevens_env._game.chance import stream
from sevens_env._game.dealing import NO_DEAL, dealt_sizes, redeal, seed_table, start_round
from sevens_env._game.match import Match
from sevens_env._game.rules import OPEN_LAID, OPENING_CARDS, Rules, deck_in
from sevens_env._game.table import blank_table
from sevens_env._game.turns import take_turn
from sevens_env._game.typed import typed_actions
from sevens_env._game.typed_round import HOW_TO_GIVE_CARDS, CheckedMoves, RoundOverError, TypedRound, who
from sevens_env._util.errors import SevensError, blaming, shown
from sevens_env._util.values import whole_number

_MOST_IN_A_ROUND = 500  # above any score


def match_from_moves(
    hand: Any,
    moves: Any,
    rules: Rules,
    seed: int | None,
    *,
    first: Any = None,
    face_up: Any = None,
    dealer: Any = None,
    totals: Any = None,
    round: Any = None,
) -> Match:
    """Without `first`, the seat that moved first, seat 0 is the one to move now."""
    actions, held = typed_actions(moves, "move"), _checked_cards(hand, "the hand", rules)
    if not held:
        raise SevensError("the hand has no cards in it")
    first = None if first is None else whole_number("first", first, 0, rules.players - 1)
    typed, chosen_dealer = _one_reading(
        TypedRound(rules, held, actions, _checked_face_up(face_up, held, rules)), first, dealer
    )
    table = blank_table(rules)
    table.dealer, table.round = chosen_dealer, _checked_round(round, totals, rules)
    table.totals[: rules.players] = _checked_totals(totals, table.round, rules)
    typed.deal(table)
    seed_table(table, stream(seed))
    start_round(table)
    table.seat, round_before = typed.movers[0], table.round
    for action in actions:
        take_turn(table, action, [0.0] * rules.players)
    if table.over or table.round != round_before:
        raise RoundOverError(f"the round is over: {who(typed.movers[len(actions) - 1])} went out")
    if not redeal(table, 0):
        raise SevensError(NO_DEAL)
    return Match(rules, table)


def _one_reading(typed: TypedRound, first: int | None, dealer: Any) -> tuple[CheckedMoves, int]:
    """Who moved first, and who dealt.

    Where seats that are out are skipped, each move's seat depends on both.
    """
    rules, readings, failures = typed.rules, [], []
    seats, is_skipping = range(rules.players), rules.scoring == "order"
    if rules.opening == "laid":
        firsts = [seat for seat in seats if typed.face_up[seat] & OPENING_CARDS[OPEN_LAID]]
    elif first is not None:
        firsts = [first]
    else:
        firsts = list(seats) if is_skipping else [-len(typed.moves) % rules.players]
    for sizes in dict.fromkeys(tuple(dealt_sizes(seat, rules)) for seat in seats) if is_skipping else [None]:
        for seat in firsts:
            checked = CheckedMoves(typed, seat, sizes)
            try:
                checked.check(must_be_our_turn=first is None)
                readings += [(checked, each) for each in checked.possible_dealers()]
            except SevensError as error:
                failures.append((checked.movers[-1] == 0, checked.moves_checked, error))
    if not readings:
        raise max(failures, key=lambda failure: failure[:2])[2]
    choices = " or ".join(map(str, sorted({each for _, each in readings})))
    if dealer is not None:
        dealer = whole_number("dealer", dealer, 0, rules.players - 1)
        if not (readings := [reading for reading in readings if reading[1] == dealer]):
            raise SevensError(
                f"dealer {dealer} does not agree with this hand and these moves; it can be {choices}"
            )
    if len({tuple(dealt_sizes(each, rules)) for _, each in readings}) > 1:
        raise SevensError(
            f"the dealer decides who has an extra card: give dealer as {choices}, counted clockwise from you"
        )
    if len(firsts := sorted({checked.movers[0] for checked, _ in readings})) > 1:
        raise SevensError(
            f"say who moved first: give first as {' or '.join(map(str, firsts))}, counted clockwise from you"
        )
    return readings[-1]


def _checked_cards(given: Any, what: str, rules: Rules) -> CardSet:
    cards = typed_actions(given, f"{what}'s card")
    if PASS in cards or (twice := [card for card in set(cards) if cards.count(card) > 1]):
        raise SevensError(f"{what} has {'a pass in it' if PASS in cards else card_names(twice) + ' twice'}")
    held = sum(1 << card for card in cards)
    if strays := held & ~deck_in(rules):
        raise SevensError(f"{what} has {card_names(cards_in(strays))}, which this deck lacks")
    return held


def _checked_face_up(given: Any, held: CardSet, rules: Rules) -> list[CardSet]:
    """By seat: the cards that went down with no move."""
    if not isinstance(given, Mapping | None):
        raise SevensError(
            f'face_up must be a dict from seats to cards, as in {{1: "7D 7S"}}, not {shown(given)}'
        )
    face_up, taken = [0] * rules.players, held
    for key, cards in (given or {}).items():
        seat = whole_number("a seat in face_up", key, 0, rules.players - 1)
        face_up[seat] = _checked_cards(cards, f"face_up for seat {seat}", rules)
        if twice := face_up[seat] & (taken if seat else taken & ~held):
            raise SevensError(
                f"face_up gives {card_names(cards_in(twice))} to seat {seat}, but it is another seat's"
            )
        taken |= face_up[seat]
    if rules.opening == "laid":
        sevens = SEVENS & deck_in(rules)
        if sevens & ~taken and not given:
            raise SevensError(f"say who held {card_names(cards_in(sevens & ~taken))}, {HOW_TO_GIVE_CARDS}")
        face_up[0] |= sevens & ~sum(face_up[1:])
    return face_up


def _checked_round(given: Any, totals: Any, rules: Rules) -> int:
    if given is not None:
        return whole_number("round", given, 0, rules.rounds - 1)
    if totals is None or rules.rounds == 1 or not any(_checked_totals(totals, rules.rounds - 1, rules)):
        return 0
    if rules.rounds > 2:
        raise SevensError(f"with totals, give round too: how many of the {rules.rounds} rounds are finished")
    return 1


def _checked_totals(given: Any, finished: int, rules: Rules) -> list[int]:
    if given is None and (not finished or rules.reward == "score"):
        return [0] * rules.players
    listed = given.replace(",", " ").split() if isinstance(given, str) else given
    if not isinstance(listed, Collection) or len(listed) != rules.players:
        raise SevensError(
            f"totals must have the match total of each of the {rules.players} seats, yours first, not "
            f"{shown(given)}"
        )
    most = _MOST_IN_A_ROUND * finished
    with blaming(f"after {finished} finished rounds"):
        totals = [
            whole_number("a total", total, -most * (rules.scoring == "chips"), most) for total in listed
        ]
    if rules.scoring == "chips" and (balance := sum(totals)) != 0:
        raise SevensError(f"totals are net chips, so they must add up to 0, not {balance}")
    return totals
