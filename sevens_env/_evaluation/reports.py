"""`write_report`: results as JSON, CSV, Markdown, a picture or one self-contained page."""

import base64
import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike
from sevens_env._base.outputs import write_output
from sevens_env._base.text import printable
from sevens_env._evaluation.results import Result, Tournament
from sevens_env._evaluation.summaries import summaries

Report = list[Result] | Tournament


def write_report(report: Result | Sequence[Result] | Tournament, path: PathLike) -> None:
    """Write results in the format that `path` ends in: .json, .csv, .html, .md or .png."""
    found = (
        report if isinstance(report, Tournament) else [report] if isinstance(report, Result) else list(report)
    )
    if not found:
        raise SevensError("there are no results to report")
    write_output(path, writer_for(path)(found))


def writer_for(path: PathLike) -> Callable[[Report], str | bytes]:
    writers = {".json": as_json, ".csv": _as_csv, ".html": _as_html, ".md": _as_markdown, ".png": _as_png}
    if Path(path).suffix.lower() not in writers:
        raise SevensError(
            f"cannot write a report to {path}: the name must end in one of {', '.join(writers)}"
        )
    return writers[Path(path).suffix.lower()]  # type: ignore[return-value]


def _results(report: Report) -> list[Result]:
    return report.results if isinstance(report, Tournament) else report


def as_json(report: Report) -> str:
    plain = report.to_dict() if isinstance(report, Tournament) else [result.to_dict() for result in report]
    return json.dumps(plain, indent=1) + "\n"


def _columns(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _columns(value, f"{prefix}{name}.")
        elif name.endswith("_interval"):
            yield from zip(
                (prefix + name.replace("interval", end) for end in ("low", "high")), value, strict=True
            )
        elif isinstance(value, str):
            # A spreadsheet would run a name such as =1+1.
            yield prefix + name, re.sub(r"^(?=\s*[-=+@])", "'", printable(value))
        elif name != "difference":
            yield prefix + name, value


def _as_csv(report: Report) -> str:
    ratings = {each.agent: vars(each) for each in report.ratings} if isinstance(report, Tournament) else {}
    rows = [dict(_columns(result.to_dict() | ratings.get(result.agent, {}))) for result in _results(report)]
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(name for row in rows for name in row))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _as_markdown(report: Report) -> str:
    def text(value: str) -> str:
        return re.sub(r"[\\|*_`<>&~]|(?<=\])[(\[]", r"\\\g<0>", printable(value))

    parts = ["# Sevens results"]
    for summary in summaries(report):
        rows = [
            map(text, summary.headings),
            ["---"] * len(summary.headings),
            *(map(text, row) for row in summary.rows),
        ]
        parts += [
            f"## {text(summary.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            text(summary.note),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _pictures(report: Report) -> dict[str, bytes]:
    from sevens_env._evaluation import charts

    pictures = {}
    if isinstance(report, Tournament):
        pictures = {
            "Cross-table": charts.heat_map(report.results),
            "Ratings": charts.rating_chart(report.ratings),
        }
    return pictures | {"Strength": charts.result_curves(_results(report))}


def _as_png(report: Report) -> bytes:
    return next(iter(_pictures(report).values()))


def _as_html(report: Report) -> str:
    import jinja2

    provenance: dict[tuple[str, str], None] = {}
    for each in _results(report):
        rules = ", ".join(f"{name}={value}" for name, value in vars(each.rules).items())
        facts = [("seed", f"{each.seed} ({each.deals} deals)"), ("rules", rules), *each.versions.items()]
        files = ((each.agent, each.agent_sha256), (each.opponent, each.opponent_sha256))
        provenance |= dict.fromkeys(facts + [(name, f"sha256 {digest}") for name, digest in files if digest])
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True).render(
        heading="tournament" if isinstance(report, Tournament) else "evaluation",
        summaries=summaries(report),
        pictures={title: base64.b64encode(picture).decode() for title, picture in _pictures(report).items()},
        provenance=provenance,
    )
