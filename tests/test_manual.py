"""The manual's code runs, its commands parse, and its links and tables are true."""

import re
import runpy
import shlex

import nbclient
import nbformat
import pytest
from helpers import ROOT
from runs import plan_of, read_config

import sevens_env
from sevens_env import observation_parts, training
from sevens_env._cli.parser import build_parser
from sevens_env.training._config import Config

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "checkpoints").rglob("*.md")),
    *sorted((ROOT / "docs").glob("*.md")),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language) and not page.with_suffix(".ipynb").exists()]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    assert "sevens_env" in names


@pages_with("sh")
def test_the_commands_exist(page):
    targets = " ".join(re.findall(r"(?m)^([\w -]+):(?!=)", (ROOT / "Makefile").read_text())).split()
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line.replace("$seed", "0"), comments=True) or [""]
        if program.endswith("sevens"):
            assert build_parser().parse_args(arguments).run
        elif program == "make":
            assert arguments[0] in targets


def test_the_sample_config_reads(tmp_path):
    (tmp_path / "sample.toml").write_text(blocks(ROOT / "docs/config.md", "toml")[0])
    assert len(read_config(tmp_path / "sample.toml").tables) == 2
    (tmp_path / "staged.toml").write_text(blocks(ROOT / "docs/training.md", "toml")[0])
    assert [each.kind for each in plan_of(tmp_path / "staged.toml").stages.values()] == [
        "own",
        "moves",
        "moves",
    ]


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"


def test_the_references_are_complete():
    observations, config = (
        (ROOT / f"docs/{name}.md").read_text(encoding="utf-8") for name in ("observations", "config")
    )
    for name, part in [
        *observation_parts("history", "tiny").items(),
        *observation_parts("features", "tiny").items(),
    ]:
        assert f"| `{name}` | {part.start} | {part.stop - part.start} |" in observations
    assert [name for name in Config.model_fields if f"`{name}`" not in config] == []


def test_the_api_reference_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = {*re.findall(r"(?m):: sevens_env\.([\w.]+)$", text), *re.findall(r"`(\w+)` (?:is|the)", text)}
    assert listed == {*sevens_env.__all__, *(f"training.{name}" for name in training.__all__)}


def test_the_citation_has_this_version():
    assert f"\nversion: {sevens_env.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_the_notebook_and_the_script_are_the_page():
    for path, text in runpy.run_path(str(ROOT / "docs/write_notebook.py"))["forms"]().items():
        assert path.read_text(encoding="utf-8") == text + "\n", "run make generated"


@pytest.mark.slow
def test_the_notebook_runs_and_both_of_its_policies_learn(tmp_path):
    notebook = nbformat.read(ROOT / "docs/self-play.ipynb", 4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    printed = "".join(each.get("text", "") for cell in notebook.cells for each in cell.get("outputs", []))
    wins = re.findall(r"runs/own-\w+ against random: ([\d.]+)%", printed)
    assert [float(each) > 42 for each in wins] == [True, True]
    assert (tmp_path / "runs/own-first/curves.png").exists()


def test_no_table_has_a_blank_cell():
    for page in PAGES:
        assert re.findall(r"(?m)^.*\| +\|.*$", page.read_text(encoding="utf-8")) == [], page.name
