"""An environment's render modes."""

import sys
from typing import Any

import numpy as np

from sevens_env._game.match import Match
from sevens_env._render.scene import Scene, scene_of
from sevens_env._render.text import scene_text
from sevens_env._util.arrays import Array
from sevens_env._util.values import one_of

RENDER_MODES = ("ansi", "rgb_array", "human")
FRAMES_PER_SECOND = 4


class Viewer:
    """Pillow and Tk load on the first frame that needs them."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        self._window: Any = None  # False once it is known that none can be opened

    def __reduce__(self) -> tuple[Any, ...]:
        return Viewer, (self.mode,)  # a window cannot be copied

    def render(self, match: Match, seat: int | None) -> str | Array | None:
        if self.mode is None:
            from gymnasium import logger

            logger.warn(f"render() needs a render_mode, one of {', '.join(RENDER_MODES)}")
            return None
        scene = scene_of(match, seat)
        if self.mode == "ansi":
            return scene_text(scene)
        if self.mode == "rgb_array":
            return np.array(_picture(scene))
        self._show(scene)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def _show(self, scene: Scene) -> None:
        if self._window is None:
            try:
                from sevens_env._render.window import Window

                self._window = Window(1 / FRAMES_PER_SECOND)
            except (ImportError, OSError) as error:
                self._window = False
                print(
                    f"sevens: cannot open a window ({error}), so the table is shown as text", file=sys.stderr
                )
        if self._window:
            self._window.show(_picture(scene))
        else:
            print(scene_text(scene), end="\n\n", file=sys.stderr)


def _picture(scene: Scene) -> Any:
    from sevens_env._render.picture import scene_picture

    return scene_picture(scene)
