import io
import os
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sevens_env._cli.main import main

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.pop("DISPLAY", None)  # the tests open no window on a developer's screen
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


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
        return SimpleNamespace(code=code, out=out, err=err)

    return run
