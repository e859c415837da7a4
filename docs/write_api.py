"""Prints the API reference from the docstrings: make api"""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from typing import Any

import sevens_env
from sevens_env import training
from sevens_env._envs.single import SingleSeatEnv
from sevens_env._envs.vector import SevensVectorEnv

HEAD = """# API reference

Every public function and class, with its arguments. `make api` writes this page from the docstrings.
OpenSpiel's names are under [Toolkits](toolkits.md#openspiel).

| constant | meaning |
|---|---|
| `PASS` | the action 52 |
| `OBSERVATION_PARTS` | `observation_parts("compact")` |
| `OBSERVATION_VERSION` | the version of `compact`'s layout |
"""
SEAT_FORMS = {"gymnasium.make": SingleSeatEnv, "gymnasium.make_vec": SevensVectorEnv}


def as_markdown(value: Any) -> str:
    text = re.sub(r"\n {8}", " ", inspect.getdoc(value) or "")
    text = re.sub(r"(?m)^ {4}([\w*]+): ", r"- `\1`: ", text)
    text = re.sub(r"(?m)^(Args|Attributes|Returns|Raises):$", r"**\1**\n", text)
    return re.sub(r"(?m)^ {4}", "", text)


def signature(value: Any) -> str:
    if isinstance(value, property) or (inspect.isclass(value) and issubclass(value, Exception)):
        return ""
    parameters = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
    if dataclasses.is_dataclass(value) and value is not sevens_env.Rules:
        return f"({', '.join(each.name for each in parameters)})"
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def members(kind: type) -> Iterator[tuple[str, Any]]:
    """Those that we define and explain; the rest mean what their toolkit says."""
    ours = [vars(base) for base in reversed(kind.__mro__) if base.__module__.startswith("sevens_env")]
    for name, inner in {name: inner for each in ours for name, inner in each.items()}.items():
        is_public = name == "__call__" or not name.startswith("_")
        if is_public and (inspect.isroutine(inner) or isinstance(inner, property)) and inner.__doc__:
            yield name, getattr(kind, name)


def reference() -> str:
    named = {name: getattr(sevens_env, name) for name in sevens_env.__all__ if name != "raw_env"}
    named |= SEAT_FORMS | {f"training.{name}": getattr(training, name) for name in training.__all__}
    parts = [HEAD.rstrip()]
    for name, value in named.items():
        if callable(value):
            call = name + signature(value)
            parts += [f"## {name}", f"`{call}`", as_markdown(value)]
            for member, inner in members(value) if inspect.isclass(value) else ():
                parts += [f"### `.{member}{signature(inner)}`", as_markdown(inner)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
