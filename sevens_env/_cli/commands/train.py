"""The command train."""

import os
import tomllib
from argparse import ArgumentParser, Namespace
from typing import Any

from sevens_env._cli.options import add_rules, add_seed, given, given_rules
from sevens_env._cli.output import progress_bar
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.files import tidy_keys
from sevens_env._util.text import printable


def add_options(command: ArgumentParser) -> None:
    command.add_argument(
        "config",
        metavar="CONFIG",
        nargs="?",
        help="a shipped config's name or a TOML file (quick; own with --network)",
    )
    command.add_argument(
        "--out", metavar="DIR", required=True, help="the run folder; the agent is DIR/agent.safetensors"
    )
    command.add_argument("--steps", metavar="N", help="decisions to learn from (the config's)")
    command.add_argument(
        "--network", metavar="MODULE:NAME", help="your own torch module's class, or a function that makes one"
    )
    command.add_argument(
        "--observation", help="what that takes: compact, history or features (the first that it runs on)"
    )
    add_seed(command, "the config's")
    command.add_argument("--loss", metavar="MODULE:NAME", help="your own loss function, in place of PPO's")
    command.add_argument(
        "--resume",
        metavar="auto",
        nargs="?",
        const=True,
        default=False,
        help="go on from the run folder's last save; with auto, start the run if there is none",
    )
    command.add_argument("--device", help="cpu, cuda or cuda:N (the config's)")
    command.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="override a config value, as in widths=[128,32] or stages.reading.batch=65536; repeatable",
    )
    add_rules(command)


def run(options: Namespace) -> None:
    settings = tidy_keys(dict(map(_setting, options.set)))
    if flags := settings.keys() & {"config", "out", "resume", "progress", "callback"}:
        raise SevensError(f"{flags.pop()} is not a config value, so --set cannot change it")
    settings |= given(options, "steps", "seed", "device", "network", "observation", "loss")
    settings |= given_rules(options)
    config, resume = options.config, options.resume
    if config is None and isinstance(resume, str) and resume.lower() != "auto":  # --resume CONFIG
        config, resume = resume, True
    from sevens_env import training

    stage = ""

    def note_stage(figures: dict[str, float]) -> None:
        nonlocal stage
        stage = f"  stage {figures['stage']:.0f}"

    with progress_bar("training") as advance:
        agent = training.train(
            config,
            out=options.out,
            resume=resume,
            progress=lambda *done: advance(*done, note=stage),
            callback=note_stage,
            **settings,
        )
    if os.environ.get("RANK", "0") == "0":
        print(printable(str(agent)))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise SevensError(f"--set takes KEY=VALUE, not {shown(text)}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value  # a word or a path, without quotes
