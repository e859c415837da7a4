"""Writes self-play.md as a notebook and as a script: make generated"""

import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

DOCS = Path(__file__).parent
HEAD = '"""Self-play PPO on the AEC environment. docs/self-play.md explains it, and is its source."""\n\n'


def forms() -> dict[Path, str]:
    parts = re.split(r"(?s)```python\n(.*?)\n```", (DOCS / "self-play.md").read_text(encoding="utf-8"))
    cells = [
        (new_code_cell if index % 2 else new_markdown_cell)(part.strip(), id=f"cell-{index}")
        for index, part in enumerate(parts)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {
        DOCS / "self-play.ipynb": nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})),
        DOCS.parent / "examples/self_play_ppo.py": HEAD + "\n\n\n".join(parts[1::2]),
    }


if __name__ == "__main__":
    for path, text in forms().items():
        path.write_text(text + "\n", encoding="utf-8")
