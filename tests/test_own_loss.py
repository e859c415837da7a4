"""A user's loss gets all that ours does, and a short deck's runs have exact figures."""

import json
import runpy

import pytest
import torch
from helpers import ROOT, state_of

from sevens_env import SevensError, compare, evaluate, exploitability
from sevens_env.training import ppo_loss, train

BRIEF = {"steps": 4096, "batch": 1024, "evaluations": 2, "evaluation_games": 6, "evaluate_against": "random"}
LEAGUE = {"opponents": {"self": 1, "snapshots": 1}, "snapshot_every": 1024}
MMD = runpy.run_path(str(ROOT / "examples/magnetic_mirror_descent.py"))["loss"]


def cautious(batch):
    return ppo_loss(batch) + 0.1 * batch.logits.softmax(dim=1).square().sum(dim=1).mean()


@pytest.mark.parametrize("config", ["quick", "suits"])
def test_a_batch_is_as_the_manual_says(config, tmp_path):
    batches = []
    train(config, out=tmp_path, loss=lambda batch: batches.append(batch) or ppo_loss(batch), **BRIEF)
    first, last = batches[0], batches[-1]
    assert first.logits.shape == first.old_logits.shape == first.masks.shape == (len(first.observations), 53)
    assert first.masks.gather(1, first.actions[:, None]).all()
    assert first.advantages.shape == first.actions.shape
    assert (first.logits[~first.masks] < -1e6).all()
    assert torch.allclose(first.logits.softmax(dim=1), first.old_logits.softmax(dim=1), atol=1e-4)
    assert not torch.allclose(last.logits.softmax(dim=1), last.old_logits.softmax(dim=1), atol=1e-4)
    assert first.progress == 0 < 0.5 <= last.progress <= 1


def test_ppo_loss_as_ones_own_is_the_trainers_and_so_is_the_critic(tmp_path):
    ours, theirs = [], []
    train("suits", out=tmp_path / "ours", callback=ours.append, **BRIEF)
    train("suits", out=tmp_path / "theirs", callback=theirs.append, loss=ppo_loss, **BRIEF)
    for name in ("train/loss", "train/value_loss", "train/entropy"):
        assert [each[name] for each in theirs] == pytest.approx([each[name] for each in ours], abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["playouts", "critic"])
def test_the_loss_decides_what_is_learned(method, tmp_path):
    settings, rates = BRIEF | {"steps": 60_000, "batch": 4096, "learning_rate": 0.01, "method": method}, []
    settings |= {"reading_share": 0}
    for name, loss in {"mmd": MMD, "reversed": lambda batch: -ppo_loss(batch)}.items():
        agent = train(out=tmp_path / name, loss=loss, **settings)
        rates.append(evaluate(agent, "random", games=4000, deterministic=True)[0].win_rate)
    assert rates[0] > 0.4 > 0.2 > rates[1]


@pytest.mark.slow
def test_a_loss_needs_no_other_option_under_house_rules(sevens, tmp_path):
    brief = ["--steps", 256, "--set", "evaluations=1", "--set", "evaluation_games=6"]
    assert (
        sevens("train", "--rules", "tiny", "--loss", "test_own_loss:cautious", "--out", tmp_path, *brief).code
        == 0
    )


@pytest.mark.slow
def test_a_run_with_a_league_resumes_by_its_losss_name_to_the_same_weights(tmp_path):
    train(out=tmp_path / "whole", loss=cautious, **BRIEF | LEAGUE)
    train(out=tmp_path / "cut", loss="test_own_loss:cautious", callback=lambda _: False, **BRIEF | LEAGUE)
    with pytest.raises(SevensError, match="loss"):
        train(out=tmp_path / "cut", resume=True, loss=ppo_loss)
    train(out=tmp_path / "cut", resume=True)
    train(out=tmp_path / "usual", **BRIEF | LEAGUE)
    assert state_of(tmp_path / "cut") == state_of(tmp_path / "whole") != state_of(tmp_path / "usual")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": lambda batch: 0.5}, "scalar tensor.*a float"),
        ({"loss": lambda batch: None}, "scalar tensor"),
        ({"loss": lambda batch: batch.logits.sum(dim=1)}, "of shape"),
        ({"loss": lambda batch: ppo_loss(batch).detach()}, "no gradient"),
        ({"loss": lambda batch: batch.logits.softmax(dim=1).log().mean()}, "log_softmax"),
        ({"loss": lambda batch: batch.returns}, "raised AttributeError"),
        ({"loss": "no_such_module:loss"}, "no_such_module"),
        ({"loss": cautious, "method": "ranking"}, "ranking"),
    ],
)
def test_a_wrong_loss_is_refused_before_any_file_is_written(settings, message, tmp_path):
    with pytest.raises(SevensError, match=message):
        train(out=tmp_path / "run", **BRIEF | settings)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_on_a_short_deck_evaluations_and_comparisons_have_exact_nash_conv(tmp_path, sevens):
    runs, figures = [tmp_path / f"mmd-{seed}" for seed in range(2)], []
    for seed, run in enumerate(runs):
        train(
            "small-deck",
            out=run,
            rules="tiny",
            seed=seed,
            loss=MMD,
            callback=figures.append,
            **BRIEF | {"steps": 8192},
        )
    exact = [exploitability(run, "tiny").nash_conv for run in runs]
    logged = [json.loads((run / "evaluations.json").read_text())[-1]["nash_conv"] for run in runs]
    assert logged == pytest.approx(exact, abs=1e-5)
    assert figures[-1]["nash_conv"] == logged[-1] < 0.06  # even play has 0.066
    trained, even = compare({"mmd": runs, "even": ["random"]}, "random", "tiny", games=300).groups
    assert trained.nash_conv_range == trained.curve[-1].nash_conv_range == pytest.approx(sorted(exact))
    assert even.nash_conv == pytest.approx(0.0660416667)
    reports = [f"--report={tmp_path}/report.{kind}" for kind in ("png", "csv")]
    done = sevens("compare", f"mmd={tmp_path}/mmd-*", "--rules", "tiny", "--games", 300, *reports)
    assert "NashConv" in done.out
    assert "nash_conv_low" in (tmp_path / "report.csv").read_text()
