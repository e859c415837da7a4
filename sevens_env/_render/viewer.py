"""An environment's render modes."""

from typing import Any

import numpy as np

from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError
from sevens_env._base.values import one_of
from sevens_env._core.game import Game
from sevens_env._render.scene import scene_of
from sevens_env._render.text import scene_text

RENDER_MODES = ("ansi", "rgb_array", "human")
FRAMES_PER_SECOND = 4


class Viewer:
    """Pillow and pygame load on the first frame that needs them."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        self._clock: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Viewer, (self.mode,)  # a window cannot be copied

    def render(self, game: Game, seat: int | None) -> str | Array | None:
        if self.mode is None:
            from gymnasium import logger

            logger.warn(f"render() needs a render_mode, one of {', '.join(RENDER_MODES)}")
            return None
        scene = scene_of(game, seat)
        if self.mode == "ansi":
            return scene_text(scene)
        from sevens_env._render.picture import scene_picture

        picture = scene_picture(scene)
        if self.mode == "rgb_array":
            return np.array(picture)
        self._show(picture)
        return None

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None

    def _show(self, picture: Any) -> None:
        import pygame

        try:
            if self._clock is None or not pygame.display.get_init():
                pygame.display.init()
                pygame.display.set_caption("Sevens")
                pygame.display.set_mode(picture.size)
                self._clock = pygame.time.Clock()
        except pygame.error as error:
            raise SevensError(
                f"cannot open a window ({error}); use render_mode='rgb_array' or 'ansi'"
            ) from None
        window: Any = pygame.display.get_surface()
        window.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        if pygame.display.get_driver() not in ("offscreen", "dummy"):  # nobody is watching those
            self._clock.tick(FRAMES_PER_SECOND)
