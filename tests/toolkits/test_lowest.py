"""Our oldest declared libraries: `make test-toolkits` runs this, and much of the main suite, on them."""

import re
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version


def test_each_library_is_at_its_declared_floor():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for requirement in project["dependencies"] + project["optional-dependencies"]["train"]:
        name, floor = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
        wanted = Version(floor).release
        assert Version(version(name)).release[: len(wanted)] == wanted, name
