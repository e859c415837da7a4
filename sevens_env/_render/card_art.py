"""Pictures of single cards. No system font is needed."""

from functools import cache
from typing import Any

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from sevens_env._game.cards import RANKS, SUIT_SYMBOLS

WIDTH, HEIGHT = 44, 60
GOLD, WHITE = (255, 205, 70), (250, 250, 245)
_INKS = ((25, 25, 30), (200, 30, 40), (200, 30, 40), (25, 25, 30))
_FINE = 4  # drawn large and shrunk, for smooth edges


@cache
def font(size: int) -> Any:
    """DejaVu Sans, which comes with matplotlib: Pillow's own font has no accented letters."""
    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)


def _draw_suit(draw: Any, suit: int, x: int, y: int, size: int, ink: Any) -> None:
    draw.text((x * _FINE, y * _FINE), SUIT_SYMBOLS[suit], ink, font(size * _FINE), "mm")


def _blank(fill: Any, outline: Any, line: float) -> tuple[Image.Image, Any]:
    picture = Image.new("RGBA", (WIDTH * _FINE, HEIGHT * _FINE))
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle(
        (0, 0, picture.width - 1, picture.height - 1), 5 * _FINE, fill, outline, int(line * _FINE)
    )
    return picture, draw


def _draw_rank(draw: Any, card: int, ink: Any) -> None:
    letters = ImageFont.load_default(15 * _FINE)
    draw.text((12 * _FINE, 13 * _FINE), RANKS[card % 13], ink, letters, "mm", stroke_width=1)


@cache
def face(card: int, marked: bool) -> Image.Image:
    picture, draw = _blank((255, 243, 190), GOLD, 3) if marked else _blank(WHITE, (120, 120, 120), 1)
    suit = card // 13
    _draw_rank(draw, card, _INKS[suit])
    _draw_suit(draw, suit, 12, 28, 16, _INKS[suit])
    _draw_suit(draw, suit, 31, 44, 25, _INKS[suit])
    return picture.reduce(_FINE)


@cache
def back() -> Image.Image:
    picture, draw = _blank((40, 70, 140), WHITE, 1.5)
    inset = 6 * _FINE
    draw.rectangle(
        (inset, inset, picture.width - inset, picture.height - inset), None, (110, 140, 205), _FINE
    )
    return picture.reduce(_FINE)


@cache
def empty_place(card: int, fits: bool) -> Image.Image:
    ink = (190, 230, 200, 255) if fits else (255, 255, 255, 28)
    picture, draw = _blank(None, ink, 1.5 if fits else 1)
    if fits:
        _draw_rank(draw, card, ink)
        _draw_suit(draw, card // 13, 31, 44, 22, ink)
    return picture.reduce(_FINE)
