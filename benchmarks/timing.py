"""The one rule for timing, processes that can be cut off, and rivals' kept results."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

import joblib
from numba.core.event import install_recorder
from platformdirs import user_cache_path

Result = TypeVar("Result")

RUNS = 5
# Runs of a millisecond are noisy, so they repeat beyond RUNS until this many seconds are spent.
LEAST_SECONDS = 0.2
# Long runs are steady, so nothing is repeated once this many seconds are spent.
ENOUGH_SECONDS = 2.0

# Each child is forked with the rivals loaded, which saves it seconds of imports.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["benchmarks.rivals", "sklearnex.svm", "libsvm.svmutil"])


def timed(work: Callable[[], Result], limit: float = 0) -> tuple[float, Result]:
    """The median seconds of `work`, and its result. A run that compiles is not counted.

    A run longer than a non-zero `limit` ends the process, even inside compiled code, so give one
    only under `isolated`.
    """
    times: list[float] = []
    while sum(times) < (LEAST_SECONDS if len(times) >= RUNS else ENOUGH_SECONDS):
        with install_recorder("numba:compile") as compiled:
            signal.setitimer(signal.ITIMER_REAL, limit)
            start = perf_counter()
            result = work()
            seconds = perf_counter() - start
            signal.setitimer(signal.ITIMER_REAL, 0)
        if not compiled.buffer:
            times.append(seconds)
    return median(times), result


def isolated(steps: Callable[..., Iterator[Result]], *arguments: object) -> list[Result]:
    """Run a generator in a new process, and return what it yielded before any cut-off."""
    receiver, sender = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_send_steps, args=(sender, steps, arguments))
    process.start()
    sender.close()
    results = []
    with suppress(EOFError):
        while True:
            results.append(receiver.recv())
    process.join()
    if process.exitcode not in (0, -signal.SIGALRM):
        raise ChildProcessError(f"{steps.__name__} ended with status {process.exitcode}")
    return results


def _send_steps(sender: Connection, steps: Callable[..., Iterator], arguments: tuple) -> None:
    for result in steps(*arguments):
        sender.send(result)


def kept(reuse: bool, measure: Callable[..., Result], *arguments: Any) -> Result:
    """Call `measure` and keep its result; with `reuse`, return the last for these arguments."""
    folder = user_cache_path("widemargin", ensure_exists=True) / "benchmarks"
    path = folder / f"{measure.__name__}-{joblib.hash(arguments)}.joblib"
    if reuse and path.exists():
        return joblib.load(path)
    result = measure(*arguments)
    folder.mkdir(exist_ok=True)
    joblib.dump(result, path)
    return result
