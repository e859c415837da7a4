"""A researcher's own network, search and data, each beside its baseline."""

import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import nn

import sevens_env
from benchmarks.stepping import tables_step
from benchmarks.timing import Work, print_races, print_table, timed


def evaluating(agent: sevens_env.Agent, rules: str = "indian") -> Work:
    return timed(lambda: sevens_env.evaluate(agent, "heuristic", rules, games=8192, threads=1)[0].games)


def position() -> sevens_env.Game:
    game = sevens_env.Game(seed=0)
    for _ in range(12):
        game.play(game.legal_actions()[0])
    return game


def batched_playouts(deals: int = 4096) -> Work:
    tables, champion = sevens_env.Tables.from_games([position()]), sevens_env.load_agent("champion")

    def play() -> int:
        some = tables.select(np.zeros(deals, np.int64))
        some.redeal()
        return len(some.play_out(champion))

    return timed(play)


def single_playouts() -> Work:
    start, champion = position(), sevens_env.load_agent("champion")

    def play() -> int:
        game = start.resample(start.seat)
        while not game.over:
            game.play(champion(game.observe(game.seat)))
        return 1

    return timed(play)


def collecting() -> Work:
    seeds = count()
    return timed(lambda: len(sevens_env.collect("heuristic", games=4096, seed=next(seeds)).actions))


def seconds_a_game(spec: str, games: int) -> float:
    agent = sevens_env.load_agent(spec)
    played, seconds = timed(lambda: sevens_env.evaluate(agent, "champion", games=games, threads=1)[0].games)()
    return seconds / played


def print_searches() -> None:
    seconds_a_game("reader@64", 4)  # compiles
    times = {spec: seconds_a_game(spec, 128) for spec in ("search", "reader:champion", "reader")}
    rows = [[f"`{spec}`", f"{each:.2g}", f"{each / times['search']:.2g}"] for spec, each in times.items()]
    print_table("Search, 128 games at a time", ["agent", "seconds a game", "against `search`"], rows)


def run() -> None:
    torch.set_num_threads(1)
    module = nn.Sequential(nn.Linear(266, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 53))
    with tempfile.TemporaryDirectory() as folder:
        sevens_env.export_agent(module, Path(folder, "mlp.onnx"))
        exported = sevens_env.load_agent(Path(folder, "mlp.onnx"))
    champion, master = map(sevens_env.load_agent, ("champion", "master"))
    races = [
        (
            "games: a torch MLP in `policy_agent`",
            evaluating(sevens_env.policy_agent(module)),
            "its ONNX export",
            evaluating(exported),
        ),
        (
            "playouts: `select`, `redeal`, `play_out`",
            batched_playouts(),
            "a `Game.resample` loop",
            single_playouts(),
        ),
        ("rows: `collect`, `heuristic`", collecting(), "`Tables.step`", tables_step(4096)),
        ("games: `master`", evaluating(master), "`champion`", evaluating(champion)),
        *(
            (
                f"games: `{name}`, under `shichinarabe`",
                evaluating(agent, "shichinarabe"),
                "the default rules",
                evaluating(agent),
            )
            for name, agent in (("champion", champion), ("master", master))
        ),
    ]
    print_races("Networks, playouts and data", "a second", races)
    print_searches()
