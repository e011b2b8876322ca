"""Running tasks on threads, so that Ctrl-C and a time limit can stop them.

Compiled code cannot see a signal. It therefore runs on worker threads and watches a flag, while
the calling thread waits, takes the interrupt and raises the flag.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from typing import TypeVar

import joblib
import numpy as np

from widemargin.base.arrays import Array, release_reused

Task = Callable[[], object]
Result = TypeVar("Result")

_POLL_SECONDS = 0.05  # Short enough that Ctrl-C feels immediate.
_flag: ContextVar[Array | None] = ContextVar("stop flag", default=None)
_crew: ContextVar[_Crew | None] = ContextVar("crew", default=None)


class Stopped(BaseException):
    """Unwinds a task whose run has been stopped."""


@cache
def cores() -> int:
    return int(joblib.cpu_count())


@cache
def _permits(process: int) -> threading.Semaphore:
    """One for each core, shared by all callers. A forked child gets its own."""
    return threading.Semaphore(cores())


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: None and -1 mean all cores, -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, cores())
    # Process pools such as joblib's tell each worker its share of the cores in this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    ours = min(int(share), cores()) if share.isdigit() else cores()
    return max(1, ours + 1 + (n_jobs or -1))


def stop_flag() -> Array:
    """An array whose one entry becomes non-zero when the present task should give up."""
    flag = _flag.get()
    return np.zeros(1, np.int64) if flag is None else flag


def on_worker() -> bool:
    return _flag.get() is not None


def check_stop() -> None:
    """Leave the present task if its run has been stopped."""
    if stop_flag()[0]:
        raise Stopped


class Countdown:
    """Tasks that later tasks can wait for."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._left, self._lock, self._done = len(tasks), threading.Lock(), threading.Event()
        self._tasks = tasks
        if not tasks:
            self._done.set()

    def hand_out(self) -> list[Task]:
        """The tasks, each of which reports back. They are not kept, as they may hold buffers."""
        tasks, self._tasks = self._tasks, []
        return [partial(self._run, task) for task in tasks]

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def wait(self) -> None:
        """Block until all have ended. They must have started before the task that waits."""
        while not self._done.wait(_POLL_SECONDS):
            check_stop()

    def _run(self, task: Task) -> None:
        task()
        check_stop()  # Its work may be unfinished.
        with self._lock:
            self._left -= 1
            if not self._left:
                self._done.set()


class _Crew:
    """Threads that wait for work until they are dismissed."""

    def __init__(self) -> None:
        self._inboxes: list[SimpleQueue[tuple[Task, threading.Lock] | None]] = []

    def start(self, work: Task, count: int) -> list[threading.Lock]:
        """Have `count` threads each call `work`. Each releases a lock when it has."""
        while len(self._inboxes) < count:
            self._inboxes.append(SimpleQueue())
            threading.Thread(target=self._serve, args=(self._inboxes[-1],), daemon=True).start()
        locks = [threading.Lock() for _ in range(count)]
        for inbox, lock in zip(self._inboxes, locks, strict=False):
            lock.acquire()
            inbox.put((partial(copy_context().run, work), lock))
        return locks

    def dismiss(self) -> None:
        for inbox in self._inboxes:
            inbox.put(None)

    @staticmethod
    def _serve(inbox: SimpleQueue[tuple[Task, threading.Lock] | None]) -> None:
        for work, lock in iter(inbox.get, None):
            work()
            del work
            lock.release()


@contextmanager
def crew() -> Iterator[_Crew]:
    """Within this, every `run` has the same threads, and so the buffers that they keep."""
    if (present := _crew.get()) is not None:
        yield present
        return
    token = _crew.set(hired := _Crew())
    try:
        yield hired
    finally:
        _crew.reset(token)
        hired.dismiss()
        release_reused()


def run(
    tasks: Iterable[Task],
    threads: int,
    give_up: Callable[[], bool] | None = None,
    brief: bool = False,
) -> None:
    """Start the tasks in order on up to `threads` threads, and raise the first error of any.

    The rest is abandoned once `give_up()` holds. Tasks that a task runs stay on its own thread.
    `brief` tasks end before an interrupt would be missed, so the calling thread takes its share:
    waking a thread can take longer than they do.
    """
    if on_worker() or (brief and threads == 1):
        for task in tasks:
            check_stop()
            task()
        return

    flag, queue, turn = np.zeros(1, np.int64), iter(tasks), threading.Lock()
    errors: list[BaseException] = []

    def work() -> None:
        _flag.set(flag)
        try:
            while not flag[0]:
                with _permits(os.getpid()):
                    with turn:
                        task = next(queue, None)
                    if task is None:
                        return
                    task()
                    del task  # It may hold a large buffer that the next one wants.
        except Stopped:
            pass
        except BaseException as error:
            errors.append(error)
            flag[0] = 1

    with crew() as hands:
        try:
            locks = hands.start(work, threads - brief)
            if brief:
                copy_context().run(work)
            for ended in locks:
                while not ended.acquire(timeout=_POLL_SECONDS):
                    if give_up is not None and give_up():
                        flag[0] = 1
        finally:
            flag[0] = 1
    if errors:
        raise errors[0]


def gather(tasks: Sequence[Callable[[], Result]], threads: int) -> list[Result]:
    """Run the tasks, and return their results in order."""
    results: dict[int, Result] = {}

    def keep(position: int) -> None:
        results[position] = tasks[position]()

    run((partial(keep, position) for position in range(len(tasks))), threads)
    return [results[position] for position in range(len(tasks))]
