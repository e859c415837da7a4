"""The release's version, and those of the libraries that a result depends on."""

VERSION = "0.5.2"


def versions(*libraries: str) -> dict[str, str]:
    import platform
    from importlib.metadata import version

    installed = {name: version(name) for name in ("numpy", "numba", *libraries)}
    return {"sevens-env": VERSION, "python": platform.python_version(), **installed}


def commit() -> str:
    """Of the clone that the package runs in, or of the git URL that pip installed. Otherwise empty."""
    import json
    import subprocess
    from contextlib import suppress
    from importlib.metadata import distribution
    from pathlib import Path

    clone = Path(__file__).parents[2]
    with suppress(OSError, LookupError, subprocess.SubprocessError):
        if not ((clone / ".git").exists() and (clone / "training").exists()):
            return json.loads(distribution("sevens-env").read_text("direct_url.json") or "{}")["vcs_info"][
                "commit_id"
            ]
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, cwd=clone, capture_output=True, text=True, check=True).stdout.strip()
    return ""
