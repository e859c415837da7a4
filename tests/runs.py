"""Configs and tiny runs. As a script, it prints logged-figures.json."""

import json
import tempfile

from sevens_env.training import train
from sevens_env.training._run import planned
from sevens_env.training._settings.layers import argument_layer, shipped_configs


def plan_of(source=None, **arguments):
    supplied = {}
    return planned(source, argument_layer(arguments, supplied), supplied)


def read_config(source=None, **arguments):
    """Its first stage."""
    return plan_of(source, **arguments).first


BRIEF = {"evaluations": 1, "evaluation_games": 4, "evaluate_against": "random", "threads": 1}


def shrunken(config):
    """Arguments for four small updates in each stage of a shipped config."""
    stages = plan_of(config).stages
    settings = BRIEF | {"batch": 128, "minibatches": 2, "epochs": 2, "steps": 512 * len(stages)}
    settings |= {"stages": {name: {"steps": 512} for name in stages}}
    if start := plan_of(config).first.start_from:
        settings["start_from"] = f"{start}@20"  # as it is, it would hardly try a second move in so few
    has_snapshots = any("snapshots" in each.opponents for each in stages.values())
    return settings | ({"snapshot_every": 128} if has_snapshots else {})


def logged_figures(config, out):
    figures, settings = [], shrunken(config) | {"batch": 256, "epochs": 1}  # each step spreads rounding
    for name, stage in plan_of(config).stages.items():
        # Between two moves that mirror each other, a `reading` network's likeliest hangs on rounding.
        if stage.network == "reading" and stage.method != "distillation":
            settings["stages"][name]["playout_agent"] = "heuristic"
    train(config, out=out, callback=figures.append, **settings)
    kept = ("train/", "stage", "steps")
    return [
        {name: round(value, 6) for name, value in each.items() if name.startswith(kept)} for each in figures
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = {name: logged_figures(name, f"{folder}/{name}") for name in shipped_configs()}
    print("{\n" + ",\n".join(f'"{name}": {json.dumps(each)}' for name, each in found.items()) + "\n}")
