import argparse
import json
import re

import pytest
from helpers import SAMPLES, lowest

from sevens_env import Game, Rules, card_name, load_agent
from sevens_env._cli.parser import build_parser


def script(game, humans, spell=card_name):
    """What people type to play their lowest cards beside greedy agents."""
    lines, agent = [], load_agent("greedy")
    while not game.over:
        seen = game.observe(game.seat)
        if game.seat < humans:
            lines += [""] * (humans > 1) + [spell(lowest(seen))]
        game.play(lowest(seen) if game.seat < humans else agent(seen))
    return "\r\n".join(lines) + "\n"


def test_train_export_and_evaluate_work_end_to_end(sevens, tmp_path):
    run = tmp_path / "a run é"
    small = ["--set", "widths=[8]", "--set", "evaluations=1", "--set", "opponents={self=1, random=1}"]
    trained = sevens("train", "--out", run, "--steps", "2e3", "--rules", "fan-tan", "--players", 5, *small)
    assert trained.out.strip() == str(run / "agent.safetensors")
    assert sevens("train", "--out", run, "--resume", "--steps", "3_000").code == 0
    assert sevens("export", run, "--out", tmp_path / "agent.onnx").code == 0
    played = sevens(
        "evaluate",
        tmp_path / "agent.onnx",
        "--against",
        "random",
        "--against",
        "greedy",
        "--games",
        101,
        "--players",
        5,
        "--json",
    )
    results = json.loads(played.out)
    assert [(each["opponent"], each["games"]) for each in results] == [("random", 105), ("greedy", 105)]
    assert all(
        each["win_rate_interval"][0] <= each["win_rate"] <= each["win_rate_interval"][1] for each in results
    )


@pytest.mark.parametrize("flag", [["--no-sevens-first"], ["--sevens-first", "False"]])
def test_every_rule_field_has_a_flag(sevens, flag):
    flags = "--players 5 --opening 7d --ace LOW --scoring pips --ace-points 15 --rounds 2 --reward rank"
    (result,) = json.loads(
        sevens(
            "evaluate",
            "greedy",
            "--against",
            "random",
            "--games",
            5,
            "--json",
            *flags.split(),
            *flag,
            "--build=both",
        ).out
    )
    assert Rules(**result["rules"]) == Rules.load(SAMPLES / "rules-v1.toml")


def test_tables_of_results_are_printed(sevens, tmp_path):
    assert "Difference from greedy" in sevens("evaluate", "greedy", "champion", "--games", 8).out
    printed = sevens("evaluate", "champion", "--games", 8, "--deterministic").out
    assert "take their most likely move" in printed
    assert "stops, 4 players" in sevens("benchmark", "greedy", "random", "--games", 8).out
    assert "Lower bound on exploitability" in sevens("exploit", "greedy", "--steps", 64, "--games", 8).out
    assert "Ratings" in sevens("tournament", "greedy", "random", "--games", 8, "--out", tmp_path).out
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".csv", ".html"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("evaluate heuristc", "did you mean 'heuristic'"),
        ("evaluate random --players 9", "2 to 8"),
        ("evaluate random --plyers 4", "--plyers"),
        ("evaluate random --games lots", "games must be"),
        ("evaluate random --rules nowhere.toml", "nowhere.toml: cannot be read"),
        ("evaluate random --report out.doc", "must end in"),
        ("evaluate random --report /dev/null/out.csv", "cannot write"),
        ("evaluate helpers:broken", "helpers:broken raised KeyError"),
        ("tournament random", "2 to 64 agents"),
        ("export heuristic --out a.onnx", "holds no network"),
        ("export champion --out a.pt", "must end in"),
        ("train quik --out run", "did you mean 'quick'"),
        ("train --out run --set steps", "KEY=VALUE"),
        ("train --out run --set out=x", "not a config value"),
        ("train --out /dev/null/run", "cannot use"),
        ("play --opponents random random", "each of the 3 other seats"),
        ("play --humans 2 --names Asha", "one name for each"),
        ("replay nothing.json", "cannot be read"),
    ],
)
def test_a_mistake_gets_one_clear_line(sevens, command, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = sevens(*command.split())
    assert (done.code != 0, done.out, done.err.count("\n")) == (True, "", 1)
    assert message in done.err
    assert not list(tmp_path.iterdir())


def test_every_option_has_help():
    parser = build_parser()
    commands = next(action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    for command in commands.choices.values():
        assert all(action.help for action in command._actions)
        assert command.description in " ".join(command.format_help().split())


@pytest.mark.parametrize(
    "spell",
    [
        card_name,
        lambda card: card_name(card).lower().replace("10", "t"),
        lambda card: card_name(card).translate(str.maketrans("CDHS", "♣♦♥♠")),
    ],
)
def test_a_whole_match_can_be_typed(sevens, spell, tmp_path):
    game = Game("points", seed=5)
    typed = script(game, 1, spell)
    done = sevens(
        "play",
        "--rules",
        "points",
        "--opponents",
        "greedy",
        "--seed",
        5,
        "--record",
        tmp_path / "game.json",
        typed=typed,
    )
    assert "Taken back" not in done.out
    assert "\x1b" not in done.out
    assert done.out.count("Score sheet") == 5
    assert "Since your last turn:\n  greedy 1 " in done.out
    assert Game.load(tmp_path / "game.json").scores == game.scores


def test_an_illegal_move_is_taken_back_with_its_reason_and_a_hint_is_given(sevens, tmp_path):
    seed = next(seed for seed in range(99) if Game(seed=seed).seat == 0)
    done = sevens("play", "--seed", seed, "--record", tmp_path / "game.json", typed="pass\nxyz\nhint\n7h\n")
    assert "Taken back: you cannot pass while holding a card that fits: 7H" in done.out
    assert "'xyz' is not a card" in done.out
    assert "champion would play: 7H 100%" in done.out
    assert (done.code, done.err, "You left the table" in done.out) == (0, "", True)
    assert len(Game.load(tmp_path / "game.json").hand(0)) == 12


def test_the_terminal_states_the_rules_and_offers_a_review_and_a_rematch(sevens, tmp_path):
    typed = "rules\n" + script(Game("tiny", 1), 1) + "review\nrematch\nquit\n"
    options = ["--rules", "tiny", "--opponents", "greedy", "--seed", 1, "--record", tmp_path / "a.json"]
    shown = sevens("play", *options, typed=typed).out
    assert (
        shown.count("The goal: Be the first") == shown.count("All 10 cards (5 to 9 in hearts, spades)") == 3
    )
    assert "Each seat" in shown
    assert [Game.load(tmp_path / name).over for name in ("a.json", "a-2.json")] == [True, False]


def test_friends_see_no_hand_until_the_keyboard_is_passed(sevens):
    typed = script(Game(seed=2), 2)
    shown = sevens("play", "--names", "Asha", "Ben", "--opponents", "greedy", "--seed", 2, typed=typed).out
    assert "Match won by" in shown
    for turn in shown.split("Pass the keyboard to ")[1:-1]:
        assert (
            re.findall(r"(?m)^  (\w+) +\[?\d*[JQKA]?[CDHS]\b", turn.replace("  .", "")).count(
                turn.split(",")[0]
            )
            == 1
        )
        assert len(re.findall(r"(?m)^  (?:Asha|Ben|greedy \d) +\[?(?:\d+|[JQKA])[CDHS]\b", turn)) == 1
