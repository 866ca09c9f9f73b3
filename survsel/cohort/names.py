"""One gene or patient under different names: respelt, renamed, by barcode, or measured by several probes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_numbers
from survsel.cohort.hgnc import AMONG_OTHERS, APPROVED, human_genes
from survsel.errors import InputError, counted, listed

PROBE_RULE = "Several probes of one gene are averaged, leaving out any that never varies."
COLLISION = (
    "collide once respelt, so they cannot be matched. Spell the names alike on both sides (in R, read with "
    "check.names = FALSE)."
)
_SYNONYMS = "stand for the same gene, so it is not clear which to match. Keep one of them, or use the exact name."
_FEWEST_ENTREZ = 0.9

_JOINS = re.compile(r"\s*(?:///|[|;,]|\(\d+\)$)\s*|_(?=ENSG\d)|(?<=ENSG\d{11})(?:\.\d+)?[_:](?!PAR_Y)")
_STABLE_ID = re.compile(r"\d+|ENSG[\d.]+|[OPQ]\d[A-Z\d]{3}\d")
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


def find_names(wanted: Sequence[str], available: Sequence[str], refuse_ties: bool = True) -> dict[str, str]:
    """For each wanted gene that is available, its name there: the same, respelt, or another name or ID of that gene.

    No two genes get the same name. Where that leaves a choice, it is refused, or without ``refuse_ties`` left out.
    """
    return _one_to_one(_possible_names(wanted, available), refuse_ties)


def find_spellings(wanted: Sequence[str], available: Sequence[str]) -> dict[str, str]:
    """`find_names` for columns that are no genes, which can differ only in spelling."""
    return _one_to_one(_spellings(wanted, available), refuse_ties=True)


def _one_to_one(possible: Mapping[str, list[str]], refuse_ties: bool) -> dict[str, str]:
    claims = defaultdict(list)
    for name, others in possible.items():
        for other in others:
            claims[other].append(name)
    found = {}
    for name, others in possible.items():
        tied = others if len(others) > 1 else claims[others[0]]
        if len(tied) == 1 or others == [name]:
            found[name] = others[0]
        elif refuse_ties:
            is_respelt = len(_by_key(tied)) == 1
            raise InputError(f"{listed(tied)} {COLLISION if is_respelt else _SYNONYMS}")
    return found


def _spellings(wanted: Sequence[str], available: Sequence[str]) -> dict[str, list[str]]:
    present = set(available) if len(wanted) else set()
    theirs = {} if present.issuperset(wanted) else _by_key(available)
    found = {name: [name] if name in present else theirs.get(spelling_key(name)) for name in wanted}
    return {name: others for name, others in found.items() if others}


def _possible_names(wanted: Sequence[str], available: Sequence[str]) -> dict[str, list[str]]:
    """For each wanted gene, the available names that stand for it most surely."""
    found = _spellings(wanted, available)
    if len(found) == len(set(wanted)):
        return found
    taken = {other for others in found.values() for other in others}
    ours, theirs = _by_gene(wanted, found), _by_gene(available, taken)
    for gene in ours:
        for name in ours[gene] if gene in theirs else ():
            found[name] = list(dict.fromkeys([*found.get(name, ()), *theirs[gene]]))
    return {name: found[name] for name in wanted if name in found}


def _by_gene(names: Sequence[str], matched: Collection[str]) -> dict[str, list[str]]:
    """For each gene, those of the names not yet ``matched`` that stand for it most surely."""
    parts = {name: _parts(name) for name in names}
    known = _identified([part for several in parts.values() for part in several])
    ranked: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name in (name for name in parts if name not in matched):
        # In TP53|7157 the ID decides, since a symbol may have passed to another gene.
        ids = [part for part in parts[name] if part in known and _STABLE_ID.fullmatch(part)]
        # AKT1|Akt_pS473 is not AKT1, whereas /// parts nothing but genes.
        if not ids and len(parts[name]) > 1 and "///" not in name and not known.keys() >= set(parts[name]):
            continue
        meanings = dict(known.get(part, (spelling_key(part), APPROVED)) for part in ids or parts[name])
        for gene, rank in meanings.items():
            ranked[AMONG_OTHERS if len(meanings) > 1 else rank, gene].append(name)
    return {gene: ranked[rank, gene] for rank, gene in sorted(ranked, reverse=True)}


def _parts(name: str) -> list[str]:
    """The names within a compound one, such as ``HBA1 /// HBA2``."""
    return [name] if name.isalnum() else [part for part in _JOINS.split(name) if any(map(str.isalnum, part))]


def _identified(names: Sequence[str]) -> dict[str, tuple[str, int]]:
    """The approved symbol and rank of each name that is surely a human gene's, judged with the company it keeps."""
    table, keys = human_genes(), {name: spelling_key(name) for name in names}
    known = {name: table[key] for name, key in keys.items() if key in table}
    numbers = [name for name, key in keys.items() if key[0] == "X" and key[1:].isdigit()]
    # Platforms number their probes too, but far fewer of those numbers happen to be Entrez IDs.
    are_entrez = sum(name in known and name[0] != "x" for name in numbers) >= _FEWEST_ENTREZ * len(numbers)
    # Other species write their symbols in small letters, and some of those are aliases of unrelated human genes.
    small = [name for name in known if not name.replace("orf", "").isupper() and not name.isdigit()]
    for name in ([] if are_entrez else numbers) + (small if len(small) > len(known) / 2 else []):
        known.pop(name, None)
    return known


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
        for gene, column in find_spellings(genes, list(frame.columns)).items()
        if not (gene in gene_symbols and column in frame_symbols)
        or _possible_names([gene_symbols[gene]], [frame_symbols[column]])
    }
    sources = {gene: [column] for gene, column in by_name.items()}
    absent = [gene for gene in genes if gene not in by_name]
    if absent:
        probes = defaultdict(list)
        for column in frame.columns:
            probes[frame_symbols.get(column, column)].append(column)
        possible = _possible_names([gene_symbols.get(gene, gene) for gene in genes], list(probes))
        for gene in absent:
            symbols = possible.get(gene_symbols.get(gene, gene), [])
            sources[gene] = [column for symbol in symbols for column in probes[symbol]]

    notes = []
    if respelt := [f"{gene} to {column}" for gene, column in by_name.items() if gene != column]:
        notes.append(f"Matched {counted(len(respelt), 'gene')} by spelling: {listed(respelt, len(genes))}.")
    if mapped := [f"{gene} to {' + '.join(sources[gene])}" for gene in absent if sources[gene]]:
        notes.append(f"Matched {counted(len(mapped), 'gene')} by symbol: {listed(mapped, len(genes))}.")
    shown = {frame_symbols.get(column, column) for gene in absent for column in sources[gene]}
    if shared := sorted(symbol for symbol in shown if "//" in symbol):
        notes.append(
            f"A probe that measures several genes stood in where a gene has none of its own: {listed(shared)}."
        )

    found = [gene for gene in genes if sources[gene]]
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
