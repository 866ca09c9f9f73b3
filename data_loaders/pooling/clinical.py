"""One name for each clinical column of several cohorts, and one spelling for each level."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from data_loaders.assembly.levels import is_text, typed
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from data_loaders.files.tables import as_text
from survsel.cohort import vocabulary
from survsel.cohort.levels import level_key
from survsel.errors import listed

# Ages in years, months and days differ by more than this.
_SUSPECT_RATIO = 7


def with_common_columns(
    training: Sequence[Dataset], tests: Sequence[Dataset], used: Collection[str], account: Account
) -> list[Dataset]:
    """All the cohorts with a column ``cohort``, and their clinical columns and levels spelt as in training."""
    headings = {_heading(name): name for name in used}
    for data in training:
        headings = {_heading(name): name for name in data.clinical} | headings
    headings.pop("cohort", None)
    frames = [_with_headings(data, headings) for data in (*training, *tests)]
    for name in set(headings.values()).difference(*(data.endpoints for data in training)):
        columns = [frame[name].dropna() for frame in frames[: len(training)] if name in frame]
        if any(map(is_text, columns)):
            levels = _spellings((cell for cells in columns for cell in cells), name)
            for frame in frames:
                if name in frame:
                    frame[name] = typed(frame[name], levels)
    for name in used:
        _check_covariate(name, {data.name: frame for data, frame in zip(training, frames, strict=False)}, account)
    return [replace(data, clinical=frame) for data, frame in zip((*training, *tests), frames, strict=True)]


def _with_headings(data: Dataset, headings: dict[str, str]) -> pd.DataFrame:
    frame = data.clinical.rename(columns={"cohort": "own_cohort"})
    for name in frame.columns.drop(list(data.endpoints), errors="ignore"):
        heading = headings.get(_heading(name), name)
        if heading not in frame:
            frame = frame.rename(columns={name: heading})
    return frame.assign(cohort=data.name)


def _spellings(cells: Iterable[object], column: str) -> list[str]:
    """The commonest spelling of each level. A word is preferred to a bare number."""
    counts = Counter(map(as_text, cells))
    ranked = sorted(counts, key=lambda text: (not text.isdigit(), counts[text], text.isupper(), text))
    return list({level_key(text, column): text for text in ranked}.values())


def _heading(name: str) -> str:
    return vocabulary.plain(name).replace("gender", "sex")


def _check_covariate(name: str, frames: dict[str, pd.DataFrame], account: Account) -> None:
    """Warn of a covariate that some training cohorts lack, and refuse one that they measure in different units."""
    columns = {
        cohort: frame[name].dropna() for cohort, frame in frames.items() if name in frame and frame[name].count()
    }
    if columns and len(columns) < len(frames):
        account.warn(
            f"{name} is missing for every patient of {listed(cohort for cohort in frames if cohort not in columns)}."
        )
    medians = pd.Series({cohort: cells.median() for cohort, cells in columns.items() if not is_text(cells)})
    if len(medians) > 1 and medians.max() > _SUSPECT_RATIO * medians.min() > 0:
        high, low = medians.idxmax(), medians.idxmin()
        if columns[high].quantile(0.1) > columns[low].max():
            raise DataError(
                f"{name} is about {medians[high]:g} in {high} but {medians[low]:g} in {low}, so its units seem to "
                "differ. Convert it to one unit."
            )
