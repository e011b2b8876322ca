"""The one decorator that turns Python into machine code."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event

from widemargin.base import progress

Function = TypeVar("Function", bound=Callable[..., Any])

ZERO = cast(int, np.int64(0))
"""For counters in compiled code, where a plain 0 would have each callee compiled a second time."""

_NOTICE = "Compiling for this processor. It takes some seconds, and later runs reuse the result."
_FOLDERS_WITH_COMPILED_CODE = ("base", "kernels", "solver")


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the result on disk where that is possible.

    Compiled code runs without the GIL, checks no bounds and cannot allocate: its caller brings
    every array. That spares it reference counts, which threads would fight over.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(
        function
    )
    # Numba reads this setting when caching is switched on; other packages keep their own.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so each process compiles for itself.
    finally:
        numba.config.CACHE_DIR = usual
    return cast(Function, dispatcher)


@cache
def _cache_folder() -> str:
    """A folder named after all compiled source, as Numba misses a change in a callee's file."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for folder in _FOLDERS_WITH_COMPILED_CODE:
        for path in sorted((package / folder).glob("*.py")):
            if b"numba" in (source := path.read_bytes()) or b"@compiled" in source:
                digest.update(source)
    home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("widemargin")
    return str(Path(home, digest.hexdigest()[:16]))


class _Announcer(event.Listener):
    """Says once why the first call is slow."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if self.announced or not module.startswith("widemargin."):
            return
        self.announced = True
        if progress.current() is progress.SILENT:
            print(f"widemargin: {_NOTICE}", file=sys.stderr)
        else:
            progress.current().note(_NOTICE)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
