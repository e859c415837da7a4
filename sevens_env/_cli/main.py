"""The entry point: run a command, and turn a user's mistake into one line."""

import io
import logging
import os
import sys
from contextlib import suppress

from sevens_env._cli.parser import build_parser
from sevens_env._util.errors import SevensError
from sevens_env._util.text import printable


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(BrokenPipeError):
            print(f"sevens: {record.getMessage()}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # an ASCII terminal
    arguments = sys.argv[1:] if arguments is None else arguments
    sys.path.append(os.getcwd())  # for module:callable agents; last, so that it shadows no library
    notices = logging.getLogger("sevens_env")
    notices.handlers, notices.propagate = [_Notices()], False
    notices.setLevel(logging.INFO)
    try:
        options = build_parser(arguments[:1]).parse_args(arguments)
        code = options.run(options)
        sys.stdout.flush()
    except SevensError as error:
        print(f"sevens: error: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        hint = "; the same command with --resume goes on from the last save" * (arguments[:1] == ["train"])
        print(f"\nsevens: stopped{hint}", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
        return 141
    return code or 0
