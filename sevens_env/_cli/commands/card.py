"""The command card: how a run's agent was made, as Markdown."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import safetensors

from sevens_env._agents.formats.loading import load_player
from sevens_env._evaluation.reports import markdown
from sevens_env._evaluation.summaries import Summary
from sevens_env._util import outputs
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import read_bytes

_HELPERS = {"start_from": "starts from", "teacher": "taught by", "playout_agent": "playouts by"}
_HELPERS |= {"behaviour_agent": "positions by", "loss": "loss"}
_OF_A_STAGE = ["stage", "network", "method", "rules", "opponents", "decisions", "CPU hours"]


def add_options(command: ArgumentParser) -> None:
    command.add_argument("folder", metavar="RUN", help="a run folder")
    command.add_argument("--out", metavar="FILE", help="a .md file; the learning curve goes beside it")


def run(options: Namespace) -> None:
    folder, out = Path(options.folder).expanduser(), options.out and Path(options.out).expanduser()
    if out and out.suffix.lower() != ".md":
        raise SevensError(f"cannot write a card to {out}: the name must end in .md")
    try:
        with safetensors.safe_open(folder / outputs.RUN_STATE, "numpy") as state:
            info = json.loads(state.metadata()[outputs.RUN_HEADER])
    except (OSError, safetensors.SafetensorError, LookupError, TypeError, ValueError):
        raise SevensError(f"{folder} has no run's {outputs.RUN_STATE}, which a card is made from") from None
    player = load_player(outputs.run_agent(folder))
    if "stages" not in player.origin:
        raise SevensError(f"{folder} was trained before version 0.4, which began to record a card's facts")
    card = markdown(f"The agent {(out or folder.resolve()).stem}", _tables(player, info))
    if not out:
        return print(card, end="")
    outputs.check_output(out)
    if info["evaluations"]:
        with blaming(folder / outputs.RUN_CURVE):
            picture = read_bytes(folder / outputs.RUN_CURVE, 2**26)
        outputs.write_output(curve := out.with_suffix(".png"), picture)
        card += f"\n![The learning curve, on deals that no published figure uses]({quote(curve.name)})\n"
    outputs.write_output(out, card)


def _tables(player: Any, info: dict[str, Any]) -> list[Summary]:
    origin, hours = player.origin, {name: each / 3600 for name, each in info["cpu_seconds"].items()}
    facts = {
        "SHA-256": player.sha256,
        "decisions": f"{origin['steps']:,} of {origin['config']['steps']:,}",
        "seed": origin["stages"][0]["config"]["seed"],
        "device and threads": "{device}, {threads}".format(**origin["config"]),
        "CPU hours": f"{sum(hours.values()):.3g}, in the first process",
        **{name: version for name, version in origin["versions"].items() if version},
        "changes on resuming": "; ".join(origin["changes"]) or "none",
    }
    stages, parents = [], dict[str, str]()
    for stage in origin["stages"]:
        config, total = stage["config"], sum(stage["config"]["opponents"].values())
        helpers = (f"{how} {config[key]}" for key, how in _HELPERS.items() if config.get(key))
        met = ", ".join(f"{spec} {share / total:.0%}" for spec, share in config["opponents"].items() if share)
        spent = f"{stage['steps']:,}", f"{hours.get(stage['name'], 0):.3g}"
        method = "; ".join([config["method"], *helpers])
        stages.append([stage["name"], config["network"], method, stage["rules"], met, *spent])
        parents |= stage["parents"]
    tables = [
        Summary("The run", ["fact", "value"], [[name, str(value)] for name, value in facts.items()]),
        Summary("Stages", _OF_A_STAGE, stages),
        Summary("Agents that it read", ["agent", "SHA-256"], [*map(list, parents.items())]),
    ]
    return [each for each in tables if each.rows]
