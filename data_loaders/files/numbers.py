"""Cells of text to numbers: what counts as missing, and which mark is the decimal one."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "?", "--", "'--", "---", "not reported"]
    + [f"[{why}]" for why in ("not available", "not applicable", "not evaluated", "unknown", "discrepancy")]
)
# Digits with any marks between them: a number, or one that is refused for its thousands separators.
NUMERAL = r"^[-+\x{2212}]?[\d.,'\pZ]*\d\.?([eE][-+]?\d+)?$"
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_PLAIN_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*")


def is_number(cell: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(cell) is not None


def bitmap(mask: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def is_missing(cells: pa.Array) -> np.ndarray:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)).to_numpy(zero_copy_only=False)


def decimal_mark(cells: pa.Array, width: int, separator: str) -> str:
    """The decimal mark of a table's first rows.

    A mark that may only separate thousands, as in ``1,234`` among whole numbers, is never chosen. Such cells stay
    text, and are refused wherever a number is needed.
    """

    def columns_with(pattern: str) -> np.ndarray:
        return matches(cells, rf"^[-+]?{pattern}$").reshape(-1, width).sum(axis=0)

    def evidence(mark: str) -> int:
        """How many cells use the mark for decimals; negative if it seems to separate thousands."""
        marked = columns_with(rf"\d*[{mark}]\d+([eE][-+]?\d+)?")
        if not marked.any() or marked.sum() > columns_with(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}").sum():
            return marked.sum()
        # Always three digits after the mark: fixed decimals, unless the same columns hold whole numbers too.
        whole = columns_with(r"\d+" if mark == other else r"\d{3}")[marked > 0]
        return -1 if (whole > 0).mean() >= 0.5 else marked.sum()

    usual, other = (",", ".") if separator == ";" else (".", ",")
    scores = {usual: evidence(usual), other: evidence(other)}
    return max(scores, key=scores.__getitem__)


def to_numbers(cells: pa.Array, wanted: np.ndarray, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The wanted cells as floats, NaN where missing, and the positions of those that are neither."""
    _, offsets, data = cells.buffers()
    if mark == ",":
        data = pa.py_buffer(data.to_pybytes().translate(_SWAP_MARKS))

    def cast(mask: np.ndarray) -> np.ndarray:
        numbers = pa.StringArray.from_buffers(len(cells), offsets, data, bitmap(mask)).cast(pa.float64())
        return np.frombuffer(numbers.buffers()[1], float, len(cells))

    # Arrow converts a block at once, but fails on any cell that is no number. Nearly all of those end in a non-digit.
    plain = wanted & _ends_in_digit(cells)
    try:
        values, odd = cast(plain), np.flatnonzero(wanted ^ plain)
    except pa.ArrowInvalid:
        values, odd = np.empty(len(cells)), np.flatnonzero(wanted)
    if not len(odd):
        return values, odd
    missing = is_missing(pc.utf8_trim_whitespace(cells.take(odd)))
    values[odd] = np.nan
    odd = odd[~missing]
    rest = pa.StringArray.from_buffers(len(cells), offsets, data).take(odd)
    rest = pc.replace_substring(pc.ascii_lower(pc.utf8_trim_whitespace(rest)), "\N{MINUS SIGN}", "-")
    number = matches(rest, _NUMBER) if len(odd) else np.zeros(0, bool)
    values[odd[number]] = rest.filter(number).cast(pa.float64()).to_numpy()
    return values, odd[~number]


def _ends_in_digit(cells: pa.Array) -> np.ndarray:
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1)
    last = np.frombuffer(data or b" ", np.uint8).take(ends[1:] - 1, mode="clip")
    return (last - ord("0") < 10) & (ends[1:] > ends[:-1])
