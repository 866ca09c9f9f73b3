"""Tables of z-scores and gene sets in any form that a user gives, matched to a cohort's genes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort import vocabulary
from survsel.cohort.cohort import Cohort
from survsel.cohort.hgnc import human_genes
from survsel.cohort.names import find_names, spelling_key
from survsel.errors import InputError, listed

GeneSets = Mapping[str, Sequence[str]] | str | PathLike[str] | None
FEWEST_IN_A_SET = 5  # with fewer measured genes, a test is one of those genes and not of their pathway
_ADVICE = "If the data name probes, give their gene symbols with --symbols."


def labels_of(cohort: Cohort) -> pd.Series:
    """By gene, its symbol where one is known, and otherwise its own name."""
    genes = cohort.genes[np.union1d(cohort.candidates, cohort.forced)]
    return pd.Series([cohort.origin.symbols.get(gene) or gene for gene in genes], genes)


def names_in(cohort: Cohort, names: Iterable[str]) -> pd.Series:
    """For those of the cohort's genes that are among the names, which. Probes of one gene get the same name."""
    labels = labels_of(cohort)
    return labels.map(find_names(list(labels.unique()), list(names), refuse_ties=False)).dropna()


def by_gene_of(cohort: Cohort, z: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``z`` for the cohort's genes, under the cohort's names."""
    names = names_in(cohort, z.index)
    return z.loc[names].set_axis(names.index)


def require_genes(found: Sequence[Any], subject: str, cohort: Cohort) -> None:
    if not len(found):
        raise InputError(f"{subject} in common with these data, which have {listed(cohort.genes, 3)}. {_ADVICE}")


@cache
def tcga_tables() -> pd.DataFrame:
    """z by symbol, since a platform's numbered probes would pass for the Entrez IDs of the files."""
    from data_loaders.knowledge import tcga_statistics

    z, genes = tcga_statistics(), human_genes()
    return z.groupby(np.array([genes.get(spelling_key(entrez), [None])[0] for entrez in z.index]), sort=False).mean()


def as_tables(source: Any, name: str) -> pd.DataFrame:
    """z by gene, with a column for each study. A gene that has several rows gets their mean."""
    from data_loaders.files.tables import as_text
    from data_loaders.knowledge import read_statistics

    if isinstance(source, str | PathLike):
        frame = read_statistics(Path(source))
    elif isinstance(source, pd.Series | pd.DataFrame):
        frame = source.to_frame("z") if isinstance(source, pd.Series) else source
    else:
        raise InputError(f'A prior is a Series or DataFrame of z-scores by gene, a file or "tcga", not {source!r:.60}.')
    frame = frame.rename(columns=str)

    def headed(*patterns: re.Pattern[str] | str) -> list[str]:
        return [key for key in frame if any(re.fullmatch(pattern, vocabulary.plain(key)) for pattern in patterns)]

    keys = headed(vocabulary.GENE_ID, vocabulary.GENE_SYMBOL, vocabulary.ENTREZ_ID)
    row_names, declared = headed(vocabulary.ROW_NAMES, "id|name"), headed("z_?(score|value)?s?")
    # A row can be found under each of its names, such as a probe's and its gene's.
    labels = [frame[key] for key in keys or row_names]
    if not isinstance(frame.index, pd.RangeIndex) and not (labels and frame.index.dtype.kind == "i"):
        labels.append(frame.index)
    studies = declared or [key for key in frame if key not in keys + row_names]
    if not studies or not labels:
        raise InputError(f"{name} needs a column gene, and a column z or one for each study. It has {listed(frame)}.")
    z = frame[studies].apply(pd.to_numeric, errors="coerce").astype(float)
    for study, values in z.items():
        if len(words := frame[study][~np.isfinite(values)].dropna()):
            raise InputError(f"In {name}, the column {study} holds {listed(words, 3)}, but z-scores are numbers.")
        if not declared and not values.min() < 0 < values.max():
            raise InputError(f"In {name}, the column {study} holds no signed z-scores. Name the one that does z.")
    z = pd.concat([z.set_axis([as_text(label) for label in own]) for own in labels])
    z = z.groupby(level=0, sort=False).mean().drop("", errors="ignore")
    return z.set_axis([name] if len(studies) == 1 else [f"{name}: {study}" for study in studies], axis=1)


def as_gene_sets(source: GeneSets, cohort: Cohort) -> dict[str, list[str]]:
    """The members of each set among the cohort's genes, under the cohort's names."""
    if source is None:
        return {}
    if not isinstance(source, Mapping):
        from data_loaders.knowledge import hallmark_file, read_gene_sets

        source = read_gene_sets(hallmark_file() if str(source).lower() == "hallmark" else Path(source))
    ours: dict[str, list[str]] = {}
    for gene, name in names_in(cohort, dict.fromkeys(str(gene) for own in source.values() for gene in own)).items():
        ours.setdefault(name, []).append(gene)
    sets = {
        str(name): [gene for member in dict.fromkeys(map(str, own)) for gene in ours.get(member, ())]
        for name, own in source.items()
    }
    large = [own for own in sets.values() if len(own) >= FEWEST_IN_A_SET]
    require_genes(large, f"No gene set has {FEWEST_IN_A_SET} genes", cohort)
    return sets
