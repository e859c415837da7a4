"""Spares numba work that only delays the first run.

numba optimises and builds every function by itself, and then again inside each of its callers. Our inner
functions are only ever called from kernels, so it is enough to do that once, in the kernel.
"""

import gc
import logging
from contextlib import suppress
from typing import Any

from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OnlyLinked(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        defined = [each for each in self._final_module.functions if not each.is_declaration]
        for function in defined:
            function.linkage = "linkonce_odr"  # as numba marks what callers link in
        self._shared_module = self._final_module.clone()
        for function in defined:
            function.linkage = "available_externally"  # LLVM emits no machine code for these


class _OptimisedOnce(JITCodeLibrary):  # type: ignore[misc]
    """numba's first pass serves reference counts, which we lack. Level 3 is slower, for no faster code."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(opt=2)  # noqa: SLF001
        passes.run(self._final_module, builder)


class InnerPipeline(Compiler):  # type: ignore[misc]
    library = _OnlyLinked

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class KernelPipeline(InnerPipeline):
    library = _OptimisedOnce


class ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry or a full disk costs a compilation, and no more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:
            logging.getLogger("sevens_env").debug("compiled code is not cached: %s", error)
            with suppress(OSError):
                self.flush()  # or its index may name an older entry's file


class _Watcher(event.Listener):  # type: ignore[misc]
    """Says why the user must wait. It also rests the garbage collector, which slows compiling."""

    def __init__(self) -> None:
        self.kernels, self._has_spoken, self._was_collecting = set[Any](), False, False
        self.fills_the_cache = False  # this process has missed it, and can write to it

    def on_start(self, compiling: Any) -> None:
        if (kernel := compiling.data["dispatcher"]) in self.kernels:
            self.fills_the_cache = bool(kernel.stats.cache_path)
            if not self._has_spoken:
                often = (
                    "It happens once" if self.fills_the_cache else "Set NUMBA_CACHE_DIR to do it only once"
                )
                logging.getLogger("sevens_env").info(
                    "compiling for this computer, for some seconds. %s.", often
                )
            self._has_spoken, self._was_collecting = True, gc.isenabled()
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] in self.kernels and self._was_collecting:
            gc.enable()


WATCHER = _Watcher()
event.register("numba:compile", WATCHER)
