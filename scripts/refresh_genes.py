"""Rebuild survsel's table of human gene names from HGNC's complete set.

Download ``hgnc_complete_set.txt`` from genenames.org, then run::

    python scripts/refresh_genes.py hgnc_complete_set.txt 2026-06-20
"""

import gzip
import sys

import pandas as pd

from survsel.cohort.hgnc import TABLE
from survsel.cohort.names import spelling_key

# In order of precedence, which the table's columns keep.
RANKS = (["symbol", "ensembl_gene_id", "entrez_id", "uniprot_ids"], ["prev_symbol"], ["alias_symbol"])
# Aliases that far more often mean something else: a numbered column, an abbreviation or a clinical fact.
MISLEADING = r"[GVX]\d+|..?|SEX|RACE"


def names_in(hgnc: pd.DataFrame, column: str) -> pd.DataFrame:
    keys = hgnc.set_index("symbol", drop=False)[column].dropna().str.split("|").explode().map(spelling_key)
    if column in ("prev_symbol", "alias_symbol"):
        keys = keys[~keys.str.fullmatch(MISLEADING if column == "alias_symbol" else r"X\d+")]
    return keys.rename("key").reset_index().drop_duplicates()


def table_of(hgnc: pd.DataFrame) -> pd.DataFrame:
    """For each gene and rank, the names that no other gene has at that rank or a better one."""
    taken: set[str] = set()
    table = pd.DataFrame(index=hgnc["symbol"].sort_values())
    for rank, columns in enumerate(RANKS):
        kept = []
        for column in columns:
            names = names_in(hgnc, column)
            kept.append(names[~names["key"].isin(taken) & ~names["key"].duplicated(keep=False)])
            taken.update(names["key"])
        table[rank] = pd.concat(kept).groupby("symbol")["key"].agg(" ".join)
    return table


if __name__ == "__main__":
    path, release = sys.argv[1:]
    complete = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, na_values=[""])
    credit = f"# Derived from HGNC (genenames.org; CC0; Seal et al. 2023, NAR 51:D1003), release {release}\n"
    rows = table_of(complete[complete["status"] == "Approved"]).to_csv(sep="\t", header=False, lineterminator="\n")
    TABLE.write_bytes(gzip.compress((credit + rows).encode(), mtime=0))
