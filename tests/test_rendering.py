import shutil
import subprocess

import gymnasium
import numpy as np
import pytest
from helpers import PRESETS, deck_with, lowest, mid_game, python
from pettingzoo.test import render_test

import sevens_env
from sevens_env import Game, card_id
from sevens_env._game.game import match_of
from sevens_env._render.card_art import font
from sevens_env._render.scene import scene_of
from sevens_env._render.text import scene_text
from sevens_env._render.viewer import Viewer
from sevens_env._util.text import printable


@pytest.mark.parametrize(("preset", "players"), list(zip(PRESETS, (3, 8, 5, 6, 7), strict=True)))
def test_pettingzoos_render_test_passes(preset, players):
    render_test(lambda render_mode: sevens_env.env(preset, render_mode, players=players))


def test_record_video_writes_a_film(tmp_path):
    env = gymnasium.make("sevens_env:Sevens-v0", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "films"))
    (_, info), terminated = env.reset(seed=0), False
    while not terminated:
        _, _, terminated, _, info = env.step(lowest(info))
    env.close()
    assert next((tmp_path / "films").glob("*.mp4")).stat().st_size > 10_000


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_one_seats_view_shows_nothing_of_the_other_hands(mode):
    viewer = Viewer(mode)
    for seed in range(6):
        game = match_of(mid_game(seed))
        redealt = game.resampled(1, seed)
        assert np.array_equal(viewer.render(game, 1), viewer.render(redealt, 1))
    assert not np.array_equal(viewer.render(game, None), viewer.render(redealt, None))


def test_text_shows_the_rows_the_mover_and_its_playable_cards():
    game = Game("fan-tan", deck=deck_with("7D 7C 7H 7S 8D", "6D KS"), dealer=3, ace="low")
    game.play(card_id("7D"))
    lines = scene_text(scene_of(match_of(game), 1)).splitlines()
    assert lines[0] == "fan-tan, 4 players, ace=low - pot 4"
    assert "".join(lines[3].split()) == ".....+7D+....."
    assert lines[9].split() == [">", "player_1", "13", "0", "0"]
    assert "[6D]" in lines[-3]
    assert lines[-1] == "player_0 played 7D. player_1 to move."


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs a virtual screen")
def test_the_window_shows_the_same_picture():
    script = (
        "import io, numpy, sevens_env, tkinter, PIL.Image\n"
        "window, array = (sevens_env.env(render_mode=mode, render_seat=0) for mode in ('human', "
        "'rgb_array'))\n"
        "for env in (window, array): env.reset(seed=0); env.step(31)\n"
        "root = tkinter._default_root\n"
        "shown = root.tk.call(root.winfo_children()[0]['image'], 'data', '-format', 'ppm')\n"
        "print(numpy.array_equal(PIL.Image.open(io.BytesIO(shown)), array.render())); window.close()"
    )
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            done = python("-c", script, env={"DISPLAY": f":{screen.stdout.readline().strip()}"})
        finally:
            screen.terminate()
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_accented_names_are_drawn_and_joiners_are_kept():
    missing = bytes(font(15).getmask("\u0915"))  # the box for a letter that the font lacks
    assert missing not in [bytes(font(15).getmask(letter)) for letter in "éŁñЖλ"]
    assert printable("क्\u200dष\u200c\u00a0\x1b\u202e") == "क्\u200dष\u200c\u00a0??"
