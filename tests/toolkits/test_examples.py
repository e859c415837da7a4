"""Short versions of the examples: each trains without an illegal move, and ends above par."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("error:.*Illegal moves cost")


@pytest.mark.parametrize(
    ("example", "arguments"),
    [
        *(("maskable_ppo", [kind, "60000"]) for kind in ("native", "normalized", "dummy", "subproc")),
        ("tables_ppo", ["300000"]),
        ("jax_reinforce", ["300000"]),
        ("torchrl_ppo", ["60000"]),
        ("tianshou_dqn", ["40000"]),
        ("flat_ppo", ["20000"]),
        ("open_spiel_ismcts", ["120", "24"]),
        ("open_spiel_nfsp", ["3000"]),  # its average policy is slow to pass par
        ("agilerl_ppo", ["100000"]),
        ("benchmarl_ippo", ["16000"]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_an_example_learns(example, arguments, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    result = importlib.import_module(example).main(*arguments)
    assert result.win_rate_interval[0] > result.win_rate_par
