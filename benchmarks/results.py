"""python -m benchmarks.results [SECTION ...] measures the marked sections of docs/results.md again."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import sevens_env
from benchmarks import puzzles, screen, strength
from benchmarks.timing import table
from sevens_env._evaluation import tracks
from sevens_env._evaluation.summaries import summaries

PAGE = Path(__file__).parent.parent / "docs/results.md"


def _benchmark() -> str:
    agents = {f"`{name}`": name for name in ("random", "greedy", "heuristic")} | strength.NETWORKS
    wins = summaries(sevens_env.benchmark([*agents.values()]))[0]
    return f"{table([*wins.headings[:2], *agents], wins.rows)}\n\n{wins.note}"


def track_section(name: str, pictures: Path = PAGE.parent) -> str:
    found = sevens_env.compare(track=name)
    sevens_env.write_report(found, pictures / f"{name}.svg")
    stored = tracks.TRACKS[name].stored()["baselines"]
    is_exact, summary, rows = found.measure == "nash_conv", summaries(found)[0], []
    for group, row in zip(found.groups, summary.rows, strict=True):
        search = [fmean(each["figures"]) for each in stored[group.name]["search"]]
        best = (min if is_exact else max)(search, default=None)
        tried = [f"{each:.3f}" if is_exact else f"{100 * each:.1f}" for each in search]
        marked = (f"**{text}**" if each == best else text for text, each in zip(tried, search, strict=True))
        rows.append([group.name, row[-2 if is_exact else 1], row[-1], ", ".join(marked) or "none"])
    measure = "NashConv: mean [lowest, highest]" if is_exact else "wins against `heuristic`"
    picture = f"![The baselines' learning curves]({name}.svg)"
    return f"{picture}\n\n{table(['baseline', measure, 'CPU seconds a run', 'the search'], rows)}"


SECTIONS: dict[str, Callable[[], str]] = {
    "benchmark": _benchmark,
    "opponents": strength.other_opponents,
    "house": strength.house_rules,
    "screen": screen.measured,
    "search": strength.search,
    "exploitability": strength.exploitability,
    "quantised": strength.quantised,
    "lost": puzzles.measured,
    **{name: partial(track_section, name) for name in tracks.TRACKS},
}


def main(*names: str) -> None:
    for name in names or SECTIONS:
        measured = SECTIONS[name]()
        before, rest = PAGE.read_text().split(start := f"<!-- {name} -->")
        PAGE.write_text(f"{before}{start}\n\n{measured}\n\n{rest[rest.index('<!-- end -->') :]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
