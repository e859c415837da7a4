"""python -m benchmarks [PART ...] prints Markdown tables."""

import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import version

PARTS = (
    "startup",
    "stepping",
    "batches",
    "scaling",
    "research",
    "exact",
    "evaluation",
    "verdicts",
    "learning",
    "recurrent",
    "puzzles",
    "screen",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (all)")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")
    libraries = (
        "numpy",
        "numba",
        "pettingzoo",
        "gymnasium",
        "open_spiel",
        "rlcard",
        "pgx",
        "jax",
        "torch",
        "sb3_contrib",
    )
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in libraries))
    for part in parts:
        import_module(f"benchmarks.{part}").run()


if __name__ == "__main__":
    main()
