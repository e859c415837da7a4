"""An environment's arguments are fixed once it is made, so setting one must not seem to work."""

from collections.abc import Callable
from typing import Any, TypeVar

from sevens_env._game.rules import RULE_FIELDS
from sevens_env._util.errors import SevensError

Form = TypeVar("Form", bound=type)
_ARGUMENTS = (
    *(*RULE_FIELDS, "observation", "on_illegal", "illegal_penalty", "render_seat", "flat", "compiled"),
    *("seat", "deterministic", "full_info", "max_cycles", "max_episode_steps", "skip_forced", "threads"),
)


class FixedAttributeError(SevensError, AttributeError):
    """Toolkits look for Python's usual error."""


class Fixed:
    """An attribute that is set once. With no `__get__`, reading it costs nothing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, env: Any, value: Any) -> None:
        if (found := vars(env).setdefault(self.name, value)) is not value and found != value:
            raise self.refusal()

    def refusal(self) -> FixedAttributeError:
        return FixedAttributeError(
            f"cannot set {self.name} on an environment that is already made. Make another with that "
            "argument; only opponents can be changed, by set_opponents"
        )


class _Argument(Fixed):
    def __get__(self, env: Any, _: type) -> Any:
        if env is not None and self.name not in vars(env):
            raise AttributeError(f"{type(env).__name__} has no attribute {self.name!r}")
        return self if env is None else vars(env)[self.name]

    def __set__(self, env: Any, value: Any) -> None:
        raise self.refusal()


def with_fixed(*names: str) -> Callable[[Form], Form]:
    """These attributes, and all arguments for which the class has no property."""

    def decorate(form: Form) -> Form:
        for guard in (
            *map(Fixed, names),
            *(_Argument(name) for name in _ARGUMENTS if name not in vars(form)),
        ):
            setattr(form, guard.name, guard)
        return form

    return decorate


def is_guarded(env: Any, name: str) -> bool:
    """Whether setting it on a wrapper must reach the environment."""
    is_argument = name in (
        *_ARGUMENTS,
        "rules",
        "num_envs",
        "autoreset_mode",
        "render_mode",
        "opponents",
        "opponent_pool",
    )
    return is_argument and hasattr(type(env), name)
