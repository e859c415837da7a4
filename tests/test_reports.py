import csv
import hashlib
import json
import re
from dataclasses import replace

import pytest
from helpers import SAMPLES
from PIL import Image

import sevens_env
from sevens_env import SevensError, evaluate, load_agent, tournament, write_report
from sevens_env._evaluation import charts, drawing

HOSTILE = "=1+1 <script>alert(1)</script> [bold]$\\bad{$ | \x1b[2J 七"


@pytest.fixture(scope="module")
def report():
    agent = load_agent("greedy")
    agent.name = HOSTILE
    return tournament([agent, SAMPLES / "agent-v1.safetensors"], games=40, seed=7)


def test_a_result_records_what_it_takes_to_repeat_it(report, tmp_path):
    write_report(report, tmp_path / "out.json")
    result = json.loads((tmp_path / "out.json").read_text())["results"][-1]
    assert (
        result["agent_sha256"] == hashlib.sha256((SAMPLES / "agent-v1.safetensors").read_bytes()).hexdigest()
    )
    assert (result["seed"], result["rules"]["players"], result["agent_deterministic"]) == (7, 4, False)
    assert {"sevens-env", "numpy", "numba", "python"} <= result["versions"].keys()


def test_a_name_stays_text_in_a_spreadsheet(report, tmp_path):
    write_report(report, tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[0]["agent"].startswith("'=1+1")
    assert float(rows[1]["reward_low"]) == report.results[1].reward_interval[0]
    assert {float(row["rating"]) for row in rows} == {each.rating for each in report.ratings}


def test_a_name_stays_text_in_a_page_that_needs_no_other_file(report, tmp_path):
    write_report(report, tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert re.findall(r'(?:src|href)="(\w+:)', page) == ["data:"] * 4  # cross-table, ratings, two opponents


def test_a_name_stays_text_in_markdown_and_in_the_terminal(report, tmp_path, sevens):
    write_report(report, tmp_path / "out.md")
    assert r"\<script\>alert(1)\</script\> [bold]$\\bad{$ \| ?[2J" in (tmp_path / "out.md").read_text(
        encoding="utf-8"
    )
    path = tmp_path / "[bold red]x\x1b:smile:.safetensors"
    path.write_bytes((SAMPLES / "agent-v1.safetensors").read_bytes())
    assert "[bold red]x?:smile:" in sevens("evaluate", path, "--games", 4).out


def test_checkpoints_are_plotted(tmp_path):
    results = evaluate(["random", "greedy"], ["random", "greedy"], games=40)
    write_report(
        [
            replace(each, steps=len(each.agent)) if each.agent == "random" else replace(each, steps=9)
            for each in results
        ],
        tmp_path / "out.png",
    )
    assert Image.open(tmp_path / "out.png").size == (3 * 504, 2 * 384)  # two curves, and two differences
    with pytest.raises(SevensError, match="must end in"):
        write_report(results, tmp_path / "out.doc")


@pytest.mark.parametrize(("rules", "measure"), [("indian", "win rate"), ("fan-tan", "reward")])
def test_a_chart_shows_the_measure_that_its_verdict_is_about(rules, measure):
    agents, options = ["heuristic", "random"], {"rules": rules, "games": 100}
    groups = {name: [name] for name in agents}
    for report, shown in (
        (sevens_env.evaluate(agents, "easy", **options), measure),
        (sevens_env.tournament(agents, **options), measure),
        (sevens_env.compare(groups, **options), measure),
        (sevens_env.compare(groups, measure="reward", **options), "reward"),
    ):
        for panels in charts.charts(report)[0].values():
            (picture,) = (drawing.svg(panel).decode() for panel in panels)
            assert [name for name in ("win rate", "reward") if name in picture] == [shown]
