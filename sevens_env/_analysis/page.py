"""A review as one self-contained page, which steps through positions."""

import base64
import io
from collections.abc import Sequence
from dataclasses import asdict
from importlib import resources
from typing import Any

import jinja2

from sevens_env._analysis.advice import advice_from, cards_that_matter
from sevens_env._analysis.reviewing import Decision
from sevens_env._analysis.wording import advice_tables
from sevens_env._core.cards import DECK_SIZE, PASS, card_name
from sevens_env._evaluation.summaries import Summary
from sevens_env._game.match import Match
from sevens_env._render import card_art
from sevens_env._render.scene import scene_of


def frame(
    label: str,
    match: Match,
    action: int | None,
    decision: Decision | None,
    names: Sequence[str],
    viewer: int | None,
) -> dict[str, Any]:
    """A position, and the move that was made there."""
    scene, mover, players = scene_of(match, viewer, names), match.table.seat, match.rules.players
    tables, verdict = [], ""
    if decision:
        advice, others = (
            advice_from(match, decision.prices),
            [scene.seats[(mover + at) % players].name for at in range(1, players)],
        )
        tables = advice_tables(match.rules, advice, cards_that_matter(match, decision.prices), others)
        verdict = f" A mistake: {advice[0].card} was better." if decision.is_mistake else ""
    if action is not None:
        verdict = (
            f"{scene.seats[mover].name} "
            + ("passes." if action == PASS else f"plays {card_name(action)}.")
            + verdict
        )
    return {
        "label": label,
        "scene": asdict(scene),
        "action": action,
        "caption": verdict or scene.status(card_name),
        "mistake": bool(decision and decision.is_mistake),
        "tables": [table._asdict() for table in tables],
    }


def review_page(heading: str, summaries: list[Summary], frames: list[dict[str, Any]]) -> str:
    def as_link(picture: Any) -> str:
        file = io.BytesIO()
        picture.save(file, "PNG")
        return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()

    pictures = [*(as_link(card_art.face(card, False)) for card in range(DECK_SIZE)), as_link(card_art.back())]
    data = {"summaries": [each._asdict() for each in summaries], "frames": frames, "pictures": pictures}
    template = resources.files(__package__).joinpath("review.html").read_text(encoding="utf-8")
    names = [card_name(card) for card in range(DECK_SIZE)]
    return jinja2.Template(template, autoescape=True).render(heading=heading, data=data | {"names": names})
