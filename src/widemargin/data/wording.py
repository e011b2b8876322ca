"""Users' text and counts, as messages show them."""

import json
from collections.abc import Iterable

# Enough to recognise a cell or a list, and still fit a message on a line or two.
_SHOWN_CHARACTERS = 40
_SHOWN_ITEMS = 8


def quoted(value: object) -> str:
    """A value in quotes, on one line, cut short if it is long."""
    text = str(value)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "..."
    return json.dumps(text, ensure_ascii=False)


def listing(values: Iterable[object]) -> str:
    """The first few values in quotes, and how many more there are."""
    items = list(values)
    shown = ", ".join(map(quoted, items[:_SHOWN_ITEMS]))
    rest = len(items) - _SHOWN_ITEMS
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
