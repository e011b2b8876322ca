"""Keeping the notes of a run, so that a caller without a terminal can read them too."""

from collections.abc import Iterator
from contextlib import contextmanager

from widemargin.base import progress


class _NoteKeeper(progress.Progress):
    def __init__(self, listener: progress.Progress) -> None:
        self._listener = listener
        self.notes: list[str] = []

    def begin(self, label: str, total: int | None = None) -> None:
        self._listener.begin(label, total)

    def advance(self, units: int = 1) -> None:
        self._listener.advance(units)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self._listener.note(text)


@contextmanager
def keeping_notes() -> Iterator[list[str]]:
    """Collect each different note of the block, and pass it on once."""
    keeper = _NoteKeeper(progress.current())
    with progress.reporting(keeper):
        yield keeper.notes
