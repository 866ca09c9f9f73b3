"""The tables of a prior, less those that saw the patients, and the record by which later cohorts are checked."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort.chance import evenly
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.dataset import Dataset
from survsel.cohort.intake import as_cohort
from survsel.errors import InputError, about, listed, require_choice
from survsel.methods.knowledge import as_tables, by_gene_of, labels_of, require_genes, tcga_tables
from survsel.methods.overlap import GENES_COMPARED, agreement, cancers_that_saw, has_barcodes

MOST_RECORDED = 10_000  # z-scores of one file, which keeps a signature small
_TCGA = re.compile(r"tcga(?::(.*))?", re.IGNORECASE)


class Prior(NamedTuple):
    """``z`` has a row for each of the cohort's genes that a table knows, and a column for each table."""

    z: pd.DataFrame
    record: dict[str, Any]
    notes: list[str]


def checked_prior(given: Any, cohort: Cohort, X: Any) -> Prior | None:
    """The ``prior`` of a selector, checked against the patients of ``cohort`` and any test cohorts that X brings."""
    sources = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    if not sources:
        return None
    patients = {"": cohort} | (cohort.each_study() if len(cohort.studies) > 1 else {})
    if isinstance(X, Dataset):
        tests = {name: as_cohort(X.cohorts[name], None, Roles()) for name in X.tests}
        patients |= {name: test for name, test in tests.items() if test.survival is not None}
    tables, cancers, notes = [], [], list[str]()
    record: dict[str, Any] = {"tcga": [], "tcga_left_out": [], "samples": []}
    for place, source in enumerate(sources, 1):
        name = Path(source).name if isinstance(source, str | PathLike) else "your table"
        if named := isinstance(source, str | PathLike) and _TCGA.fullmatch(str(source)):
            cancers.append((named[1] or "").upper())
            continue
        name += f" ({place})" if len(sources) > 1 else ""
        tables.append(_unseen(as_tables(source, name), name, patients, notes))
        record["samples"].append(_sample(tables[-1], cohort))
    if cancers:
        tables.append(_from_tcga(list(dict.fromkeys(filter(None, cancers))), patients, record, notes))
    return Prior(pd.concat(tables, axis=1), record, notes)


def _matched(z: pd.DataFrame, name: str, patients: Mapping[str, Cohort]) -> dict[str, pd.DataFrame]:
    """The rows of ``z`` for each of the cohorts. Those that were pooled for training share their genes."""
    training, ours = patients[""], by_gene_of(patients[""], z).dropna(how="all")
    require_genes(ours, f"The prior {name} has no gene", training)
    return {key: ours if one.genes is training.genes else by_gene_of(one, z) for key, one in patients.items()}


def _unseen(z: pd.DataFrame, name: str, patients: Mapping[str, Cohort], notes: list[str]) -> pd.DataFrame:
    matched = _matched(z, name, patients)
    seen = pd.DataFrame({key: agreement(one, matched[key])["saw"] for key, one in patients.items()})
    is_seen, who = seen.any(axis=1), [key for key in patients if key and seen[key].any()]
    sign = f"some or all of {f'the patients of {listed(who)}' if who else 'these patients'}"
    if is_seen.all():
        raise InputError(f"By its values, the prior {name} was computed from {sign}, so no figure would be honest.")
    if is_seen.any():
        notes.append(f"The prior leaves out {listed(z.columns[is_seen])}, which by its values has seen {sign}.")
    return matched[""].loc[:, ~is_seen]


def _from_tcga(
    named: list[str], patients: Mapping[str, Cohort], record: dict[str, Any], notes: list[str]
) -> pd.DataFrame:
    """A table for each named cancer, and one for all the others, in which each has the same say."""
    z, seen = tcga_tables(), set[str]()
    for cancer in named:
        require_choice("The cancer after tcga:", cancer, list(z))
    matched = _matched(z, "from TCGA", patients)
    for key, one in patients.items():
        with about(key):
            seen |= cancers_that_saw(one, matched[key], named) | {*(named if has_barcodes(one) else ())}
    if seen:
        notes.append(f"The prior leaves out TCGA's {listed(sorted(seen), 21)}, which may have seen these patients.")
    kept = matched[""].drop(columns=list(seen))
    record["tcga"], record["tcga_left_out"] = list(kept), sorted(seen)
    others = kept.drop(columns=named, errors="ignore")
    together = (others / z.std()[others.columns]).sum(axis=1, min_count=1)
    return kept.filter(named).add_prefix("TCGA's ").assign(**{f"{others.shape[1]} TCGA cancers together": together})


def _sample(z: pd.DataFrame, cohort: Cohort) -> dict[str, Any]:
    """Enough of a table to recognise its patients in a later cohort, as text."""
    z = z.groupby(labels_of(cohort)).mean()
    z = z.iloc[evenly(np.arange(len(z)), min(GENES_COMPARED, MOST_RECORDED // z.shape[1]))]
    return {"genes": "\t".join(z.index), "z": {name: " ".join(map("{:.2f}".format, z[name])) for name in z}}


def require_unseen(tuning: Mapping[str, Any], cohort: Cohort) -> None:
    """Refuse to judge a signature on patients whom its prior saw."""
    record, seen = tuning.get("prior_record", {}), []
    for sample in record.get("samples", ()):
        values = {name: np.array(text.split(), float) for name, text in sample["z"].items()}
        found = agreement(cohort, by_gene_of(cohort, pd.DataFrame(values, sample["genes"].split("\t"))))
        seen += list(found.index[found["saw"]])
    if record.get("tcga"):
        cancers = cancers_that_saw(cohort, by_gene_of(cohort, tcga_tables()), record["tcga_left_out"])
        seen += [f"TCGA's {cancer}" for cancer in record["tcga"] if cancer in cancers]
    if seen:
        raise InputError(
            f"The signature borrowed from {listed(seen)}, which seems to have seen these patients, so they are no test "
            "of it. Select again without that table, or with this cohort marked test, which leaves it out. Without "
            "their outcomes, the patients can still be scored."
        )
