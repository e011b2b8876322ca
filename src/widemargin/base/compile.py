"""The one decorator that turns Python into machine code."""

import gc
import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from widemargin.base import progress

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_NOTICE = "Compiling for this processor. It takes some seconds, and later runs reuse the result."
_FOLDERS_WITH_COMPILED_CODE = ("base", "kernels", "solver")


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the result on disk where that is possible.

    Compiled code runs without the GIL, checks no bounds and cannot allocate: its caller brings
    every array. That spares it reference counts, which threads would fight over.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    # Numba reads this setting when caching is switched on; other packages keep their own.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so each process compiles for itself.
    finally:
        numba.config.CACHE_DIR = usual
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """For a function that only compiled code calls. It is compiled as part of its callers."""
    return cast(Function, register_jitable(pipeline_class=_InnerCompiler, **_OPTIONS)(function))


class _InnerCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _InnerLibrary(target.codegen(), "inner"), *rest)


class _InnerLibrary(JITCodeLibrary):
    """Code that is only ever linked into a caller.

    Numba would optimise and emit each function with all its callees, and again for each level of
    callers, which doubles the wait. If these hooks go, only that gain is lost.
    """

    _for_callers = None

    def _optimize_final_module(self) -> None:
        self._for_callers = self._final_module.clone()
        for module, linkage in (
            (self._for_callers, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration and function.linkage.name != "internal":
                    function.linkage = linkage

    def _get_module_for_linking(self) -> Any:
        return self._for_callers or super()._get_module_for_linking()


@cache
def _cache_folder() -> str:
    """A folder named after all compiled source, as Numba misses a change in a callee's file."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for folder in _FOLDERS_WITH_COMPILED_CODE:
        for path in sorted((package / folder).glob("*.py")):
            if b"numba" in (source := path.read_bytes()) or b"base.compile" in source:
                digest.update(source)
    home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("widemargin")
    return str(Path(home, digest.hexdigest()[:16]))


class _Announcer(event.Listener):
    """Says once why the first call is slow, and keeps the garbage collector from adding to it."""

    announced, depth, paused = False, 0, False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        self.depth += 1
        if not module.startswith("widemargin."):
            return
        if self.depth == 1 and gc.isenabled():
            self.paused = True
            gc.disable()
        if self.announced:
            return
        self.announced = True
        if progress.current() is progress.SILENT:
            print(f"widemargin: {_NOTICE}", file=sys.stderr)
        else:
            progress.current().note(_NOTICE)

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.paused and not self.depth:
            self.paused = False
            gc.enable()


event.register("numba:compile", _Announcer())
