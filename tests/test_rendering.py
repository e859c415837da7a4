import gymnasium
import numpy as np
import pytest
from helpers import PRESETS, deck_with, lowest, mid_game
from pettingzoo.test import render_test

import sevens_env
from sevens_env import Game, card_id
from sevens_env._render.scene import scene_of
from sevens_env._render.text import scene_text
from sevens_env._render.viewer import Viewer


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
        game = mid_game(seed)
        redealt = game.resample(1, seed)
        assert np.array_equal(viewer.render(game, 1), viewer.render(redealt, 1))
    assert not np.array_equal(viewer.render(game, None), viewer.render(redealt, None))


def test_text_shows_the_rows_the_mover_and_its_playable_cards():
    game = Game("fan-tan", deck=deck_with("7D 7C 7H 7S 8D", "6D KS"), dealer=3, ace="low")
    game.play(card_id("7D"))
    lines = scene_text(scene_of(game, 1)).splitlines()
    assert lines[0] == "fan-tan, 4 players, ace=low - pot 4"
    assert "".join(lines[3].split()) == ".....+7D+....."
    assert lines[9].split() == [">", "player_1", "13", "0", "0"]
    assert "[6D]" in lines[-3]
    assert lines[-1] == "player_0 played 7D. player_1 to move."


def test_the_window_shows_the_same_picture():
    import pygame

    window, array = (sevens_env.env(render_mode=mode, render_seat=0) for mode in ("human", "rgb_array"))
    window.reset(seed=0)
    array.reset(seed=0)
    assert np.array_equal(
        pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), array.render()
    )
    window.close()
