"""What happened in a match, in sentences, and how each round ended."""

from collections.abc import Callable, Sequence

from sevens_env._game.cards import PASS
from sevens_env._game.legality import is_forced, may_choose_to_pass
from sevens_env._game.match import Match
from sevens_env._game.rule_words import counted
from sevens_env._game.scoring import round_score, standing
from sevens_env._game.turns import empties_hand, would_end_round
from sevens_env._render.scene import NOBODY

_UNITS = {"cards": "cards left", "pips": "points left", "chips": "chips", "order": "places"}


def ordinal(number: int) -> str:
    return f"{number}{({1: 'st', 2: 'nd', 3: 'rd'}).get(number, 'th')}"


def round_end(before: Match, action: int) -> Match | None:
    """The table as this move leaves it, before any new deal; None if the round goes on."""
    if not would_end_round(before.table, action):
        return None
    ended = before.copy()
    ended.table.rounds = ended.table.round + 1
    ended.play(action)
    return ended


def round_scores(ended: Match) -> list[int]:
    return [round_score(ended.table, seat) for seat in range(ended.rules.players)]


def scoring_note(match: Match) -> str:
    scoring = match.rules.scoring
    return f"{_UNITS[scoring]}, {'highest' if scoring == 'chips' else 'lowest'} total wins"


def told(
    before: Match, action: int, names: Sequence[str], spell: Callable[[int], str], viewer: int | None = NOBODY
) -> list[str]:
    """The move, and what came of it. `viewer` None sees all hands."""
    table, name, ended = before.table, names[before.table.seat], round_end(before, action)
    sentences = [f"{name} " + (_passed(before, viewer) if action == PASS else f"played {spell(action)}")]
    if before.rules.scoring == "order" and empties_hand(table, action):
        if not (after := ended):
            (after := before.copy()).play(action)
        how = "got knocked out" if action == PASS else "went out"
        sentences.append(f"{name} {how}, in {ordinal(after.table.finish[table.seat])} place.")
    return [*sentences, round_result(ended, names)] if ended else sentences


def _passed(before: Match, viewer: int | None) -> str:
    """While a seat has passes left, only its own hand shows whether a pass was a choice."""
    table = before.table
    if not table.passes:
        return "passed"
    if not may_choose_to_pass(table.layout, table.pass_counts[table.seat], table.passes):
        return "had to pass"
    if viewer not in (None, table.seat):
        return "used a pass"
    return "had to pass" if is_forced(before.legal) else "chose to pass"


def round_result(ended: Match, names: Sequence[str]) -> str:
    table = ended.table
    winner = table.finish.index(1) if ended.rules.scoring == "order" else table.seat
    how = "lasted longest" if table.hands[winner] else "went out first"
    return f"{names[winner]} {how}, and won round {table.round + 1}."


def winners(match: Match) -> list[int]:
    return [seat for seat in range(match.rules.players) if standing(match.table, seat)[0] == 1]


def match_result(match: Match, names: Sequence[str]) -> str:
    if not match.table.over:
        return f"The game stopped after {counted(len(match.moves), 'move')}"
    first = [names[seat] for seat in winners(match)]
    return f"{' and '.join(first)} {'won' if len(first) == 1 else 'shared the win'}"
