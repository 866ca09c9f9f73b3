"""Matching names across files: exactly, as R respells them, or by barcode."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from data_loaders.errors import DataError
from survsel.cohort import vocabulary
from survsel.cohort.names import COLLISION, spelling_key
from survsel.errors import listed

_BARCODE = re.compile(
    r"(?P<patient>TCGA[-._]\w\w[-._][A-Z\d]{4}|TARGET[-._]\d\d[-._][A-Z\d]{6})([-._](?P<type>\d\d)[A-Z]?([-._].*)?)?",
    re.IGNORECASE,
)


def barcode(name: str) -> str | None:
    """The name as a TCGA or TARGET barcode in its usual spelling, if it is one."""
    return re.sub(r"[._]", "-", name.upper()) if _BARCODE.fullmatch(name) else None


def is_accession(name: str) -> bool:
    """Whether an ID names one sample in all the world: a barcode, or GEO's GSM number."""
    return bool(barcode(name) or re.fullmatch(r"GSM\d+", name))


def patient_barcode(code: str) -> str:
    return "-".join(code.split("-")[:3])


def sample_type(name: str) -> int:
    """A barcode's sample type: 1 to 9 tumour, 10 to 19 normal, 20 to 29 control. Any other name counts as 1."""
    found = _BARCODE.fullmatch(name)
    return int(found["type"] or 1) if found else 1


def is_tumour(name: str) -> bool:
    return not 10 <= sample_type(name) <= 29


def only_counts_rows(heading: str, cells: Sequence[object]) -> bool:
    """Whether a column is the row numbers that R and pandas write."""
    if not vocabulary.ROW_NAMES.fullmatch(vocabulary.plain(heading)):
        return False
    return any(all(cell == str(row) for row, cell in enumerate(cells, first)) for first in (0, 1))


def id_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that could name a table's samples or patients, the likeliest first."""
    ranks = {}
    for name in frame.select_dtypes(exclude="number"):
        cells, word = frame[name].dropna(), vocabulary.plain(name)
        if cells.empty or not all(isinstance(cell, str) for cell in cells) or only_counts_rows(name, list(cells)):
            continue
        if vocabulary.SAMPLE_ID.fullmatch(word) or vocabulary.PATIENT_ID.fullmatch(word):
            ranks[name] = 0 if vocabulary.SAMPLE_ID.fullmatch(word) else 1
        elif cells.nunique() >= len(cells) / 2 and not vocabulary.is_endpoint(name):
            ranks[name] = 2
    return sorted(ranks, key=ranks.__getitem__)


def id_column_like(heading: re.Pattern[str], frame: pd.DataFrame) -> str | None:
    return next((name for name in id_columns(frame) if heading.fullmatch(vocabulary.plain(name))), None)


class Match(NamedTuple):
    """A key for each sample and each clinical row, such that equal keys belong together."""

    column: str
    how: str
    sample_keys: list[str]
    row_keys: list[str]

    @property
    def shared(self) -> set[str]:
        return set(self.sample_keys).intersection(self.row_keys) - {""}

    @property
    def size(self) -> int:
        return sum(map(self.shared.__contains__, self.sample_keys))


RESPELT = ", allowing for letter case and R's respelling"


def matches_with(samples: list[str], clinical: pd.DataFrame, columns: Iterable[str]) -> Iterator[Match]:
    """Every way to match the samples to one of these columns, the strictest first."""
    rows = {column: [cell if isinstance(cell, str) else "" for cell in clinical[column]] for column in columns}
    for column, ids in rows.items():
        yield Match(column, "", samples, ids)
    respelt = _respelt(samples)
    for column, ids in rows.items():
        yield Match(column, RESPELT, respelt, _respelt(ids))
    codes = list(map(barcode, samples))
    for column, ids in rows.items() if any(codes) else ():
        if any(others := list(map(barcode, ids))):
            length = min(len(code) - len(patient_barcode(code)) for code in codes + others if code)
            how = f", by the {'sample' if length else 'patient'} part of their barcodes"
            yield Match(column, how, _shortened(codes, samples, length), _shortened(others, ids, length))


def _shortened(codes: list[str | None], names: list[str], length: int) -> list[str]:
    """The barcodes cut to ``length`` characters after the patient's part; other names as they are."""
    pairs = zip(codes, names, strict=True)
    return [code[: len(patient_barcode(code)) + length] if code else name for code, name in pairs]


def _respelt(names: list[str]) -> list[str]:
    return [name and spelling_key(name) for name in names]


def refuse_collisions(names: Iterable[str], keys: Iterable[str], shared: set[str], where: str) -> None:
    """Refuse two names that respelling has made one."""
    seen: dict[str, str] = {}
    for name, key in zip(names, keys, strict=True):
        if key in shared and seen.setdefault(key, name) != name:
            raise DataError(f"{where}: {listed([seen[key], name])} {COLLISION}")
