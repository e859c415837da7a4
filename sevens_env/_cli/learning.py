"""The commands train, export and exploit."""

import os
import tomllib
from argparse import Namespace
from typing import Any

import sevens_env
from sevens_env._base.errors import SevensError, shown
from sevens_env._base.files import tidy_keys
from sevens_env._base.text import printable
from sevens_env._cli.measuring import MATCH_OPTIONS
from sevens_env._cli.output import check_reports, deliver, progress_bar
from sevens_env._cli.parser import given, given_pool, given_rules


def train(options: Namespace) -> None:
    settings = tidy_keys(dict(map(_setting, options.set)))
    if flags := settings.keys() & {"config", "out", "resume", "progress", "callback"}:
        raise SevensError(f"{flags.pop()} is not a config value, so --set cannot change it")
    settings |= given(options, "steps", "seed", "device", "network", "observation", "loss")
    settings |= given_rules(options)
    from sevens_env import training

    with progress_bar("training") as progress:
        agent = training.train(
            options.config, out=options.out, resume=options.resume, progress=progress, **settings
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


def export(options: Namespace) -> None:
    sevens_env.export_agent(options.source, options.out)
    print(printable(options.out))


def exploit(options: Namespace) -> None:
    if bool(options.agents) == bool(options.opponent_pool):
        raise SevensError("exploit needs an AGENT or an --opponent-pool, and not both")
    if options.exact:
        from sevens_env._cli.solving import exploit_exactly

        return exploit_exactly(options)
    if len(options.agents) > 1:
        raise SevensError("a response is trained against one agent; one for each seat needs --exact")
    check_reports(options)
    from sevens_env import training

    chosen = given(options, *MATCH_OPTIONS, "steps", "seed", "start_from", "out") | given_pool(options)
    with progress_bar("training a best response") as progress:
        result = training.exploit(
            next(iter(options.agents), None), progress=progress, **chosen, **given_rules(options)
        )
    deliver([result], options)
    if not options.json:
        gain, low, high = (
            100 * (rate - result.win_rate_par) for rate in (result.win_rate, *result.win_rate_interval)
        )
        what = "Gain on the pool" if options.opponent_pool else "Lower bound on exploitability"
        print(f"{what}: {gain:+.2f} points of win rate [{low:+.2f}, {high:+.2f}]")
