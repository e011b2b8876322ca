"""Progress, notes and warnings on standard error."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from widemargin.base import progress
from widemargin.cli.output import printable

if TYPE_CHECKING:
    import rich.progress


class _Terminal(progress.Progress):
    """Shows each note once, and a bar for the present stage if a person is watching."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._watched = sys.stderr.isatty()  # Asked now, as the bar replaces the stream.
        self._said: set[str] = set()
        self._bar: rich.progress.Progress | None = None

    def begin(self, label: str, total: int | None = None) -> None:
        if not self._watched:
            return
        if self._bar is None:
            self._bar = self._cleanup.enter_context(_new_bar())
        for finished in self._bar.task_ids:
            self._bar.remove_task(finished)
        self._bar.add_task(label, total=total)

    def advance(self, units: int = 1) -> None:
        if self._bar is not None:
            for task in self._bar.task_ids:
                self._bar.advance(task, units)

    def note(self, text: str) -> None:
        if text in self._said:
            return
        self._said.add(text)
        if self._bar is None:
            click.echo(printable(text), err=True)
        else:
            self._bar.console.out(printable(text), highlight=False)

    def warn(self, message: Warning | str, *where: Any, **more: Any) -> None:
        self.note(f"warning: {' '.join(str(message).split())}")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the progress, notes and warnings of the work inside the block."""
    with ExitStack() as cleanup, warnings.catch_warnings():
        terminal = _Terminal(cleanup)
        warnings.showwarning = terminal.warn
        with progress.reporting(terminal):
            yield


def _new_bar() -> "rich.progress.Progress":
    from rich import console, progress  # Slow to import, and short commands draw no bar.

    class TimeLeft(progress.TimeRemainingColumn):
        def render(self, task: progress.Task) -> Any:
            return super().render(task).append(" left") if task.time_remaining else ""

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        TimeLeft(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
