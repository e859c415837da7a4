"""The shipped networks beyond the standard tables: other opponents and rules, search, and so on."""

import tempfile
from itertools import product
from pathlib import Path

import sevens_env
from benchmarks.timing import table
from sevens_env import Result
from sevens_env._evaluation.summaries import figure

NETWORKS = {
    "`champion`": "champion",
    "`master`": "master",
    "the recipe's `master`": str(Path(__file__).parent.parent / "checkpoints/recipe/master.safetensors"),
}
_HOUSE_RULES: list[tuple[str, dict]] = [
    ("indian", {"players": 2}),
    ("stops", {"players": 2}),
    ("shichinarabe", {"passes": 6, "players": 3, "suits": "CDS"}),
    ("casual", {"passes": 4, "ranks": "4-Q"}),
]


def wins(result: Result) -> str:
    return figure(result, "win_rate")


def other_opponents() -> str:
    agents = ("heuristic", *NETWORKS.values())
    rows = []
    for preset, opponent in product(("indian", "shichinarabe"), ("easy", "medium", "champion")):
        found = sevens_env.evaluate(agents, opponent, preset, games=400_000, seed=3)
        rows.append([f"`{preset}`", f"`{opponent}`", *map(wins, found)])
    return table(["400,000 games of", "against", "`heuristic`", *NETWORKS], rows)


def house_rules() -> str:
    rows = []
    for preset, fields in _HOUSE_RULES:
        flags = " ".join(f"--{name} {value}" for name, value in fields.items())
        found = sevens_env.evaluate([*NETWORKS.values()], "heuristic", preset, games=40_000, **fields)
        rows.append([f"`{preset} {flags}`", *map(wins, found)])
    return table(["40,000 games against `heuristic`", *NETWORKS], rows)


def search() -> str:
    rows = []
    for agent, base, games in (("search:greedy", "greedy", 4000), ("reader:champion", "champion", 1200)):
        (found,) = sevens_env.evaluate(agent, base, games=games, reduce_luck=True)
        rows.append([f"`{agent}`", f"`{base}`", f"{found.games:,}", wins(found)])
    return table(["search", "against", "games", "wins"], rows)


def exploitability() -> str:
    from sevens_env.training import exploit

    responses = {
        "champion": ("trained by `sevens exploit`", exploit("champion", games=200_000, seed=2)),
        "master": ("`reader`", sevens_env.evaluate("reader", "master", games=4000, reduce_luck=True)[0]),
    }
    rows = []
    for agent, (response, found) in responses.items():
        gains = (100 * (each - found.win_rate_par) for each in (found.win_rate, *found.win_rate_interval))
        gain, exact = "{:.2f} [{:.2f}, {:.2f}]".format(*gains), sevens_env.exploitability(agent, "small")
        rows.append([f"`{agent}`", response, f"{found.games:,}", gain, f"{exact.nash_conv:.3f}"])
    return table(["table", "response", "games", "points over par", "exact NashConv on `small`"], rows)


def quantised() -> str:
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        files = whole, small = Path(folder, "whole.onnx"), Path(folder, "small.onnx")
        sevens_env.export_agent("master", whole)
        quantize_dynamic(whole, small)
        before, after = (each.stat().st_size / 1e6 for each in files)
        found = sevens_env.evaluate(files, "heuristic", games=8000)[1]
    return (
        f"`quantize_dynamic` takes `master` from {before:.1f} MB to {after:.1f}. In {found.games:,} games "
        f"against `heuristic`, its win rate changes by {figure(found.difference, 'win_rate')} points."
    )
