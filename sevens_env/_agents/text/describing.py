"""`describe`: one seat's view as text. Results depend on the wording, so any change needs a new version."""

from typing import Any

from sevens_env._game.cards import card_name, card_names, cards_in
from sevens_env._game.match import Match
from sevens_env._game.rule_words import SUIT_NAMES, counted, goal_sentence, rule_sentences
from sevens_env._render.scene import Scene, Seat, scene_of
from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number

WORDING_VERSION = 1
_JUDGED_BY = {
    "win": "Only first place counts.",
    "rank": "The better your final place, the better.",
    "score": "You are judged by your score, against the other players' scores.",
}


def describe(observation: Any, version: int = 1) -> str:
    """One seat's view as text: the rules, layout, hand, moves so far, scores and legal moves.

    It is made from the observation alone, so it holds nothing hidden.

    Args:
        observation: A flat `history` array, or the dict that holds one.
        version: Of the wording. A version's text never changes.

    Raises:
        SevensError: The observation is in another encoding, or no game gives it.
    """
    whole_number("version", version, 1, WORDING_VERSION)
    match = Match.seen_in(observation, 0)
    if not match.table.has_order:
        raise SevensError('describe needs the order of the moves: use observation="history"')
    rules, table = match.rules, match.table
    names = ["You", *(f"Player {seat + 1}" for seat in range(1, rules.players))]
    scene = scene_of(match, 0, names)
    face_up = [
        f"{name}: {card_names(cards)}"
        for seat, name in enumerate(names)
        if (cards := [card for card in scene.laid if not table.laps[card] and table.dealt_to[card] == seat])
    ]
    moves = "; ".join(f"{names[seat]}: {card_name(action)}" for seat, action in match.round_moves)
    paragraphs = [
        [
            f"You are playing the card game Sevens. {goal_sentence(rules)} {_JUDGED_BY[rules.reward]}",
            "A card is written as its rank and its suit's first letter: 7H is the seven of hearts.",
        ],
        ["Rules:", *(f"- {sentence}" for sentence in rule_sentences(rules))],
        [
            f"Round {table.round + 1} of {rules.rounds}. Players, in the order of play:",
            *(f"- {_seat(seat, rules.rounds > 1 or scene.over)}" for seat in scene.seats),
            *[f"The pot holds {scene.pot} chips."] * bool(scene.pot),
        ],
        [
            f"Moves this round, oldest first: {moves or 'none'}.",
            *[f"Put face up, without a move: {'; '.join(face_up)}."] * bool(face_up),
        ],
        ["Cards on the table:", *(_row(row, scene) for row in scene.rows)],
        [f"Your hand: {card_names(scene.seats[0].hand or []) or 'empty'}.", _turn(match, scene)],
    ]
    return "\n\n".join(map("\n".join, paragraphs))


def _seat(seat: Seat, has_score: bool) -> str:
    facts = [counted(seat.size, "card"), f"{counted(seat.passes, 'pass')} made"]
    facts += [f"{max(seat.passes_allowed - seat.passes, 0)} left"] * bool(seat.passes_allowed)
    facts += [f"out in place {seat.finish}"] * bool(seat.finish) + [f"score {seat.total}"] * has_score
    return f"{seat.name}{' (dealer)' * seat.is_dealer}: {', '.join(facts)}"


def _row(row: list[int], scene: Scene) -> str:
    laid, fitting = (
        card_names(card for card in row if card in cards) for cards in (scene.laid, scene.fitting)
    )
    return f"- {SUIT_NAMES[row[0] // 13]}: {laid or 'none'}" + f" (next: {fitting})" * bool(fitting)


def _turn(match: Match, scene: Scene) -> str:
    if scene.over:
        return f"The match is over. You took place {scene.seats[0].place}."
    if match.table.seat:
        return f"{scene.seats[match.table.seat].name} is to move."
    return f"It is your turn. Legal moves: {card_names(cards_in(match.legal))}."
