"""Short versions of the examples: each trains without an illegal move, and ends above par."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("error:.*Illegal moves cost")


@pytest.mark.parametrize(
    ("example", "arguments"),
    [
        ("maskable_ppo", ["native", "200000"]),
        ("maskable_ppo", ["dummy", "200000"]),
        ("maskable_ppo", ["subproc", "200000"]),
        ("tables_ppo", ["500000"]),
        ("torchrl_ppo", ["16000"]),
        ("tianshou_dqn", ["40000"]),
    ],
)
def test_an_example_learns(example, arguments, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    result = importlib.import_module(example).main(*arguments)
    assert result.win_rate_interval[0] > result.win_rate_par
