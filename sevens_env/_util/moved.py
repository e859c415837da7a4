"""Users' Stable-Baselines3 files name a private module that has since moved. This finds what it held."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {"sevens_env.training._stock": "sevens_env.training._sb3"}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        new = import_module(_MOVED[module.__name__])
        vars(module)["__getattr__"] = lambda name: getattr(new, name)


def forward_moved_modules() -> None:
    sys.meta_path.append(_Forwarder())
