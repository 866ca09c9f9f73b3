"""The one error that readers raise."""

from survsel.errors import InputError


class DataError(InputError):
    """A file is ambiguous, damaged or absent. The message names the place and the way out.

    Examples
    --------
    >>> from data_loaders import load
    >>> load("unknown")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    data_loaders.errors.DataError: There is no data set named 'unknown'. Choose from: dlbcl, ...
    """
