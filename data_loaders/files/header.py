"""Finds a table's header among its first rows."""

from statistics import mode

from data_loaders.dataset import Account
from data_loaders.errors import DataError
from data_loaders.files.numbers import MISSING, is_number
from data_loaders.files.text import Row, tidy
from survsel.cohort import vocabulary
from survsel.errors import counted, listed


def find_header(rows: list[Row], name: str, account: Account) -> tuple[Row, list[Row]]:
    """The header, as wide as the data, and the rows below it. Comments and titles above it are passed over."""
    rows = [row for row in rows if any(map(str.strip, row))]
    if not rows:
        raise DataError(f"{name} is empty. Export it again.")
    start = next((place for place, row in enumerate(rows) if not row[0].startswith("#")), len(rows) - 1)
    # The last comment is the header if it is as wide as the row of data right below it.
    comment = rows[start - 1] if start and rows[start - 1][0] != "#" else []
    if len(comment) == len(rows[start]) and _has_data(rows[start]) and not _has_data(comment):
        start -= 1
        rows[start][0] = rows[start][0].lstrip("#")
    filled = {place: sum(map(bool, row)) for place, row in enumerate(rows[start : start + 60], start)}
    most = max(filled.values())
    start, *later = (place for place, cells in filled.items() if cells >= most - 1 or 2 * cells > most)
    for place in later[:8]:
        # A fuller row of names right above the data shows that the earlier ones were titles.
        fuller = filled[start] == 1 or len(set(rows[place]) - {""}) > filled[start]
        if fuller and not _has_data(rows[place]) and any(map(_has_data, rows[place + 1 : place + 2])):
            start = place
        if filled[place] >= most:
            break
    if start:
        account.say(f"{name}: skipped {counted(start, 'line')} above the header.")
    header, body = list(map(tidy, rows[start])), rows[start + 1 :]
    if not body:
        raise DataError(f"{name} has a header ({listed(header)}) but no rows. Export it again.")
    if sum(is_number(cell) and not cell.isdigit() for cell in header[:50]) > len(header[:50]) / 2:
        raise DataError(f"{name} has no header: its first row holds values ({listed(header)}). Add a row of names.")
    if mode(map(len, body)) == len(header) + 1:
        separator_ends_rows = header[-1] and not any(row[-1].strip() for row in body)
        if separator_ends_rows:
            return [*header, ""], body
        # R's write.table leaves the row names without a heading, but then no ID heading stands over the values.
        if not vocabulary.is_label(header[0]) or is_number(body[0][0]) or not _has_data(body[0][1:2]):
            return ["", *header], body
    return header, body


def _has_data(row: Row) -> bool:
    return any(is_number(cell) or (cell and cell.lower() in MISSING) for cell in row[:200])
