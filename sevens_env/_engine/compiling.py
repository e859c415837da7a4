"""Compiles the shared rule functions and our kernels, with a disk cache where one can be had."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import numba
from llvmlite import binding as llvm
from numba.core.codegen import get_host_cpu_features
from numba.extending import overload, register_jitable

from sevens_env._engine.pipeline import WATCHER, ForgivingCache, InnerPipeline, KernelPipeline
from sevens_env._game.shared import SHARED_FUNCTIONS, Function
from sevens_env._util.errors import SevensError

# Nothing compiled allocates, so numba's reference counting, which threads would fight over, is off.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLED = {**_OPTIONS, "pipeline_class": InnerPipeline}
_INLINED = {**_CALLED, "forceinline": True}
_COMPILED_FOLDERS = (
    *("_game", "_game/observations", "_engine"),
    *("_agents", "_agents/networks", "_agents/search", "_evaluation/exact"),
)


def _source_digest() -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(b"checked" if numba.config.BOUNDSCHECK else b"")  # which its cache also misses
    # Unlike processors that share a cache's index can race for one entry's file, and run each other's code.
    processor = (
        numba.config.CPU_NAME or llvm.get_host_cpu_name(),
        numba.config.CPU_FEATURES,
        get_host_cpu_features(),
    )
    digest.update(repr(processor).encode())
    for layer in _COMPILED_FOLDERS:
        for source in sorted((package / layer).glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_SOURCE_DIGEST = _source_digest()


def _refuse_to_run(*_: Any) -> NoReturn:
    raise SevensError(
        "NUMBA_DISABLE_JIT is set, but the batch engine and the baselines run only compiled: unset it. "
        "Game, the PettingZoo environments and a network's single moves work without numba"
    )


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point that runs without the GIL."""
    if numba.config.DISABLE_JIT:
        return _refuse_to_run
    while SHARED_FUNCTIONS:  # those that its module has imported
        inlined(SHARED_FUNCTIONS.pop())
    # numba names a cache entry after its function, and notices no change in the files that it calls.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compiled = numba.njit(nogil=True, pipeline_class=KernelPipeline, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled._cache = ForgivingCache(function)  # noqa: SLF001 (as `enable_caching` does with its own)
    WATCHER.kernels.add(compiled)
    return compiled


def kernel_for(*examples: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A kernel for arguments of just these types. It checks none, which saves half a microsecond a call."""

    def compile_now(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Any = kernel(function)
        return compiled if numba.config.DISABLE_JIT else compiled.compile(tuple(map(numba.typeof, examples)))

    return compile_now


def inlined(function: Function) -> Function:
    """Let kernels call a function."""
    register_jitable(**_INLINED)(function)
    return function


def called(function: Function) -> Function:
    """The same for a function with many callers, which would be slow to compile into each."""
    register_jitable(**_CALLED)(function)
    return function


def compiled_form_of(original: Callable[..., Any]) -> Callable[[Function], Function]:
    """Kernels that call `original` get the decorated function in its place."""

    def register(twin: Function) -> Function:
        overload(original, jit_options=_INLINED, strict=False)(lambda *_: twin)
        return twin

    return register
