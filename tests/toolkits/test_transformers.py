import importlib
import json
from pathlib import Path


def test_a_local_model_plays_and_a_second_run_asks_it_nothing(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    example = importlib.import_module("language_model")
    first = example.main(games="4", tokens="24")
    (transcript,) = tmp_path.iterdir()
    kept = transcript.read_text()
    assert 0 <= first.fallback_rate <= first.illegal_reply_rate <= 1
    entries = list(map(json.loads, kept.splitlines()))
    assert any(each["reply"] for each in entries)
    assert first.illegal_reply_rate >= sum(each["move"] is None for each in entries) / len(entries)
    assert (example.main(games="4", tokens="24"), transcript.read_text()) == (first, kept)


def test_grpo_runs_with_our_rows_and_rewards_and_the_warm_start_teaches_the_form(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    sizes = {"warm_rows": "96", "steps": "2", "test_rows": "32", "games": "4"}
    before, _, after = importlib.import_module("grpo").main(**sizes)
    assert after["illegal"] < 0.3 < before["illegal"]
