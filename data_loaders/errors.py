"""The one error that readers raise, and the wording that their messages share."""

from collections.abc import Iterable


class DataError(ValueError):
    """A file is ambiguous, damaged or absent. The message names the place and the way out."""


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, cut to a readable length, and how many more there are."""
    texts = list(map(str, names))
    shown = ", ".join(text if len(text) <= 60 else f"{text[:57]}..." for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown or "none"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
