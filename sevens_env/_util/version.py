"""The release's version, and those of the libraries that a result depends on."""

VERSION = "0.3.1"


def versions(*libraries: str) -> dict[str, str]:
    import platform
    from importlib.metadata import version

    installed = {name: version(name) for name in ("numpy", "numba", *libraries)}
    return {"sevens-env": VERSION, "python": platform.python_version(), **installed}
