"""A card table in the terminal."""

import sys

from rich.text import Text

from sevens_env._cli.output import plain_console
from sevens_env._game.cards import card_name, card_symbol
from sevens_env._render.scene import Scene
from sevens_env._render.text import scene_text
from sevens_env._util.text import printable

QUIT, UNDO = ("q", "quit", "exit"), ("u", "undo")
_TALLEST_SCREEN = 100  # lines


class Screen:
    """Colour and suit symbols are extras: all that they say is in the plain text too."""

    def __init__(self) -> None:
        self.console = plain_console()
        self._has_symbols = self.console.is_terminal and self.console.encoding.startswith("utf")

    def spell(self, action: int) -> str:
        return card_symbol(action) if self._has_symbols else card_name(action)

    def say(self, words: str, style: str = "") -> None:
        text = Text("\n".join(map(printable, words.split("\n"))), style)
        text.highlight_regex(r"\b(10|[2-9JQKA])([♦♥]|[DH]\b)", "red")
        text.highlight_regex(r"\[(10|[2-9JQKA]).\]", "bold reverse")
        text.highlight_regex(r"(?m)^> .*", "bold")
        self.console.print(text)

    def show(self, scene: Scene) -> None:
        self.say("\n" + scene_text(scene, self.spell))

    def wipe(self) -> None:
        """Leave nothing for the next person to read, in the scrollback either."""
        if self.console.is_interactive:
            print("\x1b[H\x1b[2J\x1b[3J", end="", flush=True)
        elif self.console.is_terminal:
            print("\n" * _TALLEST_SCREEN)

    def ask(self, prompt: str) -> str:
        """Raises EOFError at the end of input."""
        print(printable(prompt), end="", flush=True)
        answer = sys.stdin.readline(1000) if sys.stdin else ""
        if not answer:
            raise EOFError
        if not sys.stdin.isatty():
            print(printable(answer.strip()))
        return answer.strip("\ufeff \t\r\n").lower()
