"""The table, or a review, as one page that needs no other file."""

import base64
import hashlib
from importlib import resources
from typing import Any

import jinja2


def table_page() -> str:
    return _page("Sevens", "table", None)


def review_page(story: dict[str, Any]) -> str:
    return _page(f"Sevens: {story['heading']}", "review", story)


def _page(title: str, kind: str, story: dict[str, Any] | None) -> str:
    def read(name: str) -> str:
        return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")

    script = read("board.js") + read(f"{kind}.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return jinja2.Template(read("page.html"), autoescape=True).render(
        title=title, story=story, style=read("style.css"), script=script, digest=digest
    )
