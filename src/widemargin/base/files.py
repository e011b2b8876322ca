"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from widemargin.base.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def naming_failures(path: PathLike, action: str) -> Iterator[None]:
    """Turn the system's refusal to `action` (read, write) `path` into one clear line."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot {action} {path}: {error.strerror or error}") from error


def check_writable(path: PathLike) -> None:
    """Fail now, before long work, if `path` could not be written afterwards."""
    target = Path(path)
    with naming_failures(path, "write"):
        if target.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; give a file name")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        if not _is_stream(target):
            tempfile.TemporaryFile(dir=target.resolve().parent).close()


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block ends without an error."""
    check_writable(path)
    with naming_failures(path, "write"):
        if _is_stream(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".widemargin-{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """Whether this is a device or a pipe, which must be written to and never replaced."""
    return path.exists() and not path.is_file()
