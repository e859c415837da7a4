"""The commands evaluate, tournament and benchmark."""

import os
from argparse import Namespace

import sevens_env
from sevens_env._cli.output import check_reports, deliver, progress_bar
from sevens_env._cli.parser import given, given_rules

MATCH_OPTIONS = ("games", "deterministic", "threads")


def evaluate(options: Namespace) -> None:
    check_reports(options)
    chosen = given(
        options, *MATCH_OPTIONS, "against", "seed", "precision", "history", "records", "record_games"
    )
    with progress_bar("evaluating") as progress:
        results = sevens_env.evaluate(options.agents, progress=progress, **chosen, **given_rules(options))
    deliver(results, options)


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
            options.agents or None, progress=progress, **given(options, *MATCH_OPTIONS)
        )
    deliver(results, options)
