"""A review as tables and as plain values."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from sevens_env._evaluation.statistics import margin
from sevens_env._evaluation.summaries import Summary
from sevens_env._game.arms import BEYOND
from sevens_env._game.cards import PASS, SEVENS
from sevens_env._game.rules import Rules, describe_rules
from sevens_env._play.advice import advice_from
from sevens_env._play.reviewing import ReviewedMove, Turn
from sevens_env._play.wording import ValueFormat

FORMAT_VERSION = 1
_SHOWN, MOST_SUSPECTS = 5, 12  # of an agent, since each second look takes about a second


def _stage(turn: Turn) -> str:
    laid = turn.before.table.layout.bit_count()
    return (
        "early: under 15 cards laid" if laid < 15 else "middle: 15 to 29" if laid < 30 else "late: 30 or more"
    )


def _kind(turn: Turn) -> str:
    table = turn.before.table
    if turn.action == PASS:
        return "passed by choice"
    if SEVENS >> turn.action & 1:
        return "laid a seven"
    beyond = int(BEYOND[table.ace + 2 * table.build, turn.action]) & table.deck & ~table.layout
    if not beyond:
        return "laid a row's last card"
    return (
        "played toward its own cards" if beyond & table.hands[table.seat] else "opened a side for others only"
    )


def mistakes(decisions: list[ReviewedMove]) -> list[ReviewedMove]:
    return sorted((each for each in decisions if each.is_mistake), key=lambda each: -each.loss()[0])


def plain_decision(decision: ReviewedMove) -> dict[str, Any]:
    turn, advice = decision.turn, advice_from(decision.turn.before, decision.estimates)
    played = next(each for each in advice if each.action == turn.action)
    return {
        "game": turn.game,
        "move": turn.number,
        "round": turn.before.table.round + 1,
        "seat": turn.before.table.seat,
        "card": played.card,
        "best": advice[0].card,
        "loss": played.loss,
        "loss_interval": played.loss_interval,
        "mistake": decision.is_mistake,
        "moves": list(map(asdict, advice)),
    }


def of_a_record(
    decisions: list[ReviewedMove], names: Sequence[str], seats: Sequence[int], rules: Rules
) -> dict[str, Any]:
    def summary(seat: int) -> dict[str, Any]:
        own = [each for each in decisions if each.turn.before.table.seat == seat]
        losses = [each.loss()[0] for each in mistakes(own)]
        return {
            "seat": seat,
            "name": names[seat],
            "decisions": len(own),
            "mistakes": len(losses),
            "loss": sum(losses),
        }

    return {
        "format_version": FORMAT_VERSION,
        "rules": asdict(rules),
        "seats": list(map(summary, seats)),
        "decisions": list(map(plain_decision, decisions)),
    }


def of_an_agent(decisions: list[ReviewedMove], agent: str, games: int, rules: Rules) -> dict[str, Any]:
    def losses(label: str, some: list[ReviewedMove]) -> dict[str, Any]:
        by_game = np.bincount([each.turn.game for each in some], [each.fair_loss for each in some], games)
        width = margin(float(by_game.std(ddof=1)) / np.sqrt(games), games)
        mean = float(by_game.mean())
        return {
            "where": label,
            "decisions": len(some),
            "loss": mean,
            "loss_interval": (mean - width, mean + width),
        }

    def split(by: Callable[[Turn], str]) -> list[dict[str, Any]]:
        labels = {by(each.turn) for each in decisions}
        found = [
            losses(label, [each for each in decisions if by(each.turn) == label]) for label in sorted(labels)
        ]
        return sorted(found, key=lambda each: -each["loss"])

    return {
        "format_version": FORMAT_VERSION,
        "rules": asdict(rules),
        "agent": agent,
        "games": games,
        "total": losses("all", decisions),
        "by_stage": split(_stage),
        "by_kind": split(_kind),
        "decisions": list(map(plain_decision, mistakes(decisions))),
        "unchecked": sum(each.is_unchecked for each in decisions),
    }


def finding_tables(found: dict[str, Any], rules: Rules, names: Sequence[str]) -> list[Summary]:
    shown_as, is_agent, rows = ValueFormat(rules), "agent" in found, []
    wrong = (each for each in found["decisions"] if each["mistake"])
    for each in sorted(wrong, key=lambda each: -each["loss"])[:_SHOWN]:
        whose = str(each["game"]) if is_agent else names[each["seat"]]
        loss = shown_as.loss(each["loss"], each["loss_interval"])
        rows.append([str(each["move"]), whose, each["card"], each["best"], loss])
    headings = ["move", "game" if is_agent else "seat", "played", "better", "loss"]
    first = (_where_it_loses if is_agent else _each_seat)(found, shown_as, describe_rules(rules))
    return [first] + [Summary(f"The costliest mistakes, up to {_SHOWN}", headings, rows)] * bool(rows)


def _where_it_loses(found: dict[str, Any], shown_as: ValueFormat, rules: str) -> Summary:
    rows = [
        [each["where"], str(each["decisions"]), shown_as.loss(each["loss"], each["loss_interval"])]
        for each in (found["total"], *found["by_stage"], *found["by_kind"])
    ]
    title = f"Where {found['agent']} loses, in {found['games']:,} games ({rules})"
    note = f"In {shown_as.loss_name}, against the search's choice, with 95% intervals over games."
    note += " Below 0, the agent knew better."
    if found["unchecked"]:
        note += f" Only its {MOST_SUSPECTS} likeliest mistakes were checked; {found['unchecked']:,} were not."
    return Summary(title, ["where", "decisions", "loss a game"], rows, note)


def _each_seat(found: dict[str, Any], shown_as: ValueFormat, rules: str) -> Summary:
    rows = [
        [each["name"], str(each["decisions"]), str(each["mistakes"]), shown_as.loss(each["loss"])]
        for each in found["seats"]
    ]
    note = f"Losses are in {shown_as.loss_name}. A mistake is a loss that is both certain and large."
    return Summary(f"Each seat ({rules})", ["seat", "decisions", "mistakes", "their loss"], rows, note)
