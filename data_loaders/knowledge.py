"""Files of what is known from other patients: z-scores by gene, and gene sets."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from data_loaders.files.formats import TEXT_FAULTS, read_table, refusing
from data_loaders.files.text import decompressed, read_lines, tidy
from data_loaders.published import downloads
from data_loaders.published.catalogue import CARRIERS, CHECKSUMS
from survsel.cohort.dataset import Account
from survsel.errors import DataError

_TCGA_FILES = {file.split("/")[1]: file for file in CHECKSUMS if file.startswith("prior/")}


def read_statistics(path: Path) -> pd.DataFrame:
    return read_table(path, Account()).frame().dropna(how="all").reset_index(drop=True)


def tcga_statistics() -> pd.DataFrame:
    """Signed z-scores by Entrez ID, with a column for each cancer. The files hold coefficients and p-values."""
    columns = {}
    for cancer, file in _TCGA_FILES.items():
        path = downloads.fetch(file, f"{CARRIERS['OncoLnc'].address}{cancer}/")
        table = pd.read_csv(path, sep="\t", names=["coefficient", "p"])
        columns[cancer] = -np.sign(table["coefficient"]) * ndtri(table["p"] / 2)
    return pd.DataFrame(columns).rename(index=str)


def hallmark_file() -> Path:
    return downloads.fetch("annotation/H.gmt", CARRIERS["NanoTube"].address)


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """A GMT file has a line for each set: its name, a description and its genes, with tabs between them."""
    with refusing(path.name, *TEXT_FAULTS), decompressed(path) as (content, _):
        lines = [[tidy(cell).strip('"') for cell in line.split("\t")] for line in read_lines(content, path.name, None)]
    sets: dict[str, list[str]] = {}
    for number, cells in enumerate(lines, 1):
        if not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) < 2 or not cells[0] or cells[0] in sets:
            raise DataError(
                f"Line {number} of {path.name} is no new gene set. Each line of a GMT file holds a name of its own, a "
                "description and then the genes, with tabs between them."
            )
        sets[cells[0]] = list(filter(None, cells[2:]))
    return sets
