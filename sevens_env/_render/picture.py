"""A scene as a picture of a card table."""

from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from typing import Any

from PIL import Image, ImageDraw

from sevens_env._game.cards import card_name
from sevens_env._render import card_art
from sevens_env._render.card_art import GOLD, WHITE, font
from sevens_env._render.scene import Scene, Seat
from sevens_env._render.text import short_names

_WIDTH, _MARGIN, _GAP = 1024, 16, 8
_FULL = _WIDTH - 2 * _MARGIN
_TITLE_HEIGHT, _SEAT_HEIGHT, _FOOT_HEIGHT = 44, 104, 56
_ROW_STEP = (card_art.WIDTH + 8, card_art.HEIGHT + 6)
_FELT, _PANEL, _MUTED = (22, 96, 62), (15, 70, 46), (175, 210, 190)


def scene_picture(scene: Scene, note: str = "") -> Image.Image:
    """Seats run clockwise round the layout: the first half along the bottom, from right to left."""
    names = short_names([seat.name for seat in scene.seats])
    scene = replace(
        scene, seats=[replace(seat, name=name) for seat, name in zip(scene.seats, names, strict=True)]
    )
    per_side = -(-len(scene.seats) // 2)
    layout_top = _TITLE_HEIGHT + _SEAT_HEIGHT + 2 * _GAP
    bottom = layout_top + 4 * _ROW_STEP[1] + _GAP
    picture = Image.new("RGB", (_WIDTH, bottom + _SEAT_HEIGHT + _FOOT_HEIGHT + 4), _FELT)
    draw = ImageDraw.Draw(picture)
    _write(draw, (_MARGIN, _TITLE_HEIGHT // 2), f"Sevens: {scene.title}", 16, WHITE, "lm")
    _draw_layout(picture, scene, layout_top)
    if scene.pot:
        _draw_pot(draw, scene.pot, layout_top + 2 * _ROW_STEP[1])

    width = (_FULL + _GAP) // per_side
    for is_bottom, seats in ((True, scene.seats[:per_side][::-1]), (False, scene.seats[per_side:])):
        left = (_WIDTH + _GAP - width * len(seats)) // 2
        for index, seat in enumerate(seats):
            _draw_seat(
                picture, seat, left + index * width, bottom if is_bottom else _TITLE_HEIGHT, width - _GAP
            )

    foot = bottom + _SEAT_HEIGHT + 20
    for line, (text, ink) in enumerate(((scene.status(card_name), WHITE), (note, GOLD))):
        _write(draw, (_WIDTH // 2, foot + 22 * line), text, 17, ink, "mm")
    return picture


def animation(frames: Iterable[Image.Image], seconds: float) -> bytes:
    """A looping GIF. Frames share the first one's palette, so that each stores only what changed."""
    rest = iter(frames)
    opening = next(rest)
    swatch = opening.copy()
    for index in range(4):  # colours that later frames will need
        for art, top in ((card_art.face(13 * index, index < 2), 0), (card_art.back(), 64)):
            swatch.paste(art, (index * card_art.WIDTH, top), art)
    palette = swatch.quantize(255, Image.Quantize.MAXCOVERAGE)

    def reduced(frame: Image.Image) -> Image.Image:
        return frame.quantize(palette=palette, dither=Image.Dither.NONE)

    gif = BytesIO()
    reduced(opening).save(
        gif, "GIF", save_all=True, append_images=map(reduced, rest), duration=1000 * seconds, loop=0
    )
    return gif.getvalue()


def _write(draw: Any, at: Any, text: str, size: int, ink: Any, anchor: str, width: int = _FULL) -> None:
    """Cut short where it is too wide."""
    text = text[:200]
    while font(size).getlength(text) > width:
        text = text[:-4] + "..."
    draw.text(at, text, ink, font(size), anchor)


def _draw_layout(picture: Image.Image, scene: Scene, top: int) -> None:
    left = (_WIDTH - len(scene.rows[0]) * _ROW_STEP[0] + 8) // 2
    top = top + (4 - len(scene.rows)) * _ROW_STEP[1] // 2
    newest = scene.last_move[1] if scene.last_move else None
    for suit, row in enumerate(scene.rows):
        for column, card in enumerate(row):
            is_laid = card in scene.laid
            art = (
                card_art.face(card, card == newest)
                if is_laid
                else card_art.empty_place(card, card in scene.fitting)
            )
            picture.paste(art, (left + column * _ROW_STEP[0], top + suit * _ROW_STEP[1]), art)


def _draw_pot(draw: Any, chips: int, y: int) -> None:
    x = _WIDTH - 90
    for chip in range(min(chips, 24)):
        draw.ellipse((x - 26, y - 4 * chip, x + 26, y + 18 - 4 * chip), (200, 50, 50), WHITE)
    draw.text((x, y + 36), f"pot {chips}", WHITE, font(17), "mm")


def _draw_seat(picture: Image.Image, seat: Seat, left: int, top: int, width: int) -> None:
    draw = ImageDraw.Draw(picture)
    stands_out = seat.to_move or seat.place == 1
    draw.rounded_rectangle(
        (left, top, left + width, top + _SEAT_HEIGHT), 8, _PANEL, GOLD if stands_out else None, 2
    )
    _write(draw, (left + 10, top + 13), seat.name, 15, GOLD if stands_out else WHITE, "lm", width - 76)
    draw.text((left + width - 10, top + 13), seat.role, _MUTED, font(13), "rm")
    figures = f"cards {seat.size}   passes {seat.passes_used}   score {seat.total}"
    draw.text((left + 10, top + 29), figures, _MUTED, font(13), "lm")

    arts = [card_art.back()] * seat.size
    if seat.hand is not None:
        arts = [card_art.face(card, card in seat.playable) for card in seat.hand]
    step = min(card_art.WIDTH - 10, (width - 20 - card_art.WIDTH) // max(seat.size - 1, 1))
    for index, art in enumerate(arts):
        picture.paste(art, (left + 10 + index * step, top + _SEAT_HEIGHT - card_art.HEIGHT - 5), art)
