"""How fast puzzles are made, and whether their values rank agents as real games do."""

import numpy as np

import sevens_env
from benchmarks.strength import wins
from benchmarks.timing import print_table, table, timed

_AGENTS = ("master", "champion", "heuristic", "medium", "easy", "random", "greedy")
_ROWS, _GAMES = 10_000, 200_000


def value_lost(agent: sevens_env.Agent, rows: list[dict]) -> np.ndarray:
    masks, losses = np.zeros((2, len(rows), 53))
    for mask, loss, row in zip(masks, losses, rows, strict=True):
        actions = list(map(sevens_env.card_id, row["moves"]))
        mask[actions], loss[actions] = 1, max(row["values"]) - np.array(row["values"])
    return (agent.probabilities([row["observation"] for row in rows], masks) * losses).sum(axis=1)


def _rows() -> list[dict]:
    return sevens_env.puzzles(count=_ROWS, seed=2)


def measured(rows: list[dict] | None = None) -> str:
    rows, lines = rows or _rows(), []
    results = sevens_env.evaluate(_AGENTS, "heuristic", games=_GAMES, seed=2)
    for name, result in zip(_AGENTS, results, strict=True):
        lost = value_lost(sevens_env.load_agent(name), rows)
        margin = 1.96 * lost.std() / len(lost) ** 0.5
        lines.append([f"`{name}`", f"{lost.mean():.4f} ± {margin:.4f}", wins(result)])
    return table(["agent", f"value lost a row, of {_ROWS:,}", f"wins in {_GAMES:,} games"], lines)


def run() -> None:
    sevens_env.puzzles(count=1)  # compiles
    rows, seconds = timed(_rows)()
    games = [sevens_env.Game.from_observation(row["observation"], 0) for row in rows[:20]]
    advising = timed(lambda: list(map(sevens_env.advise, games)))()[1] / len(games)
    headings = [f"seconds for {_ROWS:,} rows", "seconds for one `advise`", "rows for each `advise`"]
    print_table(
        "Puzzles", headings, [[f"{seconds:.0f}", f"{advising:.2f}", f"{advising * _ROWS / seconds:.0f}"]]
    )
    print(f"\n## Value lost\n\n{measured(rows)}")
