"""Cells of text to numbers: what counts as missing, and which mark is the decimal one."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "?", "--", "'--", "---", "not reported"]
    + [f"[{why}]" for why in ("not available", "not applicable", "not evaluated", "unknown", "discrepancy")]
)
# Digits with any marks between them: a number, or one that is refused for its thousands separators.
NUMERAL = r"^[-+\x{2212}]?[\d.,'\pZ]*\d\.?([eE][-+]?\d+)?$"
_PLAIN_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*")


def is_number(cell: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(cell) is not None


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def is_missing(cells: pa.Array) -> np.ndarray:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)).to_numpy(zero_copy_only=False)


def decimal_mark(cells: pa.Array, width: int, separator: str) -> str:
    """The mark that goes with the separator, unless the first rows lack it or may use it for thousands.

    A cell such as ``1,234`` among whole numbers then stays text, and is refused wherever a number is needed.
    """

    def columns_with(pattern: str) -> np.ndarray:
        return matches(cells, rf"^[-+]?{pattern}$").reshape(-1, width).sum(axis=0)

    usual, other = (",", ".") if separator == ";" else (".", ",")
    for mark, rival, whole in ((usual, other, r"\d{3}"), (other, usual, r"\d+")):
        marked = columns_with(rf"\d*[{mark}]\d+([eE][-+]?\d+)?")
        if marked.any():
            is_plain = (marked > columns_with(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")).any()
            return mark if is_plain or not columns_with(whole)[marked > 0].all() else rival
    return usual


def to_numbers(cells: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The cells as floats, NaN where missing, and the positions of those that are neither."""
    with suppress(pa.ArrowInvalid):
        if mark == ".":
            return cells.cast(pa.float64()).to_numpy(), np.empty(0, int)
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-")
    number = matches(cells, rf"(?i)^[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$")
    values = np.full(len(cells), np.nan)
    values[number] = pc.replace_substring(cells.filter(number), ",", ".").cast(pa.float64()).to_numpy()
    return values, np.flatnonzero(~number & ~is_missing(cells))
