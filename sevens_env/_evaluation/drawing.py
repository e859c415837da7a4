"""Panels as one picture, or as an SVG each. Figures are built without pyplot, so they need no display."""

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
_COLUMN = 3.3  # inches, in a paper
_DPI, _FONT = 120, "DejaVu Sans"
_TEXT_AS_TEXT: Any = {"svg.fonttype": "none", "svg.hashsalt": "sevens"}

Label = Callable[[str], str]  # a user's name, as it can be drawn


class Panel(NamedTuple):
    draw: Callable[[Any, Label], None]
    height: float = 3.2
    width: float = WIDTH


def picture(panels: Sequence[Panel], kind: str = "png") -> bytes:
    """A PDF or an SVG fits a paper's column. A name that no installed font can draw is given a number."""
    fonts, numbers = [_FONT], dict[str, int]()

    def label(name: str) -> str:
        needed = set(map(_font_with, printable(name)))
        if None in needed:
            return f"name {numbers.setdefault(name, len(numbers) + 1)}"
        fonts.extend(font for font in needed if font and font not in fonts)
        return _plain(name)

    _figure(panels, label)  # to learn the fonts, which must be set before any text is made
    # Publishers refuse matplotlib's usual Type 3 fonts.
    style = {"font.family": [*fonts, "sans-serif"], "font.size": 10 if kind == "png" else 8}
    with rc_context(_TEXT_AS_TEXT | style | {"pdf.fonttype": 42}):
        figure = _figure(panels, label, is_a_column=kind != "png")
        dates = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
        figure.savefig(content := io.BytesIO(), format=kind, dpi=_DPI, metadata=dates.get(kind))
    return content.getvalue()


def svg(panel: Panel) -> bytes:
    """Text stays text, so that the reader's browser finds a font for any script."""
    with rc_context(_TEXT_AS_TEXT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _figure([panel], _plain).savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return content.getvalue()


def _figure(panels: Sequence[Panel], label: Label, is_a_column: bool = False) -> Figure:
    columns = 1 if is_a_column else min(len(panels), 3)
    rows = -(-len(panels) // columns)
    width, height = max(panel.width for panel in panels), max(panel.height for panel in panels)
    scale = _COLUMN / WIDTH if is_a_column else 1
    figure = Figure(figsize=(scale * width * columns, scale * height * rows), layout="constrained")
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
