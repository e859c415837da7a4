"""Sevens (Satte Pe Satta, Fan Tan) as a reinforcement-learning environment."""

from importlib.util import find_spec as _find_spec

from lazy_loader import attach_stub as _attach_stub

from sevens_env._envs.factories import register as _register
from sevens_env._util.version import VERSION as _VERSION

__version__ = _VERSION

# `training` needs an extra, and the classes are only Gymnasium's entry points.
_UNLISTED = ("training", "RewardedEnv", "SevensVectorEnv", "SingleSeatEnv")
__getattr__, _, _names = _attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in _UNLISTED]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not _find_spec("sevens_env.checkpoints"):  # imported from a clone, where such folders lie beside this one
    __path__.append(f"{__path__[0]}/..")
_register()
