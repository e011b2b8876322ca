"""The one channel through which long work tells its caller how far it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Progress:
    """Listens to long work, from any thread. This base class ignores what it hears."""

    def begin(self, label: str, total: int | None = None) -> None:
        """A stage of `total` units starts (None where that is unknown), ending the one before."""

    def advance(self, units: int = 1) -> None:
        """Some units of the present stage are done."""

    def note(self, text: str) -> None:
        """A line that the user should read."""


SILENT = Progress()
_listener: ContextVar[Progress] = ContextVar("progress", default=SILENT)


def current() -> Progress:
    """The listener of the work in hand."""
    return _listener.get()


@contextmanager
def reporting(listener: Progress) -> Iterator[None]:
    """Send the progress of all work inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
