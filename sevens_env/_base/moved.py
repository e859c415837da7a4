"""Pickles from earlier releases name private modules that have since moved. This finds what they held."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {
    "sevens_env._adapters.collecting": "sevens_env._batch.collecting",
    "sevens_env._adapters.tables": "sevens_env._batch.tables",
    "sevens_env._agents.reader": "sevens_env._search.reader",
    "sevens_env._agents.search": "sevens_env._search.search",
    "sevens_env._core.decoding": "sevens_env._observations.decoding",
    "sevens_env._core.encodings": "sevens_env._observations.encodings",
    "sevens_env._core.game": "sevens_env._game.game",
    "sevens_env._core.match": "sevens_env._game.match",
    "sevens_env._formats.stock": "sevens_env._formats.sb3",
    "sevens_env._formats.stock_actor": "sevens_env._formats.sb3_actor",
    "sevens_env.training._stock": "sevens_env.training._sb3",
}
_RENAMED = {"StockPlayer": "Sb3Player"}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        new = import_module(_MOVED[module.__name__])
        vars(module)["__getattr__"] = lambda name: getattr(new, _RENAMED.get(name) or name)


def forward_moved_modules() -> None:
    sys.meta_path.append(_Forwarder())
