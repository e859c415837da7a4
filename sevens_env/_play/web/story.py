"""A review, as the plain values that its page shows."""

from collections.abc import Sequence
from typing import Any

from sevens_env._agents.player import Player
from sevens_env._evaluation.summaries import Summary
from sevens_env._game.cards import card_symbol
from sevens_env._game.match import Match
from sevens_env._game.scoring import reward_swing
from sevens_env._play.reviewing import ReviewedMove, Turn, forced_wins
from sevens_env._play.web import panels
from sevens_env._play.wording import ValueFormat
from sevens_env._render.narration import match_result, round_end, round_result, round_scores, told, winners
from sevens_env._util.text import printable

# By the least loss, as a share of a typical reward: about 15 and 5 points of win chance with four players.
_GRADES = (("blunder", 0.2), ("mistake", 0.067), ("inaccuracy", 0.0))


def of_a_match(
    heading: str,
    match: Match,
    names: Sequence[str],
    decisions: list[ReviewedMove],
    viewer: int | None,
    model: Player,
) -> dict[str, Any]:
    """A frame before each move, and one after each round's last. `viewer` None opens all hands."""
    names, by_move = list(map(printable, names)), {each.turn.number: each for each in decisions}
    seats = range(match.rules.players) if viewer is None else [viewer]
    frames, forced = list[dict[str, Any]](), forced_wins(match, viewer, model, 0)
    curves, sheet, ended = {seat: [(0, 1 / match.rules.players)] for seat in seats}, [], None
    for number, (before, action) in enumerate(match.positions(), 1):
        decision, at = by_move.get(number), len(frames)
        frames.append(_move(Turn(0, number, before, action), decision, names, viewer, model.name))
        if number in forced:
            curves[before.table.seat].append((at, forced[number]))
        if decision:
            wins = decision.estimates.wins
            curves[before.table.seat] += [
                (at, float(wins[decision.best])),
                (at + 1, float(wins[decision.played])),
            ]
        if ended := round_end(before, action):
            sheet.append(round_scores(ended))
            frames.append(
                {"board": panels.board(ended, viewer, names), "caption": round_result(ended, names)}
            )
    if not ended:
        frames.append({"board": panels.board(match, viewer, names), "caption": "The record ends here."})
    if match.table.over:
        for seat, curve in curves.items():
            curve.append((len(frames) - 1, (seat in winners(match)) / len(winners(match))))
    return panels.setting(match, names) | {
        "heading": printable(heading),
        "headline": match_result(match, names),
        "frames": frames,
        "curves": [{"seat": seat, "points": points} for seat, points in curves.items()],
        "sheet": sheet,
        "tables": [],
    }


def of_an_agent(
    heading: str,
    match: Match,
    mistakes: list[tuple[ReviewedMove, list[str]]],
    tables: list[Summary],
    model: str,
) -> dict[str, Any]:
    """Its mistakes alone, each with the names at its table. `match` is any one of its games."""
    frames = [
        _move(each.turn, each, list(map(printable, names)), None, model) | {"game": each.turn.game}
        for each, names in mistakes
    ]
    return panels.setting(match, []) | {
        "heading": printable(heading),
        "headline": printable(tables[0].title),
        "frames": frames,
        "curves": [],
        "sheet": [],
        "tables": [table._asdict() for table in tables[:1]],
    }


def _move(
    turn: Turn, decision: ReviewedMove | None, names: Sequence[str], viewer: int | None, model: str
) -> dict[str, Any]:
    seat, rules = turn.before.table.seat, turn.before.rules
    sentences = told(turn.before, turn.action, names, card_symbol, viewer)
    if round_end(turn.before, turn.action):
        del sentences[-1]  # the round's result has its own frame
    frame = {
        "board": panels.board(turn.before, viewer, names),
        "number": turn.number,
        "seat": seat,
        "action": turn.action,
        "caption": " ".join(f"{each.removesuffix('.')}." for each in sentences),
    }
    if decision:
        frame["values"] = panels.move_values(turn.before, decision.estimates, names, model)
    if decision and decision.is_mistake:
        loss, shown_as = decision.loss()[0], ValueFormat(rules)
        frame |= {
            "grade": next(grade for grade, least in _GRADES if loss >= least * reward_swing(rules)),
            "loss": loss,
            "better": int(decision.estimates.actions[decision.best]),
            "cost": f"{shown_as.loss(loss)} {shown_as.loss_name}",
        }
    return frame
