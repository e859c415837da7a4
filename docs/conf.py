"""Sphinx's settings: make docs. The site's source is the clone, and its front page is the README."""

import re
from typing import Any

from sevens_env._util.version import VERSION

project, release, copyright = "sevens-env", VERSION, "The sevens-env contributors"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
root_doc, include_patterns = "README", ["README.md", "CHANGELOG.md", "checkpoints/**.md", "docs/*.md"]
html_theme, html_title, html_copy_source = "furo", project, False
myst_heading_anchors, default_role, smartquotes = 3, "code", False
autodoc_typehints, autodoc_member_order, napoleon_use_ivar = "none", "bysource", True
autodoc_default_options = {"members": True, "inherited-members": True, "special-members": "__call__"}
autodoc_inherit_docstrings, toc_object_entries_show_parents = False, "hide"


def _add_contents(_: Any, page: str, source: list[str]) -> None:
    """The sidebar follows the README's table of pages."""
    for task, links in re.findall(r"(?m)^\| (.+) \| (\[.+) \|$", source[0]) if page == root_doc else ():
        pages = "\n".join(f"{title} <{path}>" for title, path in re.findall(r"\[(.+?)\]\((.+?)\.md\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: To {task}\n{pages}\n```\n"


def _is_another_librarys(_: Any, __: str, name: str, member: Any, skip: bool, ___: Any) -> bool:
    module = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return skip or not module.startswith("sevens_env")


def setup(app: Any) -> None:
    app.connect("source-read", _add_contents)
    app.connect("autodoc-skip-member", _is_another_librarys)
