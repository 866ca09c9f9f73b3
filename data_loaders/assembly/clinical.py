"""The clinical table, and its join to the samples: by ID, exactly or respelt or by barcode, and never by position."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from data_loaders.files.formats import read_table
from data_loaders.files.geo import pairs_in, table_of_pairs
from data_loaders.files.tables import as_text
from data_loaders.files.text import Dialect
from data_loaders.options import PathName, ReadOptions
from survsel.cohort import vocabulary
from survsel.cohort.dataset import Account
from survsel.cohort.names import COLLISION, barcode, is_tumour, patient_barcode, spelling_key
from survsel.cohort.vocabulary import PATIENT_ID, SAMPLE_ID
from survsel.errors import DataError, counted, listed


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


class Hints(NamedTuple):
    """``named`` are columns of the expression file that are no genes; ``known`` are genes."""

    named: list[str]
    known: set[str]
    options: ReadOptions


@dataclass
class Clinical:
    """``ids`` are the columns of ``frame`` that could hold its IDs."""

    path: Path
    frame: pd.DataFrame
    ids: list[str]

    @property
    def name(self) -> str:
        return self.path.name

    def describe_ids(self) -> str:
        shown = (f"the column {name!r} has {listed(self.frame[name].dropna().unique(), 3)}" for name in self.ids[:2])
        return "; ".join(shown) or "no column holds IDs"


def read_clinical(path: Path, id_column: str | None, dialect: Dialect, account: Account) -> Clinical:
    """Of a file that holds expression too, such as a GEO series matrix, only the samples' annotations are kept."""
    table = read_table(path, account, dialect)
    frame = (table.annotations or table).frame().dropna(how="all").reset_index(drop=True)
    frame = _with_pairs_unpacked(frame, path.name)
    if id_column is None:
        ids = id_columns(frame)
    else:
        ids = [column_named(id_column, frame, path.name)]
        frame[ids[0]] = frame[ids[0]].map(as_text)
    return Clinical(path, _primary_diagnoses(frame, ids, account), ids)


def _with_pairs_unpacked(frame: pd.DataFrame, file: str) -> pd.DataFrame:
    """GEO's samples as R saves them (pData) have cells such as ``os_time: 12``. Each key becomes a column."""
    texts = {name: cells.dropna().map(as_text) for name, cells in frame.select_dtypes(exclude="number").items()}
    texts = {name: cells for name, cells in texts.items() if len(cells)}
    # GEO's own "status" is the day of release.
    frame = frame.drop(columns=[name for name, cells in texts.items() if cells.str.startswith("Public on ").all()])
    packed = [
        name for name, cells in texts.items() if name.lower().startswith("characteristics_") or _has_one_key(cells)
    ]
    if not packed:
        return frame
    pairs = [[pair for cell in row for pair in pairs_in(as_text(cell))] for row in frame[packed].to_numpy()]
    unpacked = table_of_pairs(file, pairs).frame()
    present = set(map(vocabulary.plain, frame.columns.drop(packed)))
    new = [key for key in unpacked if vocabulary.plain(key) not in present]
    return frame.drop(columns=packed).join(unpacked[new])


def _has_one_key(cells: pd.Series) -> bool:
    keys = cells.str.extract(r"^([^\W\d][^:]*): ")[0]
    return bool(keys.notna().all()) and keys.nunique() == 1 and len(cells) > 1


def _primary_diagnoses(frame: pd.DataFrame, ids: list[str], account: Account) -> pd.DataFrame:
    """GDC has a row for each of a patient's cancers, and marks the one under study."""
    flag = next((name for name in frame if vocabulary.plain(name) == "diagnosis_is_primary_disease"), None)
    if flag is None or not ids:
        return frame
    marks = frame[flag].map(as_text).str.lower()
    primary = marks.isin(["true", "1"])
    unmarked = (marks == "") & ~frame[ids[0]].isin(frame[ids[0]][primary])
    if others := (~primary & ~unmarked).sum():
        account.say(f"Passed over {counted(others, 'row')} of diagnoses other than the primary disease.")
    return frame[primary | unmarked].reset_index(drop=True)


def column_named(name: str, columns: Iterable[str], file: str) -> str:
    """The column so named, in any letter case."""
    columns = list(columns)
    found = [name] if name in columns else [column for column in columns if column.casefold() == name.casefold()]
    if len(found) != 1:
        raise DataError(f"{file} has no column {name!r}. Its clinical columns: {listed(columns, 60)}.")
    return found[0]


