"""Workers, caches and terminals that are not as a developer has them."""

import multiprocessing
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, python

from sevens_env import Tables, evaluate
from sevens_env._engine.threads import usable_cores

STEP = "import sevens_env; t = sevens_env.Tables(2, seed=0); t.step([31, 31]); print(t.seats.tolist())"


def threaded_work(seed):
    tables = Tables(64, seed=seed, threads=2)
    tables.step([31] * 64)
    return tables.seats.tolist(), evaluate("champion", "random", games=9000, seed=seed, threads=2)[0].win_rate


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_parents_results_after_it_has_used_threads(method):
    expected = [threaded_work(seed) for seed in range(2)]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(threaded_work, range(2)).get(timeout=120) == expected


@pytest.mark.slow
def test_several_processes_compile_at_once_and_leave_a_cache_that_works(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [
        done.stdout for done in ThreadPoolExecutor(3).map(lambda _: python("-c", STEP, env=cache), range(3))
    ]
    cached = python("-c", STEP, env=cache | {"NUMBA_DEBUG_CACHE": "1"}).stdout
    assert outputs == [cached.splitlines(keepends=True)[-1]] * 3
    assert "data loaded" in cached
    assert "data saved" not in cached


@pytest.mark.slow
@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_a_second_core_compiles_the_reading_network(tmp_path):
    script = "import sevens_env; print(sevens_env.evaluate('master', 'random', games=400)[0].reward)"
    log = python("-c", script, env={"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}).stdout
    assert re.findall(r"data (\w+) .*(compiled_\w+)\._score", log) == [
        ("saved", "compiled_moves"),
        ("loaded", "compiled_reading"),
    ]
    assert float(log.split()[-1]) == evaluate("master", "random", games=400)[0].reward


def test_a_command_says_that_it_compiles_and_only_when_it_does(tmp_path):
    command = ["-m", "sevens_env", "play", "--humans", "0", "--opponents", "greedy"]
    first, second = (python(*command, env={"NUMBA_CACHE_DIR": str(tmp_path)}).stderr for _ in range(2))
    assert (first.count("compiling"), "It happens once" in first, second) == (1, True, "")


def test_no_numba_is_allowed_past_the_one_that_is_tested():
    """The engine builds on its internals."""
    major, minor = re.search(
        r"numba==(\d+)\.(\d+)", (ROOT / "requirements/constraints.txt").read_text()
    ).groups()
    assert re.search(rf'"numba>=[\d.]+,<{major}\.{int(minor) + 1}"', (ROOT / "pyproject.toml").read_text())


def test_importing_loads_nothing_heavy():
    heavy = "{'torch', 'numba', 'scipy', 'pydantic', 'PIL', 'tkinter', 'matplotlib', 'rich'}"
    script = "import sys, sevens_env._cli.main; e = sevens_env.env(); e.reset(); e.step(31)"
    assert python("-c", f"{script}; print({heavy} & set(sys.modules))").stdout == "set()\n"


@pytest.mark.parametrize("command", [["play", "--names", "Zoë"], ["evaluate", "greedy", "--games", "8"]])
def test_an_ascii_terminal_works(command):
    done = python(
        "-m",
        "sevens_env",
        *command,
        input="7♥\nscore\n",
        env={"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1"},
    )
    assert (done.returncode, done.stdout.isascii(), "Traceback" in done.stderr) == (0, True, False)
    assert "place" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_human_mode_needs_no_display():
    script = (
        "import os; [os.environ.pop(v, 0) for v in ('DISPLAY', 'WAYLAND_DISPLAY')]\n"
        "import sevens_env; e = sevens_env.env(render_mode='human'); e.reset(); e.step(31); print(e.render())"
    )
    done = python("-c", script)
    assert (done.stdout, done.stderr.count("cannot open a window")) == ("None\n", 1)
    assert "played 7H" in done.stderr


@pytest.mark.slow
def test_mypy_finds_the_development_install_and_rejects_bad_options(tmp_path):
    lines = ["import sevens_env", "from sevens_env.training import train", "sevens_env.env(players=5)"]
    lines += [
        "sevens_env.env(plyers=4)",
        "sevens_env.env(on_illegal='typo')",
        "sevens_env.Tables(4, ace='mid')",
    ]
    lines += ["sevens_env.sb3_vec_env(4, oponents='random')", "train(out=3)"]
    (tmp_path / "use.py").write_text("\n".join(lines))
    # The libraries beneath us say nothing about our options, and would take a minute to read.
    skipped = "torch.*,stable_baselines3.*,sb3_contrib.*,matplotlib.*,numba.*,onnx.*"
    (tmp_path / "mypy.ini").write_text(f"[mypy]\n[mypy-{skipped}]\nfollow_imports = skip\n")
    found = python("-m", "mypy", "use.py", cwd=tmp_path).stdout
    assert sorted(set(re.findall(r"use.py:(\d+): error", found))) == ["4", "5", "6", "7", "8"], found
