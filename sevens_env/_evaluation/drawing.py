"""Panels as one PNG, or as an SVG each. Figures are built without pyplot, so that no display is needed."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from sevens_env._util.text import printable

WIDTH = 4.2  # inches: a panel's text can still be read when it is shrunk to a phone's screen
_DPI, _FONT = 120, "DejaVu Sans"

Label = Callable[[str], str]  # a user's name, as it can be drawn


class Panel(NamedTuple):
    draw: Callable[[Any, Label], None]
    height: float = 3.2
    width: float = WIDTH


def png(panels: Sequence[Panel]) -> bytes:
    """A name that no installed font can draw is given a number, in the order of its first use."""
    fonts, numbers = [_FONT], dict[str, int]()

    def label(name: str) -> str:
        needed = set(map(_font_with, printable(name)))
        if None in needed:
            return f"name {numbers.setdefault(name, len(numbers) + 1)}"
        fonts.extend(font for font in needed if font and font not in fonts)
        return _plain(name)

    _figure(panels, label)  # to learn the fonts, which must be set before any text is made
    with rc_context({"font.family": fonts}):
        _figure(panels, label).savefig(picture := io.BytesIO(), format="png", dpi=_DPI)
    return picture.getvalue()


def svg(panel: Panel) -> bytes:
    """Text stays text, so that the reader's browser finds a font for any script."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sevens"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _figure([panel], _plain).savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return picture.getvalue()


def _figure(panels: Sequence[Panel], label: Label) -> Figure:
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    width, height = max(panel.width for panel in panels), max(panel.height for panel in panels)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    for index, panel in enumerate(panels, 1):
        panel.draw(figure.add_subplot(rows, columns, index), label)
    return figure


def _plain(name: str) -> str:
    """Matplotlib reads dollars as mathematics."""
    short = name if len(name) <= 60 else f"{name[:20]}...{name[-37:]}"
    return printable(short).replace("$", r"\$")


@cache
def _font_with(letter: str) -> str | None:
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != _FONT, font.name)):
        is_real = not font.name.startswith("Last Resort")  # which has a box for everything
        if is_real and FT2Font(font.fname).get_char_index(ord(letter)):
            return font.name
    return None