def join(
    samples: pd.Series, file: str, clinical: Clinical, links: PathName | None, used: Collection[str], account: Account
) -> tuple[pd.DataFrame, pd.Series]:
    """The clinical row of each matched sample and the ID that it has there, both indexed like ``samples``.

    ``links`` is a table of samples and their patients. Repeated clinical rows must agree in the columns ``used``.
    """
    match = _best_match(samples, clinical)
    # A cBioPortal study keeps its table of samples beside that of patients.
    beside = clinical.path.with_name(clinical.name.replace("data_clinical_patient", "data_clinical_sample"))
    if links is None and beside != clinical.path and beside.is_file() and (not match or match.size < len(samples)):
        links = beside
    if links is not None:
        linked = _by_sample(clinical, read_clinical(Path(links), None, Dialect(), account))
        if (through := _best_match(samples, linked)) and (not match or through.size >= match.size):
            account.say(f"{Path(links).name} links the samples to their patients.")
            clinical, match = linked, through
    if match is None:
        raise DataError(
            f"No sample of {file} is in {clinical.name}. The samples are {listed(samples, 3)}, while in "
            f"{clinical.name} {clinical.describe_ids()}. Patients are never joined by position. Use the same IDs in "
            "both, name the column with --id, or give a table of SAMPLE_ID and PATIENT_ID (cBioPortal's "
            "data_clinical_sample.txt) with --samples."
        )
    if match.how == RESPELT:
        refuse_collisions(samples, match.sample_keys, match.shared, file)
        refuse_collisions(clinical.frame[match.column], match.row_keys, match.shared, clinical.name)
    account.say(
        f"Matched {counted(match.size, 'sample')} to the column {match.column!r} of {clinical.name}{match.how}."
    )
    keys = pd.Series(match.sample_keys, samples.index)
    matched = keys.isin(match.shared)
    account.exclude("sample", "with no clinical row", samples[~matched])
    rows = _row_for_each_key(clinical, match, used, account).loc[keys[matched]].set_axis(keys.index[matched])
    return rows, rows.pop(match.column)


def _best_match(samples: pd.Series, clinical: Clinical) -> Match | None:
    """The way of matching that finds the most samples; of equals, the strictest."""
    found = [match for match in matches_with(list(samples), clinical.frame, clinical.ids) if match.shared]
    best = max(found, key=lambda match: match.size, default=None)
    for other in found:
        if best and other.size == best.size and _contradict(best, other):
            raise DataError(
                f"{clinical.name}: the columns {best.column!r} and {other.column!r} both match the samples, but pair "
                "them differently. Name the right one with --id."
            )
    return best


def _contradict(one: Match, other: Match) -> bool:
    def rows(match: Match) -> list[int | None]:
        last = {key: row for row, key in enumerate(match.row_keys)}
        return list(map(last.get, match.sample_keys))

    unique = all(len(set(match.row_keys)) == len(match.row_keys) for match in (one, other))
    return unique and one.how == other.how and rows(one) != rows(other)


def _by_sample(clinical: Clinical, links: Clinical) -> Clinical:
    """The clinical table with one row for each sample that ``links`` assigns to a patient."""
    sample, theirs = id_column_like(SAMPLE_ID, links.frame), id_column_like(PATIENT_ID, links.frame)
    ours = id_column_like(PATIENT_ID, clinical.frame) or next(iter(clinical.ids), None)
    if not sample or not theirs or ours is None:
        raise DataError(
            f"{links.name} needs the columns SAMPLE_ID and PATIENT_ID, and {clinical.name} the same patient IDs. "
            f"{links.name} has {listed(links.frame, 20)}."
        )
    patients = clinical.frame.rename(columns={ours: "PATIENT_ID"}).drop(columns="SAMPLE_ID", errors="ignore")
    pairs = links.frame.dropna(subset=[theirs]).rename(columns={theirs: "PATIENT_ID", sample: "SAMPLE_ID"})
    pairs = pairs.drop(columns=patients.columns.drop("PATIENT_ID"), errors="ignore")
    return Clinical(clinical.path, pairs.merge(patients, on="PATIENT_ID"), ["SAMPLE_ID"])


def _row_for_each_key(clinical: Clinical, match: Match, used: Collection[str], account: Account) -> pd.DataFrame:
    frame, keys = clinical.frame, pd.Series(match.row_keys)
    matched = keys.isin(match.shared)
    # A patient's tumour row is preferred to the row of their normal sample.
    tumour = frame[id_columns(frame)].map(is_tumour, na_action="ignore").all(axis=1)
    wanted = matched & (tumour | ~keys.isin(keys[tumour]))
    unmatched = frame[match.column][~matched & tumour].dropna().unique()
    account.say_each("Passed over {} with no expression", "clinical ID", unmatched)
    rows = frame[wanted].sort_values(match.column)
    merged = rows.groupby(keys).first()
    if repeats := len(rows) - len(merged):
        folded = rows.drop(columns=match.column).map(lambda cell: cell.casefold() if isinstance(cell, str) else cell)
        differ = folded.groupby(keys).nunique() > 1
        differing = differ.columns[differ.any()]
        if conflicts := [column for column in differing if column.casefold() in map(str.casefold, used)]:
            raise DataError(
                f"{clinical.name}: the rows of {listed(merged[match.column][differ[conflicts[0]]])} conflict in "
                f"{conflicts[0]!r}. Keep one row for each patient."
            )
        account.say(f"Merged {counted(repeats, 'repeated clinical row')}.")
        account.say_each("Left out {} in which they differ", "column", differing)
        return merged.drop(columns=differing)
    return merged
