"""Kinds of option value that several commands take."""

from typing import Any

import click


def split_names(*texts: str | None) -> list[str]:
    """The distinct names in comma-separated lists."""
    return list(dict.fromkeys(name for text in texts for part in (text or "").split(",") if (name := part.strip())))


class ListOf(click.ParamType):
    """Comma-separated values; None if there are none."""

    name = "list"

    def __init__(self, item: click.ParamType):
        self._item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any] | None:
        return [self._item.convert(text, param, ctx) for text in split_names(value)] or None


class WordOr(click.ParamType):
    """A number, or one of a few words, of which "none" gives None."""

    name = "number"

    def __init__(self, number: click.ParamType, *words: str):
        self._number, self._words = number, words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (word := str(value).lower()) in self._words:
            return None if word == "none" else word
        return self._number.convert(value, param, ctx)


COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N", "show_default": True}
NAMES: dict[str, Any] = {"type": ListOf(click.STRING), "metavar": "A,B"}
SIZE: dict[str, Any] = {"type": WordOr(click.IntRange(min=1), "auto", "none"), "default": "auto", "metavar": "N|none"}
TIMES: dict[str, Any] = {"type": ListOf(click.FLOAT), "metavar": "T,U"}
