"""Advice on the terminal."""

from collections.abc import Sequence

from sevens_env._agents.player import Player
from sevens_env._cli.output import print_summary
from sevens_env._cli.screen import Screen
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import requirements_of
from sevens_env._play.advice import USUAL_DEALS, Advice, advice_from, cards_that_matter, move_values_at
from sevens_env._play.wording import advice_tables
from sevens_env._render.text import short_names


def show_advice(
    screen: Screen, match: Match, names: Sequence[str], model: Player, seed: int, deals: int = USUAL_DEALS
) -> Advice:
    """Returns the best move."""
    estimates, seat = move_values_at(match, model, seed, deals), match.table.seat
    advice, beliefs = advice_from(match, estimates), cards_that_matter(match, estimates)
    clockwise = short_names([*names[seat:], *names[:seat]])
    model_name = model.under(requirements_of(match.rules)).name
    for summary in advice_tables(match.rules, advice, beliefs, clockwise, model_name, screen.spell):
        print_summary(screen.console, summary)
    return advice[0]
