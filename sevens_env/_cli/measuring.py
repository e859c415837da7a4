"""The commands evaluate, gate, compare, tournament and benchmark."""

import json
import os
import warnings
from argparse import Namespace
from dataclasses import replace
from glob import glob

import sevens_env
from sevens_env._base.errors import SevensError, shown
from sevens_env._base.outputs import check_output, write_output
from sevens_env._base.text import printable
from sevens_env._cli.output import check_reports, deliver, progress_bar, remark
from sevens_env._cli.parser import given, given_pool, given_rules
from sevens_env._evaluation.reports import deals_as_csv

MATCH_OPTIONS = ("games", "deterministic", "threads")


def evaluate(options: Namespace) -> None:
    check_reports(options)
    chosen = given(
        options, *MATCH_OPTIONS, "against", "seed", "precision", "history", "records", "record_games"
    )
    chosen |= given(options, "reduce_luck") | given_pool(options)
    if options.table:
        chosen["against"] = [*chosen.get("against", []), *options.table]
    if chosen.setdefault("deal_values", options.deal_values is not None):
        check_output(options.deal_values)
    with progress_bar("evaluating") as progress:
        results = sevens_env.evaluate(options.agents, progress=progress, **chosen, **given_rules(options))
    try:
        if options.deal_values is not None:
            write_output(options.deal_values, deals_as_csv(results))
    finally:
        deliver([replace(result, deal_values=None) for result in results], options)


def gate(options: Namespace) -> int:
    chosen = given(options, *MATCH_OPTIONS, "against", "seed", "measure", "margin") | given_pool(options)
    chosen |= {"against": options.table} if options.table else {}
    with progress_bar("playing") as progress:
        found = sevens_env.gate(options.new, options.old, progress=progress, **chosen, **given_rules(options))
    print(json.dumps(found.to_dict(), indent=1) if options.json else printable(found.verdict))
    return {"pass": 0, "fail": 3, "undecided": 4}[found.outcome]


def compare(options: Namespace) -> None:
    check_reports(options)
    groups: dict[str, list[str]] = {}
    for text in options.groups:
        name, equals, runs = (part.strip() for part in text.partition("="))
        if not equals or not name or name in groups:
            raise SevensError(f"each group is NAME=RUN,RUN,... with a name of its own, not {shown(text)}")
        # A shell leaves a pattern alone after NAME=.
        listed = filter(None, map(str.strip, runs.split(",")))
        groups[name] = [
            each for run in listed for each in ([] if os.path.exists(run) else sorted(glob(run))) or [run]
        ]
    chosen = given(options, *MATCH_OPTIONS, "against", "seed", "measure", "curve_games")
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


def tournament(options: Namespace) -> None:
    if options.out is not None:
        options.report += [
            os.path.join(options.out, f"tournament.{suffix}") for suffix in ("json", "csv", "html")
        ]
    check_reports(options)
    chosen = given(options, *MATCH_OPTIONS, "seed")
    with progress_bar("playing") as progress:
        found = sevens_env.tournament(options.agents, progress=progress, **chosen, **given_rules(options))
    deliver(found, options)


def benchmark(options: Namespace) -> None:
    check_reports(options)
    with progress_bar("benchmarking") as progress:
        results = sevens_env.benchmark(
            options.agents or None, progress=progress, **given(options, *MATCH_OPTIONS, "version")
        )
    deliver(results, options)
