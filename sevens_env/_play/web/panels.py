"""What the table and the review both show, as plain values."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sevens_env._game.cards import card_symbol
from sevens_env._game.match import Match
from sevens_env._game.rule_words import PRESET_NOTES, goal_sentence, rule_sentences
from sevens_env._game.rules import describe_rules, preset_of
from sevens_env._play.advice import advice_from, cards_that_matter
from sevens_env._play.move_values import MoveValues
from sevens_env._play.wording import ValueFormat, advice_note, guess_note, holding_words
from sevens_env._render.narration import scoring_note
from sevens_env._render.scene import scene_of


def setting(match: Match, names: Sequence[str]) -> dict[str, Any]:
    return {
        "title": describe_rules(match.rules),
        "about": PRESET_NOTES.get(preset_of(match.rules) or "", ""),
        "names": list(names),
        "goal": goal_sentence(match.rules),
        "rules": rule_sentences(match.rules, card_symbol),
        "rounds": match.rules.rounds,
        "scoring": scoring_note(match),
    }


def board(match: Match, viewer: int | None, names: Sequence[str]) -> dict[str, Any]:
    """A scene, with each seat's latest move of the round."""
    scene, latest = asdict(scene_of(match, viewer, names)), dict(match.round_moves)
    for seat, shown in enumerate(scene["seats"]):
        shown["latest"] = latest.get(seat)
    return scene | {"round": match.table.round + 1}


def move_values(match: Match, estimates: MoveValues, names: Sequence[str], model: str) -> dict[str, Any]:
    shown_as, advice, mover = ValueFormat(match.rules), advice_from(match, estimates), match.table.seat
    return {
        "value_name": shown_as.value_name,
        "moves": [
            {
                "action": each.action,
                "value": shown_as.value(each.value),
                "loss": shown_as.loss(each.loss),
                "range": " to ".join(map(shown_as.loss, each.loss_interval)),
            }
            for each in advice
        ],
        "note": advice_note(shown_as, advice),
        "guesser": names[mover],
        "others": [(mover + offset) % len(names) for offset in range(1, len(names))],
        "guesses": [
            {"card": each.card, "reason": each.why(card_symbol), "chances": holding_words(each)}
            for each in cards_that_matter(match, estimates)
        ],
        "assumes": guess_note(names[mover], model),
    }
