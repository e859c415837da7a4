"""Reading users' files within limits, and writing ours atomically."""

import io
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**20
_PIPE_BYTES = 2**28
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 3)  # seconds
DRAFTS = ".sevens-*.draft"
_BARE_BOOLEAN = re.compile(r"(?<==)[ \t]*(true|false)(?=[ \t]*(?:[#,}]|$))", re.IGNORECASE | re.MULTILINE)


def shipped_files(folder: str, suffix: str) -> dict[str, Path]:
    """The package's own data files, by name."""
    from importlib import resources

    files = sorted(map(str, resources.files(f"sevens_env.{folder}").iterdir()))
    return {path.stem: path for path in map(Path, files) if path.suffix == suffix}


@cache
def note_built_in(name: str, theirs: Path) -> None:
    """A built-in name means ours. Where the user has something of that name too, say so, once."""
    logging.getLogger("sevens_env").warning(
        "%s means the built-in one. For your own, write ./%s", name, theirs.name
    )


def is_meant_as_file(source: PathLike) -> bool:
    """As against a built-in name, misspelt."""
    return bool(Path(source).suffix) or os.path.isfile(source)


def read_bytes(path: PathLike, limit: int) -> bytes:
    try:
        if (size := Path(path).stat().st_size) <= limit:
            most = limit if size else min(limit, _PIPE_BYTES)  # a pipe has no size
            with open(path, "rb") as file:
                content = file.read(-1 if size else most + 1)
            if len(content) <= most:
                return content
    except (OSError, ValueError) as error:
        raise SevensError(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    raise SevensError(f"is larger than the limit of {limit // 2**20} MiB")


def read_text(path: PathLike) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, MAX_TEXT_BYTES)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise SevensError("is not UTF-8 text; save it as UTF-8") from None


def read_toml(path: PathLike) -> dict[str, Any]:
    import tomllib

    # People who write Python type True, which TOML forbids.
    text = _BARE_BOOLEAN.sub(lambda match: match[0].lower(), read_text(path))
    try:
        fields = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SevensError(f"is not valid TOML: {error}") from None
    if not fields:
        raise SevensError("is empty: it sets nothing")
    return fields


def tidy_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """The same fields, with keys such as "Sevens-First " spelt sevens_first."""
    tidy: dict[str, Any] = {}
    for key, value in fields.items():
        name = str(key).strip().lower().replace("-", "_")
        if name in tidy:
            raise SevensError(f"the key {name!r} is given twice")
        tidy[name] = value
    return tidy


def check_format_version(found: object, newest: int) -> None:
    version = whole_number("format_version", found, 1, 10**9)
    if version > newest:
        raise SevensError(
            f"has format version {version}, newer than this release reads ({newest}); upgrade sevens-env"
        )


def check_replaceable(path: PathLike) -> None:
    """Refuse a path that `write_file` could not, or should not, write to."""
    try:
        target = Path(os.path.realpath(path))
        nearest = next((folder for folder in target.parents if folder.exists()), target)
        if target.is_symlink() or (target.exists() and not target.is_file()):
            fault = "it is a folder or a device, not a file"
        elif target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            fault = "it is read-only"
        elif not nearest.is_dir() or not os.access(nearest, os.W_OK):
            fault = f"{nearest} is not a folder that can be written to"
        else:
            return
    except (OSError, ValueError) as error:
        fault = str(getattr(error, "strerror", error))
    raise SevensError(f"cannot write {path}: {fault}")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft's path; it takes the place of `path`, or of a link's target, once it is whole on disk."""
    check_replaceable(path)
    target = Path(os.path.realpath(path))
    draft = target.with_name(DRAFTS.replace("*", os.urandom(8).hex()))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            _replace_once_free(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SevensError(f"cannot write {path}: {error.strerror}") from error


def _replace_once_free(draft: Path, target: Path) -> None:
    """Windows refuses while another process is reading the target."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def write_file(path: PathLike, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
