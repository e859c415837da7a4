"""Results to standard output, and progress to standard error."""

import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from sevens_env._evaluation.reports import as_json, write_report, writer_for
from sevens_env._evaluation.results import Report
from sevens_env._evaluation.summaries import Summary, summaries
from sevens_env._util.errors import SevensError
from sevens_env._util.outputs import AGENT, check_output
from sevens_env._util.text import printable

_LOG_SECONDS = 10
_UNLIMITED = 10_000  # columns, for a pipe


def plain_console(stderr: bool = False) -> Console:
    """Nothing printed here is read as markup, so users' names stay text."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNLIMITED
    return console


def print_summary(console: Console, summary: Summary) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    headings = [re.sub(r" (?=\(\w+ is better\)$)", "\n", printable(heading)) for heading in summary.headings]
    for heading in headings:
        table.add_column(heading, overflow="fold")
    widest = sum(
        max(map(len, "\n".join(column).splitlines())) + 2
        for column in zip(headings, *summary.rows, strict=True)
    )
    for first, *cells in ([printable(cell) for cell in row] for row in summary.rows):
        # On a narrow screen, each interval goes whole under its mean.
        table.add_row(
            first, *(cell.replace(" [", "\n[") if widest > console.width else cell for cell in cells)
        )
    console.print(printable(summary.title), style="bold")
    console.print(table)
    for sentence in summary.verdicts:
        console.print(printable(sentence))
    console.print(printable(summary.note) + "\n" * bool(summary.note), style="dim")


def check_reports(options: Namespace) -> None:
    for path in options.report:
        writer_for(path)
        check_output(path)


def check_safetensors(path: str) -> None:
    if not path.lower().endswith(".safetensors"):
        raise SevensError(f"cannot write {path}: the name must end in .safetensors")
    check_output(path, AGENT)


def deliver(report: Report, options: Namespace) -> None:
    """Files first, since a closed pipe ends the command; and the screen even if a file fails."""
    try:
        for path in options.report:
            write_report(report, path)
            remark(f"wrote {path}")
    finally:
        if options.json:
            print(as_json(report), end="")
        else:
            for summary in summaries(report, in_detail=getattr(options, "details", False)):
                print_summary(plain_console(), summary)


def remark(line: str) -> None:
    """Work goes on when nobody reads its log any more."""
    with suppress(BrokenPipeError):
        print(printable(line), file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """A bar on a terminal, and a line now and then in a log."""
    console, logged_at = plain_console(stderr=True), time.monotonic()
    columns = (TextColumn(label), BarColumn(20), TaskProgressColumn(), TimeRemainingColumn())
    bar = Progress(
        *columns,
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,  # an update may take minutes
    )
    task = bar.add_task("", total=None)

    def advance(done: int, total: int, win_rates: dict[str, float] | None = None, note: str = "") -> None:
        nonlocal logged_at
        detail = note + "".join(
            f"  {rate:.1%} v {printable(Path(name).name)}" for name, rate in (win_rates or {}).items()
        )
        bar.update(task, completed=done, total=total, description=detail)
        if not console.is_interactive and time.monotonic() - logged_at > _LOG_SECONDS:
            logged_at = time.monotonic()
            left = bar.tasks[0].time_remaining
            remark(
                f"{label}: {done / total:.0%}"
                + (f", {timedelta(seconds=left)} left" if left else "")
                + detail
            )

    if console.is_interactive and os.environ.get("RANK", "0") == "0":
        with bar:
            yield advance
    else:
        yield advance
