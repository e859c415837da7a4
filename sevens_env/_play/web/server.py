"""Serves one table on this computer alone. A tunnel or a proxy may lead to it."""

import json
import os
import secrets
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

from sevens_env._play.live_game import LiveGame
from sevens_env._play.web.page import review_page, table_page
from sevens_env._play.web.table import COMMANDS, BrowserTable, OutOfDateError
from sevens_env._util.errors import SevensError

HOST, MAX_REQUEST_BYTES = "127.0.0.1", 4096
_WHERE_IT_IS = "Open the whole address that the terminal shows, with its ?token="
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingHTTPServer):
    request_queue_size = 64
    # On Windows, SO_REUSEADDR lets a second server take a busy port. See socket.create_server.
    allow_reuse_address, allow_reuse_port = os.name == "posix" and sys.platform != "cygwin", False

    def __init__(self, live: LiveGame, port: int) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise SevensError(
                f"cannot listen on port {port}: {error.strerror}; choose another --port"
            ) from None
        self.table, self.token = BrowserTable(live), secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{self.server_port}/?token={self.token}"

    def server_close(self) -> None:
        super().server_close()
        if hasattr(self, "table"):
            self.table.live.close()


class _RefusalError(Exception):
    """Its arguments are the status and the reason."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10  # seconds that a request may take to arrive

    def handle(self) -> None:
        with suppress(ConnectionError):  # a closed tab
            super().handle()

    def do_GET(self) -> None:
        try:
            path, _, query = self.path.partition("?")
            self._check_sender(query)
            self._send(HTTPStatus.OK, *self._answer(path.rpartition("/")[2]))  # after any proxy's prefix
        except _RefusalError as refusal:
            self.send_error(*refusal.args)
        except SevensError as error:
            if self._is_a_page:  # a review or a record that is gone, reached by the browser's history
                return self._send(
                    HTTPStatus.SEE_OTHER, "text/plain", "", Location=f"./?token={self.server.token}"
                )
            self.send_error(HTTPStatus.CONFLICT if isinstance(error, OutOfDateError) else 400, str(error))

    do_POST = do_GET

    @property
    def _is_a_page(self) -> bool:
        return "text/html" in getattr(self, "headers", {}).get("Accept", "")

    def _check_sender(self, query: str) -> None:
        """Other users of this computer can reach the port, and other sites can make a browser do so.

        Neither can know the token. So with it, a tunnel, a link or a proxy may have any name.
        """
        header = self.headers.get
        in_a_link = parse_qs(query).get("token", [""])[0] if self.command == "GET" else ""
        given = header("X-Sevens-Token") or in_a_link
        if not secrets.compare_digest(given.encode(errors="replace"), self.server.token.encode()):
            raise _RefusalError(HTTPStatus.FORBIDDEN, f"this table needs its token. {_WHERE_IT_IS}")
        is_followed_link = self.command == "GET" and header("Sec-Fetch-Mode") == "navigate"
        if header("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_followed_link:
            raise _RefusalError(
                HTTPStatus.FORBIDDEN, f"requests from other sites are refused. {_WHERE_IT_IS}"
            )

    def _answer(self, name: str) -> tuple[str, str]:
        table = self.server.table
        match self.command, name:
            case "GET", "":
                return "text/html", table_page()
            case "GET", "review":
                return "text/html", review_page(table.review())
            case "GET", "record":
                return "application/json", table.record()
            case "GET", "state":
                return "application/json", json.dumps(table.state())
            case "POST", _ if name in COMMANDS:
                table.obey(name, self._body())
                return "application/json", json.dumps(table.state())
        raise _RefusalError(HTTPStatus.NOT_FOUND, "there is no such page or command")

    def _body(self) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if self.headers.get_content_type() != "application/json":
            raise _RefusalError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a command is sent as application/json")
        if not length.isdecimal():
            raise _RefusalError(HTTPStatus.LENGTH_REQUIRED, "a command needs a Content-Length")
        if float(length) > MAX_REQUEST_BYTES:
            raise _RefusalError(413, f"a command is limited to {MAX_REQUEST_BYTES:,} bytes")
        with suppress(ValueError, RecursionError):
            if isinstance(body := json.loads(self.rfile.read(int(length))), dict):
                return body
        raise SevensError("a command must be a JSON object")

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        reason = message or HTTPStatus(code).phrase
        self._send(
            code,
            *("text/plain", reason)
            if self._is_a_page
            else ("application/json", json.dumps({"error": reason})),
        )

    def _send(self, status: int, kind: str, text: str, **more: str) -> None:
        content = text.encode(errors="replace")
        self.send_response(status)
        sized = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (_HEADERS | sized | more).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal keeps the address in view."""
