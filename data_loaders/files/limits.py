"""How large a table may be."""

from data_loaders.errors import DataError

MOST_ON_A_SIDE = 2_000_000
MOST_CELLS = 2_000_000_000
# Eight bytes a value, and room for names, masks and the blocks being converted.
_BYTES_A_CELL = 12


def check_size(name: str, rows: int, columns: int, memory: int) -> None:
    size = f"{name} has about {rows:,} rows and {columns:,} columns"
    if max(rows, columns) > MOST_ON_A_SIDE or rows * columns > MOST_CELLS:
        raise DataError(
            f"{size}. The limits are {MOST_ON_A_SIDE:,} of either and {MOST_CELLS:,} cells. "
            "Keep fewer genes or samples."
        )
    if (needed := rows * columns * _BYTES_A_CELL) > memory:
        raise DataError(
            f"{size}, which takes {needed / 1e9:.1f} GB of memory to read, and {memory / 1e9:.1f} GB is free. "
            "Keep fewer genes or samples, or use a larger machine."
        )
