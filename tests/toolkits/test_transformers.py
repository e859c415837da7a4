import importlib
from pathlib import Path


def test_a_local_model_plays_and_a_second_run_asks_it_nothing(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    example = importlib.import_module("language_model")
    first = example.main(games="4")
    (transcript,) = tmp_path.iterdir()
    kept = transcript.read_text()
    assert 0 <= first.fallback_rate <= first.illegal_reply_rate < 1
    assert (example.main(games="4"), transcript.read_text()) == (first, kept)
