"""Why a move is refused, in words."""

from operator import index

from sevens_env._game.cards import PASS, card_name, card_names, cards_in
from sevens_env._game.legality import legal_actions
from sevens_env._game.rules import OPEN_ANY
from sevens_env._game.table import Table
from sevens_env._util.errors import IllegalMoveError, shown


def checked_action(action: object) -> int:
    """Any kind of integer as a Python int: shifting by a narrow numpy integer overflows."""
    try:
        number = index(action)  # type: ignore[arg-type]
    except TypeError:
        number = -1
    if not 0 <= number <= PASS or action is True or action is False:
        raise IllegalMoveError(
            f"{shown(action)} is not an action: actions are the integers 0 to 51 (cards) and 52 (the pass)"
        )
    return number


def illegal_move(table: Table, action: int) -> IllegalMoveError:
    if table.over:
        return IllegalMoveError("the match is over, so no move is legal")
    return IllegalMoveError(f"player_{table.seat} {broken_rule(table, action)}")


def broken_rule(table: Table, action: int) -> str:
    """What is wrong with an illegal action, and what would work; the mover's name goes before it."""
    hand, name = table.hands[table.seat], card_name(action)
    legal = card_names(cards_in(legal_actions(table)))
    if action == PASS:
        when = (
            "" if not table.passes else " with no passes left" if table.layout else " before a card is down,"
        )
        return f"cannot pass{when} while holding a card that fits: {legal}"
    if not hand >> action & 1:
        return f"cannot play {name} without holding it; legal: {legal}"
    if table.layout == 0 and table.opening != OPEN_ANY:
        return f"cannot play {name}: the round must open with {legal}"
    if not table.fitting >> action & 1:
        return f"cannot play {name}, which does not fit the layout; legal: {legal}"
    return f"cannot play {name} while holding a seven, which must be played first: {legal}"
