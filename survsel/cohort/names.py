"""One gene or patient under different names: respelt, by barcode, or measured by probes that share a symbol."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers
from survsel.errors import InputError, counted, listed

PROBE_RULE = "Several probes of one gene are averaged, leaving out any that never varies."
COLLISION = (
    "collide once respelt, so they cannot be matched. Spell the names alike on both sides (in R, read with "
    "check.names = FALSE)."
)

_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*\d+)\.\d+$")
_VALID_START = re.compile(r"[^\W\d_]|\.(?!\d)")
_INVALID = re.compile(r"[^\w.]")
_BARCODE = re.compile(
    r"(?P<patient>TCGA[-._]\w\w[-._][A-Z\d]{4}|TARGET[-._]\d\d[-._][A-Z\d]{6})([-._](?P<type>\d\d)[A-Z]?([-._].*)?)?",
    re.IGNORECASE,
)


def r_name(name: str) -> str:
    """The name after R's ``make.names``."""
    return _INVALID.sub(".", name if _VALID_START.match(name) else f"X{name}")


def spelling_key(name: str) -> str:
    """What is left of a name without R's respelling, letter case and an Ensembl version."""
    if name.isalnum() and name[0].isalpha():  # Most names need no more.
        return name.upper()
    key = r_name(name).upper()
    return _ENSEMBL_VERSION.sub(r"\1", key) if key.startswith("ENS") else key


def find_names(wanted: Sequence[str], available: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is available, its spelling there. An exact match comes first; a tie is refused."""
    present = set(available)
    absent = [name for name in wanted if name not in present]
    found = {name: name for name in wanted if name in present}
    if not absent:
        return found
    ours, theirs = _by_key(wanted), _by_key(available)
    for name in absent:
        key = spelling_key(name)
        if key not in theirs:
            continue
        for spellings in (ours[key], theirs[key]):
            if len(spellings) > 1:
                raise InputError(f"{listed(spellings)} {COLLISION}")
        found[name] = theirs[key][0]
    return {name: found[name] for name in wanted if name in found}


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        spellings[spelling_key(name)].append(name)
    return spellings


def average_probes(values: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """The (patients, genes) means of (patients, probes) values; ``genes`` numbers each probe's gene from 0.

    A probe that never varies measured nothing (an all-zero twin on the Y chromosome), so it counts only if the gene has
    no other. Among one or two patients only zeros show that.
    """
    order = np.argsort(genes, kind="stable")
    values, genes = values[:, order], genes[order]
    starts = np.flatnonzero(np.diff(genes, prepend=-1))
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    varies = highest > lowest
    if len(values) < 3:
        varies |= np.abs(highest) > 0
    counts = ~np.isnan(values) & (varies | ~np.logical_or.reduceat(varies, starts)[genes])
    totals = np.add.reduceat(np.where(counts, values, 0), starts, axis=1)
    probes = np.add.reduceat(counts, starts, axis=1, dtype=np.int32)
    return totals / np.where(probes > 0, probes, np.nan)


def match_genes(
    frame: pd.DataFrame, genes: Sequence[str], gene_symbols: Mapping[str, str], frame_symbols: Mapping[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """The values of those ``genes`` that the frame has, under these names, and notes on how they were matched.

    A gene is found by its own name, or else by symbol: ``gene_symbols`` are those of ``genes``, and ``frame_symbols``
    those of the frame's columns. Platforms number their probes alike, so a name does not count if the symbols differ.
    """
    by_name = {
        gene: column
        for gene, column in find_names(genes, list(frame.columns)).items()
        if len({spelling_key(symbol) for symbol in (gene_symbols.get(gene), frame_symbols.get(column)) if symbol}) < 2
    }
    sources = {gene: [column] for gene, column in by_name.items()}
    absent = {gene: gene_symbols.get(gene, gene) for gene in genes if gene not in by_name}
    if absent and (gene_symbols or frame_symbols):
        probes = defaultdict(list)
        for column in frame.columns:
            probes[frame_symbols.get(column, column)].append(column)
        by_symbol = find_names(list(absent.values()), list(probes))
        sources |= {gene: probes[by_symbol[symbol]] for gene, symbol in absent.items() if symbol in by_symbol}

    notes = []
    if respelt := [f"{gene} to {column}" for gene, column in by_name.items() if gene != column]:
        notes.append(f"Matched {counted(len(respelt), 'gene')} by spelling: {listed(respelt)}.")
    if mapped := [f"{gene} to {' + '.join(sources[gene])}" for gene in absent if gene in sources]:
        notes.append(f"Matched {counted(len(mapped), 'gene')} by symbol: {listed(mapped, 20)}.")

    found = [gene for gene in genes if gene in sources]
    values = as_numbers(frame[[column for gene in found for column in sources[gene]]])
    if values.shape[1] > len(found):
        values = average_probes(values, np.repeat(np.arange(len(found)), [len(sources[gene]) for gene in found]))
        notes.append(PROBE_RULE)
    return pd.DataFrame(values, frame.index, found), notes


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


def patient_key(name: object) -> str:
    """What the IDs of one patient share, however they are spelt and whichever sample a barcode names."""
    return patient_barcode(code) if (code := barcode(str(name))) else spelling_key(str(name) or "_")
