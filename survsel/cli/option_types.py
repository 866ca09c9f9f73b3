"""Kinds of option value that several commands take, and what repeating an option means."""

from typing import Any

import click

from survsel.errors import InputError, listed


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


def with_repeats_merged(command: click.Command, args: list[str]) -> list[str]:
    """The arguments, with the values of a repeated list joined. Of any other option click would keep only the last."""
    options = [param for param in command.params if isinstance(param, click.Option)]
    twins = [click.Option([*option.opts, str(option.name)], multiple=True) for option in options if not option.is_flag]
    reader = click.Command(command.name, params=[*twins], add_help_option=False)
    given = reader.make_context(None, list(args), resilient_parsing=True, ignore_unknown_options=True).params
    merged = []
    for option in options:
        flag = option.opts[0]
        if flag in args and set(option.secondary_opts).intersection(args):
            raise InputError(f"{flag} and {option.secondary_opts[0]} contradict each other. Give one of them.")
        values = list(dict.fromkeys(given.get(str(option.name)) or ()))
        if len(values) < 2 or option.multiple:
            continue
        if not isinstance(option.type, ListOf):
            raise InputError(f"{flag} is given {len(values)} times ({listed(values)}). Give it once.")
        merged.append(f"{flag}={','.join(values)}")
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *merged, *args[end:]]


COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N", "show_default": True}
NAMES: dict[str, Any] = {"type": ListOf(click.STRING), "metavar": "A,B"}
SIZE: dict[str, Any] = {"type": WordOr(click.IntRange(min=1), "auto", "none"), "default": "auto", "metavar": "N|none"}
TIMES: dict[str, Any] = {"type": ListOf(click.FLOAT), "metavar": "T,U"}
