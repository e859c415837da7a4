"""A text agent's prompts and replies, as a line of JSON each."""

import hashlib
import json
import threading
from pathlib import Path

from sevens_env._base.errors import SevensError, blaming
from sevens_env._base.files import PathLike, check_format_version, read_bytes
from sevens_env._base.outputs import check_output

FORMAT_VERSION, MAX_BYTES = 1, 2**32
_START = b'{"format_version": '
_WRITING = threading.Lock()


class Transcript:
    """`luck` tells one turn from another with the same prompt, so that each game gets its own reply."""

    def __init__(self, path: PathLike) -> None:
        check_output(path)
        self.path, self._replies = Path(path).absolute(), dict[bytes, str]()
        self._whole_bytes: int | None = None  # set if a crash tore the last line
        self._lacks_line_end = False
        if self.path.exists():
            with blaming(path):
                self._read(read_bytes(path, MAX_BYTES))

    def reply_to(self, agent: str, luck: float, prompt: str) -> str | None:
        return self._replies.get(_key(agent, luck, prompt))

    def add(self, agent: str, luck: float, prompt: str, reply: str, move: str | None) -> None:
        entry = {"agent": agent, "luck": luck, "prompt": prompt, "reply": reply, "move": move}
        line = json.dumps({"format_version": FORMAT_VERSION} | entry).encode() + b"\n"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with _WRITING, self.path.open("ab") as file:
                if self._whole_bytes is not None:
                    file.truncate(self._whole_bytes)
                file.write(b"\n" * self._lacks_line_end + line)
                self._whole_bytes, self._lacks_line_end = None, False
        except OSError as error:
            raise SevensError(f"cannot write {self.path}: {error.strerror}") from error
        self._replies[_key(agent, luck, prompt)] = reply

    def _read(self, content: bytes) -> None:
        for number, line in enumerate(content.splitlines(keepends=True), 1):
            self._lacks_line_end = not line.endswith((b"\n", b"\r"))
            try:
                if text := line.decode("utf-8-sig").strip():
                    self._note(json.loads(text))
            except SevensError:
                raise
            except (ValueError, LookupError, TypeError, RecursionError):
                if not self._lacks_line_end or not _START.startswith(line[: len(_START)]):
                    raise SevensError(f"line {number} is not a line of a transcript") from None
                self._whole_bytes, self._lacks_line_end = len(content) - len(line), False

    def _note(self, entry: dict[str, str]) -> None:
        check_format_version(entry["format_version"], FORMAT_VERSION)
        self._replies.setdefault(
            _key(entry["agent"], float(entry["luck"]), entry["prompt"]), "" + entry["reply"]
        )


def _key(agent: str, luck: float, prompt: str) -> bytes:
    return hashlib.sha256(json.dumps([agent, luck, prompt]).encode()).digest()
