"""The manual's code runs, its commands parse, and its links and tables are true."""

import re
import shlex

import pytest
from helpers import ROOT

from sevens_env import OBSERVATION_PARTS
from sevens_env._cli.parser import build_parser
from sevens_env.training._config import Config, read_config

PAGES = [ROOT / "README.md", ROOT / "checkpoints/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    assert "sevens_env" in names


@pages_with("sh")
def test_the_commands_exist(page):
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program.endswith("sevens"):
            assert build_parser().parse_args(arguments).run
        elif program == "make":
            assert arguments[0] in targets


def test_the_sample_config_reads(tmp_path):
    (tmp_path / "sample.toml").write_text(blocks(ROOT / "docs/training.md", "toml")[0])
    assert len(read_config(tmp_path / "sample.toml").tables) == 2


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_references_are_complete():
    environment, training = (
        (ROOT / f"docs/{name}.md").read_text(encoding="utf-8") for name in ("environment", "training")
    )
    for name, part in OBSERVATION_PARTS.items():
        assert re.search(rf"\| `{name}` \| {part.start} \| {part.stop - part.start} \|", environment)
    assert [name for name in Config.model_fields if f"`{name}`" not in training] == []
