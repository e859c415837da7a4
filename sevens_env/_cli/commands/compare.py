"""The command compare."""

import os
import warnings
from argparse import ArgumentParser, Namespace
from glob import glob

import sevens_env
from sevens_env._agents.formats.specs import Spec, file_of, parse_spec
from sevens_env._cli.options import (
    MATCH_OPTIONS,
    add_matches,
    add_measure,
    add_one_table,
    add_pool,
    add_rules,
    add_seed,
    given,
    given_pool,
    given_rules,
)
from sevens_env._cli.output import check_reports, deliver, progress_bar, remark
from sevens_env._util.errors import SevensError, shown


def add_options(command: ArgumentParser) -> None:
    command.add_argument(
        "groups",
        metavar="NAME=RUN,RUN,...",
        nargs="*",
        help="a group, with a run for each seed; * matches folders",
    )
    command.add_argument(
        "--track", help="strength or equilibrium: a fixed task, with its reference baselines"
    )
    add_pool(add_one_table(command))
    add_measure(command)
    add_matches(command, "20,000 for each run")
    command.add_argument(
        "--curve-games", metavar="N", help="matches for each checkpoint (a fifth of --games)"
    )
    add_seed(command, "0")
    add_rules(command)


def run(options: Namespace) -> None:
    check_reports(options)
    groups: dict[str, list[str]] = {}
    for text in options.groups:
        name, runs = _group(text)
        if name in groups:
            raise SevensError(f"two groups are named {shown(name)}")
        groups[name] = runs
    if not groups and not options.track:
        raise SevensError("compare needs a group, as NAME=RUN,RUN,..., or a --track")
    chosen = given(
        options, *MATCH_OPTIONS, "against", "seed", "measure", "curve_games", "track"
    ) | given_pool(options)
    chosen |= {"against": options.table} if options.table else {}
    from sevens_env._evaluation.comparing import ComparisonWarning

    with (
        progress_bar("comparing") as progress,
        warnings.catch_warnings(action="ignore", category=ComparisonWarning),
    ):
        found = sevens_env.compare(groups, progress=progress, **chosen, **given_rules(options))
    for note in found.notes if options.json else ():
        remark(note)
    deliver(found, options)


def _group(text: str) -> tuple[str, list[str]]:
    """A name and a path may both hold "=", as in lr=0.001. It is cut at the first that agents follow."""
    readings = []
    for cut in (at for at, letter in enumerate(text) if letter == "=" and text[:at].strip()):
        # A shell leaves a pattern alone after NAME=.
        listed = filter(None, map(str.strip, text[cut + 1 :].split(",")))
        runs = [
            each for run in listed for each in ([] if os.path.exists(run) else sorted(glob(run))) or [run]
        ]
        readings.append((text[:cut].strip(), runs))
    if not readings:
        raise SevensError(f"each group is NAME=RUN,RUN,..., not {shown(text)}")
    return next((each for each in readings if all(map(_is_there, each[1]))), readings[-1])


def _is_there(run: str) -> bool:
    spec = parse_spec(run)
    return os.path.exists(path) if (path := file_of(spec)) else type(spec) is not Spec
