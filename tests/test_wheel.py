"""The built wheel, installed in a new environment and used from another folder."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, python

pytestmark = pytest.mark.slow
TRAIN_EXTRA = ("torch", "functorch", "stable_baselines3", "sb3_contrib", "tensorboard", "tomli_w")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info")
    )
    built = python("-m", "build", "--no-isolation", "--outdir", folder, source)  # by way of the sdist
    assert built.returncode == 0, built.stderr
    return next(folder.glob("*.whl"))


def install(wheel, folder, without=()):
    """Returns a runner. The other packages are linked from this environment, to save downloading them."""
    assert python("-m", "venv", "--without-pip", folder / "venv").returncode == 0
    packages = next((folder / "venv").glob("lib/*/site-packages"))
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(("__editable__", "sevens_env", *without)):
            (packages / package.name).symlink_to(package)
    installed = python(
        "-m", "pip", "--python", folder / "venv/bin/python", "install", "--no-deps", "--no-compile", wheel
    )
    assert installed.returncode == 0, installed.stderr
    (folder / "training").mkdir()
    (folder / "training/__init__.py").write_text("raise RuntimeError('this belongs to the user')")
    (folder / "bot.py").write_text("def act(seen): return seen['action_mask'].argmax()")

    def run(*arguments, **env):
        clean = {"PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1", **env}
        return subprocess.run(
            [folder / "venv/bin/sevens", *arguments],
            cwd=folder,
            env=clean,
            capture_output=True,
            text=True,
            input="",
        )

    return run, packages / "sevens_env"


def test_the_wheel_holds_one_package_with_its_data_and_nothing_else(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    expected = {
        str(Path("sevens_env", path.relative_to(ROOT / "sevens_env" if top == "sevens_env" else ROOT)))
        for top in ("sevens_env", "training", "configs", "checkpoints")
        for path in (ROOT / top).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and path.parent != ROOT / "checkpoints/recipe"
    }
    assert names == expected
    assert {"sevens_env/py.typed", "sevens_env/checkpoints/champion.safetensors"} < names


def test_training_works_beside_the_users_own_training_folder(wheel, tmp_path):
    sevens, _ = install(wheel, tmp_path)
    trained = sevens("train", "--out", "run", "--steps", "2000", "--set", "evaluations=1")
    assert trained.stdout == "run/agent.safetensors\n", trained.stderr


def test_python_started_in_a_clone_finds_the_agents_and_the_trainer(wheel, tmp_path):
    """There, the clone's own sevens_env comes before the installed one."""
    install(wheel, tmp_path)
    script = (
        "import sevens_env; from sevens_env.training import train; print(sevens_env.load_agent('master'))"
    )
    done = subprocess.run(
        [tmp_path / "venv/bin/python", "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    assert done.stdout == "<Agent master>\n", done.stderr


def test_without_torch_a_home_or_anywhere_to_cache_all_else_works(wheel, tmp_path):
    sevens, package = install(wheel, tmp_path, without=TRAIN_EXTRA)
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()  # a file in the cache's place stops even root from writing
    homeless = {"HOME": "/dev/null/home"}
    assert sevens("export", "champion", "--out", "a.onnx", **homeless).returncode == 0
    played = sevens(
        "evaluate",
        "a.onnx",
        "--against",
        "bot:act",
        "--rules",
        "fan-tan",
        "--games",
        "8",
        "--json",
        "--report",
        "a.html",
        **homeless,
    )
    assert json.loads(played.stdout)[0]["games"] == 8, played.stderr
    assert "Match won by" in sevens("play", "--humans", "0", **homeless).stdout
    (tmp_path / "model.zip").touch()
    for command in (["train", "--out", "run"], ["exploit", "greedy"], ["evaluate", "model.zip"]):
        refused = sevens(*command, **homeless)
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
        assert "sevens-env[train]" in refused.stderr


def test_a_release_has_a_readme_whose_links_work_on_a_package_index(tmp_path):
    def make(*variables):
        command = ["make", "-o", ".venv/ready", "dist", f"OUT={tmp_path}", *variables]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert "give the repository's address" in make().stderr
    assert make("REPOSITORY=https://example.org/sevens").returncode == 0
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as built:
        metadata = built.read(next(name for name in built.namelist() if name.endswith("METADATA"))).decode()
    links = re.findall(r"\]\((.*?)\)", metadata)
    assert links[0] == "https://example.org/sevens/raw/main/docs/table.png"
    assert {link.partition("main/")[0] for link in links[1:]} == {"https://example.org/sevens/blob/"}
