"""The error for input that the user can mend, and checks shared by every entry point."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the way out.

    Examples
    --------
    >>> from survsel import Signature
    >>> Signature.from_coefficients({})
    Traceback (most recent call last):
    survsel.errors.InputError: A formula needs at least one gene, each once, with finite numbers and a positive scale.
    """


class DataError(InputError):
    """A file is ambiguous, damaged or absent. The message names the place and the way out.

    Examples
    --------
    >>> from data_loaders import load
    >>> load("unknown")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    survsel.errors.DataError: There is no data set named 'unknown'. Choose from: dlbcl, ...
    """


@contextmanager
def about(subject: str, kind: type[InputError] = InputError) -> Iterator[None]:
    """Put the name of a file, cohort or rival before any refusal from the block, and raise it as this ``kind``."""
    try:
        yield
    except InputError as error:
        raise kind(f"{subject}: {error}" if subject else str(error)) from error


def require_count(name: str, value: object, minimum: int) -> int:
    """Return ``value`` as an int, or refuse it unless it is a whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse ``value`` unless it is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names for a message, each cut to a readable length, with a count of the rest."""
    texts = [str(name) for name in names]
    shown = ", ".join(text if len(text) <= 60 else f"{text[:57]}..." for text in texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most:,} more"
    return shown or "none"


def counted(number: int, noun: str) -> str:
    """Such as ``1 gene`` or ``7,399 genes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def with_subject(name: str, sentence: str) -> str:
    """The sentence with a cohort's name before it, unless it begins with that already."""
    return sentence if sentence.startswith((f"{name} ", f"{name}:")) else f"{name}: {sentence}"
