"""A list of gene names, from a file."""

import csv
from pathlib import Path

from data_loaders.errors import DataError
from data_loaders.files.formats import TEXT_FAULTS, refusing
from data_loaders.files.text import decompressed, read_lines, tidy


def read_name_list(path: Path) -> list[str]:
    """One name on each line, or all on one line with commas. R's row numbers are skipped."""
    with refusing(path.name, *TEXT_FAULTS), decompressed(path) as (content, _):
        rows = [row for row in csv.reader(read_lines(content, path.name, None)) if "".join(row).strip()]
    if len(rows) > 1 and len(rows[0]) == 2 and not rows[0][0]:
        rows = [row[1:] for row in rows[1:]]
    if not rows or (len(rows) > 1 and any("\t" in row[0].strip() or "".join(row[1:]).strip() for row in rows)):
        raise DataError(f"{path.name} must hold gene names and nothing else, one on each line.")
    return [name for row in rows for cell in row if (name := tidy(cell))]
