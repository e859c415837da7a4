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
from sevens_env._cli.parser import chosen_rules, given, given_pool, given_rules
from sevens_env._evaluation.measures import chosen_measure
from sevens_env._evaluation.verdicts import lead_in_words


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
    sevens_env.export_agent(
        options.source, options.out, rules=chosen_rules(options) if given_rules(options) else None
    )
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
        measure = chosen_measure(None, result.rules)
        par, (low, high) = getattr(result, f"{measure}_par"), getattr(result, f"{measure}_interval")
        gain = lead_in_words(measure, getattr(result, measure) - par, (low - par, high - par))
        if options.opponent_pool:
            print(f"Gain on the pool: {gain}")
        elif low > par:
            print(f"Lower bound on exploitability: {gain}")
        else:  # a copy of the agent itself gets par, so the true figure is never below zero
            print("Lower bound on exploitability: 0. No response was shown to gain, which proves little.")
