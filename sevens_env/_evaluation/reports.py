"""`write_report`: results as JSON, CSV, Markdown, a picture or one self-contained page."""

import base64
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from sevens_env._evaluation.results import METRICS, Comparison, Report, Result, Tournament
from sevens_env._evaluation.summaries import Summary, summaries
from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike
from sevens_env._util.outputs import write_output
from sevens_env._util.text import printable


def write_report(report: Result | Sequence[Result] | Tournament | Comparison, path: PathLike) -> None:
    """Write what `evaluate`, `benchmark`, `tournament` or `compare` found.

    Args:
        report: What one of them returned, or a single `Result`.
        path: Ends in .json, .csv, .md, .png, .pdf, .svg or .html, which sets the format.

    Raises:
        SevensError: There is nothing to report, or the file cannot be written.
    """
    is_whole = isinstance(report, Tournament | Comparison)
    found: Any = report if is_whole else [report] if isinstance(report, Result) else list(report)  # type: ignore[arg-type]
    if not found:
        raise SevensError("there are no results to report")
    write_output(path, writer_for(path)(found))


def writer_for(path: PathLike) -> Callable[[Report], str | bytes]:
    writers: dict[str, Callable[[Report], str | bytes]]
    writers = {".json": as_json, ".csv": _as_csv, ".html": _as_html, ".md": _as_markdown}
    writers |= {f".{kind}": partial(_as_picture, kind) for kind in ("png", "pdf", "svg")}
    if Path(path).suffix.lower() not in writers:
        raise SevensError(
            f"cannot write a report to {path}: the name must end in one of {', '.join(writers)}"
        )
    return writers[Path(path).suffix.lower()]


def _results(report: Report) -> list[Result]:
    if isinstance(report, Comparison):
        return [run for group in report.groups for run in group.runs]
    return report.results if isinstance(report, Tournament) else report


def as_json(report: Report) -> str:
    plain = [result.to_dict() for result in report] if isinstance(report, list) else report.to_dict()
    return json.dumps(plain, indent=1) + "\n"


def _columns(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if name in ("positions", "places"):
            for number, part in enumerate(value, 1):
                yield from _columns(dict(list(part.items())[1:]), f"{prefix}{name[:-1]}_{number}.")
        elif name in ("deal_values", "runs", "curve", "config") or (
            name.startswith(("nash_conv", "cpu")) and value is None
        ):
            continue
        elif isinstance(value, dict):
            yield from _columns(value, f"{prefix}{name}.")
        elif name.endswith(("_interval", "_range")):
            ends = (prefix + re.sub("(interval|range)$", end, name) for end in ("low", "high"))
            yield from zip(ends, value, strict=True)
        elif isinstance(value, str):
            # A spreadsheet would run a name such as =1+1.
            yield prefix + name, re.sub(r"^(?=\s*[-=+@])", "'", printable(value))
        elif name != "difference":
            yield prefix + name, value


def _as_csv(report: Report) -> str:
    ratings = {
        each.agent: {"rating": each.rating, "rating_interval": each.rating_interval}
        for each in (report.ratings if isinstance(report, Tournament) else ())
    }
    if isinstance(report, Comparison):
        fields = [{"row": "final", "group": group.name} | asdict(group) for group in report.groups]
        fields += [{"row": "pair"} | asdict(pair) for pair in report.pairs]
        fields += [
            {"row": "curve", "group": group.name} | asdict(at)
            for group in report.groups
            for at in group.curve
        ]
        return _table({key: value for key, value in each.items() if key != "name"} for each in fields)
    return _table(result.to_dict() | ratings.get(result.agent, {}) for result in _results(report))


def deals_as_csv(results: list[Result]) -> str:
    return _table(
        {
            "agent": each.agent,
            "opponent": each.opponent,
            "deal": deal,
            **dict(zip(METRICS, values, strict=True)),
        }
        for each in results
        for deal, values in enumerate(zip(*(each.deal_values or {}).values(), strict=True))
    )


def _table(fields: Iterable[dict[str, Any]]) -> str:
    rows = [dict(_columns(each)) for each in fields]
    names = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(text := io.StringIO(), names)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _as_markdown(report: Report) -> str:
    return markdown("Sevens results", summaries(report))


def markdown(title: str, tables: Iterable[Summary]) -> str:
    def text(value: str) -> str:
        return re.sub(r"[\\|*_`<>&~]|(?<=\])[(\[]", r"\\\g<0>", printable(value))

    parts = [f"# {text(title)}"]
    for summary in tables:
        rows = [
            map(text, summary.headings),
            ["---"] * len(summary.headings),
            *(map(text, row) for row in summary.rows),
        ]
        parts += [
            f"## {text(summary.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            *(f"**{text(sentence)}**" for sentence in summary.verdicts),
            text(summary.note),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _as_picture(kind: str, report: Report) -> bytes:
    from sevens_env._evaluation import charts, drawing

    return drawing.picture(charts.picture_panels(report), kind)


def _as_html(report: Report) -> str:
    import jinja2

    from sevens_env._evaluation import charts, drawing

    pictures = {
        title: [
            (base64.b64encode(drawing.svg(panel)).decode(), panel.width / drawing.WIDTH) for panel in panels
        ]
        for group in charts.charts(report)
        for title, panels in group.items()
        if panels
    }
    provenance: dict[tuple[str, str], None] = {}
    for each in _results(report):
        rules = ", ".join(f"{name}={value}" for name, value in vars(each.rules).items())
        facts = [("seed", f"{each.seed} ({each.deals} deals)"), ("rules", rules), *each.versions.items()]
        files = ((each.agent, each.agent_sha256), (each.opponent, each.opponent_sha256))
        provenance |= dict.fromkeys(facts + [(name, f"sha256 {digest}") for name, digest in files if digest])
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True).render(
        heading="evaluation" if isinstance(report, list) else type(report).__name__.lower(),
        summaries=summaries(report),
        pictures=pictures,
        provenance=provenance,
    )
