"""How many games a comparison needs, and how many `reduce_luck` and `gate` save."""

import time

import numpy as np

import sevens_env
from benchmarks.timing import print_table
from sevens_env._evaluation.verdicts import ERRORS_TO_SETTLE

_PLAIN_GAMES, _REDUCED_GAMES, _SEEDS = 400_000, 200, 100
_GAPS = (10, 3, 1, 0.3)  # points of win rate


def _luck(agent: str) -> list[str]:
    """Many short evaluations, against the figure of one long one."""
    (plain,) = sevens_env.evaluate(agent, "heuristic", games=5 * _PLAIN_GAMES)
    started, found = time.perf_counter(), []
    for seed in range(1, _SEEDS + 1):
        found += sevens_env.evaluate(agent, "heuristic", games=_REDUCED_GAMES, seed=seed, reduce_luck=True)
    seconds = (time.perf_counter() - started) / (_SEEDS * _REDUCED_GAMES)
    lows, highs = np.transpose([each.win_rate_interval for each in found])
    covered = ((lows <= plain.win_rate) & (plain.win_rate <= highs)).sum()
    plain_variance = (np.diff(plain.win_rate_interval)[0] / 3.92) ** 2 * plain.games / _REDUCED_GAMES
    gain = plain_variance / np.mean([(each.win_rate - plain.win_rate) ** 2 for each in found])
    return [f"`{agent}`", f"{gain:.2g}", f"{covered} of {_SEEDS}", f"{seconds:.3f}"]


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

    headings = ["against `heuristic`", "times fewer games", "intervals that cover", "seconds a game"]
    print_table("Luck", headings, map(_luck, ("champion", "random")))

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
