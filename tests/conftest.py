import io
import os
import re
import sys
import threading
from types import SimpleNamespace

import pytest
from helpers import TOKENS
from hypothesis import settings

from sevens_env import Game
from sevens_env._cli.main import main
from sevens_env._game.game import match_of
from sevens_env._play.live_game import LiveGame
from sevens_env._play.web.server import Server

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.pop("DISPLAY", None)  # the tests open no window on a developer's screen
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture
def serve():
    """Starts tables on free ports of this process."""
    servers = []

    def start(rules=None, people=("You",), opponents=("heuristic",), seed=0, record=None, **fields):
        match = match_of(Game(rules, seed, **fields))
        servers.append(Server(LiveGame(match, list(people), opponents, "heuristic", seed, record), 0))
        TOKENS[servers[-1].server_port] = servers[-1].token
        threading.Thread(target=servers[-1].serve_forever, args=[0.02], daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def sevens(capsys, monkeypatch):
    """Runs the command line in this process."""

    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=re.sub("sevens: compiling .*\n", "", err))

    return run


@pytest.fixture(autouse=True)
def no_learning_curve(request, monkeypatch):
    """Drawing it takes a third of a tiny run, so only the tests of the run folder do."""
    checkpointer = sys.modules.get("sevens_env.training._runs.checkpointer")
    if checkpointer and request.path.stem not in ("test_training", "test_stages"):
        monkeypatch.setattr(checkpointer, "picture", lambda _: b"")
