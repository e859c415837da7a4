"""A text agent's prompts and replies, as a line of JSON each."""

import hashlib
import json
import mmap
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from sevens_env._agents.formats.migrations import guessed_move
from sevens_env._agents.text.replies import only_move_in, read_move
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import PathLike, check_format_version, read_bytes
from sevens_env._util.outputs import TRANSCRIPT, check_output

FORMAT_VERSION, MAX_BYTES = 2, 2**32
_START = b'{"format_version": '
_WRITING = threading.Lock()
_LONGEST_WRITE = 0.1  # seconds
_NOT_AN_ENTRY = (ValueError, LookupError, TypeError, RecursionError)


class Transcript:
    """`luck` tells one turn from another with the same prompt, so that each game gets its own reply."""

    def __init__(self, path: PathLike) -> None:
        self.path, self._replies = Path(path).absolute(), dict[bytes, tuple[str, int | None]]()
        if os.path.isfile(path):
            with blaming(path):
                self._read(read_bytes(path, MAX_BYTES))
        check_output(path, TRANSCRIPT)

    def reply_to(self, agent: str, luck: float, prompt: str) -> tuple[str, int | None] | None:
        """With its move."""
        return self._replies.get(_key(agent, luck, prompt))

    def add(self, agent: str, luck: float, prompt: str, reply: str, move: str | None) -> None:
        entry = {"agent": agent, "luck": luck, "prompt": prompt, "reply": reply, "move": move}
        line = json.dumps({"format_version": FORMAT_VERSION} | entry).encode() + b"\n"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with _WRITING, self.path.open("ab") as file, self.path.open("rb+") as same:
                file.write(_mend_last_line(same) + line)
        except OSError as error:
            raise SevensError(f"cannot write {self.path}: {error.strerror}") from error
        self._note(json.loads(line))

    def _read(self, content: bytes) -> None:
        for number, line in enumerate(content.splitlines(keepends=True), 1):
            line = line.removeprefix(b"\xef\xbb\xbf").lstrip()
            try:
                if line:  # from its last start, since a torn line may lie before it
                    self._note(json.loads(line[max(line.rfind(_START), 0) :]))
            except SevensError:
                raise
            except _NOT_AN_ENTRY:
                if line.endswith((b"\n", b"\r")) or not _START.startswith(line[: len(_START)]):
                    raise SevensError(f"line {number} is not a line of a transcript") from None

    def _note(self, entry: dict[str, Any]) -> None:
        check_format_version(entry["format_version"], FORMAT_VERSION)
        action = read_move(reply := "" + entry["reply"])
        action = guessed_move(entry, only_move_in) if action is None else action
        self._replies.setdefault(_key(entry["agent"], float(entry["luck"]), entry["prompt"]), (reply, action))


def _mend_last_line(file: BinaryIO) -> bytes:
    """Returns any line end that it lacks. One that a crash or a full disk tore is overwritten with spaces.

    Unlike cutting the file short, that cannot erase what another writer has added meanwhile.
    """
    if not (size := file.seek(0, os.SEEK_END)):
        return b""
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as content:
        start = content.rfind(b"\n") + 1
        start = max(start, content.rfind(b"\r", start) + 1)
        last = content[start:]
    if not last.strip():
        return b""
    with suppress(*_NOT_AN_ENTRY):
        json.loads(last)
        return b"\n"
    time.sleep(_LONGEST_WRITE)
    if file.seek(0, os.SEEK_END) == size:  # or else another process was in the middle of it
        file.seek(start)
        file.write(b" " * len(last))
        file.flush()
    return b""


def _key(agent: str, luck: float, prompt: str) -> bytes:
    return hashlib.sha256(json.dumps([agent, luck, prompt]).encode()).digest()
