import json

import pytest
from helpers import SAMPLES, mid_game, play_randomly
from PIL import Image

from sevens_env import Game, SevensError

SAMPLE = SAMPLES / "record-v1.json"


def views(game):
    return [game.observe(seat)["observation"].tobytes() for seat in range(game.rules.players)]


def edited(folder, edit):
    record = json.loads(SAMPLE.read_text())
    edit(record, *record["rounds"])
    (folder / "bad.json").write_text(json.dumps(record))
    return folder / "bad.json"


@pytest.mark.parametrize("seed", range(20))
def test_a_game_comes_back_from_its_record_finished_or_not(seed, tmp_path):
    game = mid_game(seed)
    for stage in (game.copy(), play_randomly(game)):
        stage.save(tmp_path / "game.json")
        assert views(Game.load(tmp_path / "game.json")) == views(stage)


def test_the_longest_match_fits_in_a_record(tmp_path):
    game = play_randomly(Game(players=8, rounds=100, build="up", seed=0))
    game.save(tmp_path / "game.json")
    assert Game.load(tmp_path / "game.json").scores == game.scores


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda r, one, two: one.update(moves=one["moves"].replace("6D", "pass")),
            "move 3: player_4 cannot pass",
        ),
        (lambda r, one, two: two.update(moves="7D ZZ"), "move 50: 'ZZ' is not a card"),
        (lambda r, one, two: one.update(moves=one["moves"] + " 7D"), "move 49: round 1 has already ended"),
        (lambda r, one, two: two.update(moves=two["moves"] + " pass"), "move 95: the match is over"),
        (lambda r, one, two: one.update(moves="7D"), "round 1 is not finished"),
        (lambda r, one, two: r["rounds"].append(two), "round 3 cannot follow"),
        (lambda r, one, two: two.update(dealer=3), "round 2: the dealer must be seat 1"),
        (lambda r, one, two: one["hands"].reverse(), "the hands must have"),
        (lambda r, one, two: one["hands"].pop(), "52 cards"),
        (lambda r, one, two: r["names"].pop(), "4 names for 5 players"),
        (lambda r, one, two: r.update(format_version=4), "newer"),
        (lambda r, one, two: one.update(move=""), "rounds.1: unknown key 'move' .did you mean 'moves'"),
    ],
)
def test_an_impossible_record_is_refused_at_its_place(edit, message, tmp_path):
    with pytest.raises(SevensError, match=f"bad.json: .*{message}"):
        Game.load(edited(tmp_path, edit))


def test_a_game_without_a_past_is_not_saved(tmp_path):
    with pytest.raises(SevensError, match="earlier moves are unknown"):
        Game.from_observation(mid_game(0).observe(0)).save(tmp_path / "game.json")


def test_replay_shows_every_move_and_marks_disagreements(sevens, tmp_path):
    shown = sevens("replay", SAMPLE, "--agent", "greedy").out
    assert shown.count("Move ") == 1 + 48 + 46
    assert "* greedy would have played" in shown
    sevens("play", "--humans", 0, "--opponents", "greedy", "--record", tmp_path / "game.json")
    assert "would have" not in sevens("replay", tmp_path / "game.json", "--agent", "greedy").out


def test_replay_writes_a_gif_with_a_frame_for_each_move(sevens, tmp_path):
    assert sevens("replay", SAMPLE, "--round", 2, "--seat", 0, "--out", tmp_path / "game.gif").code == 0
    assert Image.open(tmp_path / "game.gif").n_frames == 46
