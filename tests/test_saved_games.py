"""A game at the table is never lost, and goes on as it stood."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import SAMPLES, play_randomly

from sevens_env import Game, card_name
from sevens_env._game.game import match_of
from sevens_env._play.live_game import LiveGame

FRIENDS = ["--names", "Asha", "Ben", "--opponents", "easy", "greedy", "--rules", "points", "--seed", 5]


@pytest.fixture
def record(sevens, tmp_path):
    sevens("play", *FRIENDS, "--record", tmp_path / "game.json", typed="\n" * 4)
    return tmp_path / "game.json"


def stored(path):
    return json.loads(path.read_text())


def next_turn(path):
    return f"\n{card_name(Game.load(path).legal_actions()[0])}\n"


def test_a_new_game_refuses_a_file_that_exists(record, sevens):
    before, refused = record.read_bytes(), sevens("play", "--record", record)
    assert (refused.code, f"--from {record}" in refused.err, record.read_bytes()) == (1, True, before)


def test_a_game_goes_on_in_its_file_with_its_seats_names_and_seed(record, sevens):
    before, shown = stored(record), sevens("play", "--from", record, typed=next_turn(record))
    after = stored(record)
    assert len(after["rounds"][0]["moves"]) > len(before["rounds"][0]["moves"])
    assert after | {"rounds": 0} == before | {"rounds": 0}
    assert (after["names"], after["agents"]) == (
        ["Asha", "Ben", "easy 2", "greedy 3"],
        [None, None, "easy", "greedy"],
    )
    assert "--seed 5\n" in shown.out


def test_a_game_that_goes_on_is_dealt_the_rounds_that_it_would_have_been(sevens, tmp_path):
    options = ["--humans", 0, "--opponents", "greedy", "--rules", "tiny", "--rounds", 3, "--seed", 9]
    sevens("play", *options, "--record", path := tmp_path / "game.json")
    whole = stored(path)
    path.write_text(json.dumps(whole | {"rounds": whole["rounds"][:1]}))
    sevens("play", "--from", path)
    assert stored(path) == whole


def test_an_older_record_keeps_the_seats_that_its_names_show_and_claims_no_seed(sevens, tmp_path):
    names = ["Asha", "Ben", "easy 2", "greedy 3"]
    play_randomly(Game(seed=1), 6).save(path := tmp_path / "game.json", names)
    shown = sevens("play", "--from", path).out
    assert (stored(path)["names"], stored(path)["agents"]) == (names, [None, None, "easy", "greedy"])
    assert ("--seed" in shown, "seed" in stored(path)) == (False, False)


def test_a_version_3_record_goes_on(sevens, tmp_path):
    shown = sevens("play", "--from", shutil.copy(SAMPLES / "record-v3.json", tmp_path)).out
    assert all(words in shown for words in ("Ben", "greedy 3", "--seed 5"))


@pytest.mark.parametrize("agent", ["helpers:lowest", "search:helpers:lowest", "theirs.zip@2"])
def test_a_record_cannot_make_the_table_run_code(agent, record, sevens):
    record.write_text(json.dumps(stored(record) | {"agents": [None, None, agent, "easy"]}))
    assert "which runs code" in sevens("play", "--from", record).err
    assert sevens("play", "--from", record, "--opponents", "easy").code == 0


def test_closing_the_terminals_window_loses_no_move(record):
    before, command = (
        len(Game.load(record).moves),
        [sys.executable, "-m", "sevens_env", "play", "--from", record],
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(next_turn(record).encode())
        process.stdin.flush()
        shown = b""
        while shown.count(b"Pass the keyboard") < 2 and (more := process.stdout.read1()):
            shown += more
        process.send_signal(signal.SIGHUP)
    assert len(Game.load(record).moves) > before


def test_undo_after_the_end_leaves_the_finished_record_whole(tmp_path):
    live = LiveGame(
        match_of(play_randomly(Game(seed=0))), ["You"], ["easy"], "easy", 0, str(tmp_path / "a.json")
    )
    for _ in range(2):
        live.save()
        live.undo()
    assert [Game.load(tmp_path / name).over for name in ("a.json", "a-2.json")] == [True, False]
