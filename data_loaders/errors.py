"""The one error that readers raise."""

from survsel.errors import InputError


class DataError(InputError):
    """A file is ambiguous, damaged or absent. The message names the place and the way out."""
