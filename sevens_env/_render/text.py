"""A scene as text."""

from collections.abc import Callable, Sequence

from sevens_env._game.cards import card_name
from sevens_env._render.scene import Scene, Seat

_LONGEST_NAME = 22


def short_names(names: Sequence[str]) -> list[str]:
    """If two would come out alike, none is shortened."""
    short = [name if len(name) <= _LONGEST_NAME else f"{name[:8]}...{name[-11:]}" for name in names]
    return short if len(set(short)) == len(set(names)) else list(names)


def scene_text(scene: Scene, spell: Callable[[int], str] = card_name) -> str:
    """In the rows, + marks a card that fits; in a hand, brackets mark the cards that can be played."""
    lines = [scene.title + (f" - pot {scene.pot}" if scene.pot else ""), ""]
    for row in scene.rows:
        cells = (spell(card) if card in scene.laid else "+" if card in scene.fitting else "." for card in row)
        lines.append("  " + "".join(cell.rjust(4) for cell in cells))
    named = list(zip(short_names([seat.name for seat in scene.seats]), scene.seats, strict=True))
    width = max(len(name) for name, _ in named)
    lines += ["", f"  {'':{width}}  cards  passes  score"]
    for name, seat in named:
        note = seat.role and f"  {seat.role}"
        figures = f"{seat.size:5}  {seat.passes_used:>6}  {seat.total:5}"
        lines.append(f"{'>' if seat.to_move else ' '} {name:{width}}  {figures}{note}")
    hands = [f"  {name:{width}}  {_hand(seat, spell)}" for name, seat in named if seat.hand]
    return "\n".join([*lines, *([""] if hands else []), *hands, "", scene.status(spell)])


def _hand(seat: Seat, spell: Callable[[int], str]) -> str:
    return " ".join(f"[{spell(card)}]" if card in seat.playable else spell(card) for card in seat.hand or [])
