"""Writing to standard output, safely for any text and any encoding."""

import json
import sys
from typing import Any

from widemargin.base.files import naming_failures


def printable(text: str) -> str:
    """One line in which control characters, such as a file's colour codes, show as escapes."""
    line = " ".join(text.splitlines())
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def write_bytes(content: bytes) -> None:
    with naming_failures("standard output", "write"):
        remaining = memoryview(content)
        while remaining:  # A pipe that closes midway takes a part, and only then refuses.
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
        sys.stdout.buffer.flush()


def write_line(text: str) -> None:
    write_bytes(f"{text}\n".encode(sys.stdout.encoding, "backslashreplace"))


def write_json(value: Any) -> None:
    write_line(json.dumps(value))
