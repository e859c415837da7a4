"""How many games a comparison needs, and how many `reduce_luck` and `gate` save."""

import time

import numpy as np

import sevens_env
from benchmarks.timing import print_table
from sevens_env._evaluation.verdicts import ERRORS_TO_SETTLE

_PLAIN_GAMES, _REDUCED_GAMES = 400_000, 4000
_GAPS = (10, 3, 1, 0.3)  # points of win rate


def _measured(agent: str, games: int, reduce_luck: bool) -> tuple[str, float, float]:
    started = time.perf_counter()
    (found,) = sevens_env.evaluate(
        agent, "heuristic", games=games, seed=int(reduce_luck), reduce_luck=reduce_luck, deal_values=True
    )
    assert found.deal_values
    low, high = (100 * end for end in found.win_rate_interval)
    figure = f"{found.win_rate:.2%} [{low:.2f}, {high:.2f}]"
    return figure, float(np.var(found.deal_values["win_rate"])), (time.perf_counter() - started) / games


def _games_needed(first: str, second: str) -> list[str]:
    """A gap of `ERRORS_TO_SETTLE` standard errors is found four times in five."""
    one, other = sevens_env.evaluate([first, second], "heuristic", games=_PLAIN_GAMES, deal_values=True)
    assert one.deal_values
    assert other.deal_values
    spread = np.subtract(one.deal_values["win_rate"], other.deal_values["win_rate"]).std()
    needed = (one.rules.players * (ERRORS_TO_SETTLE * 100 * spread / gap) ** 2 for gap in _GAPS)
    return [f"`{first}` and `{second}`", *(f"{float(f'{games:.2g}'):,.0f}" for games in needed)]


def run() -> None:
    pairs = (("heuristic", "easy"), ("heuristic", "champion"), ("champion", "champion@2"))
    headings = ["two agents as different as", *(f"gap of {gap:g} points" for gap in _GAPS)]
    print_table("Games needed", headings, [_games_needed(*pair) for pair in pairs])

    rows = []
    for agent in ("champion", "random", "medium"):
        plain, before, _ = _measured(agent, _PLAIN_GAMES, False)
        reduced, after, seconds = _measured(agent, _REDUCED_GAMES, True)
        rows.append([agent, plain, reduced, f"{before / after:.1f}", f"{seconds:.3f}"])
    headings = [f"plain, {_PLAIN_GAMES:,} games", f"`reduce_luck`, {_REDUCED_GAMES:,} games"]
    print_table("Luck", ["against `heuristic`", *headings, "times fewer games", "seconds a game"], rows)

    rows = []
    for new, old in (("medium", "heuristic"), ("heuristic", "champion"), ("champion@2", "champion")):
        found = sevens_env.gate(new, old)
        assert found.new.difference
        rows.append(
            [new, old, f"{100 * found.new.difference.win_rate:+.2f}", found.outcome, f"{found.games:,}"]
        )
    print_table("The gate", ["new", "old", "lead in points", "outcome", "games for each"], rows)


if __name__ == "__main__":
    run()
