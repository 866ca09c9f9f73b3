"""One name for each clinical column of several cohorts, and one spelling for each level."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from data_loaders.assembly import levels
from data_loaders.dataset import Account, Dataset
from data_loaders.errors import DataError
from survsel.cohort import vocabulary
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
    frames = []
    for data in (*training, *tests):
        own = data.clinical.rename(columns=lambda name: "own_cohort" if name.lower() == "cohort" else name)
        names = {name: headings.get(_heading(name), name) for name in own if name not in data.endpoints}
        frames.append(own.rename(columns={old: new for old, new in names.items() if new not in own}))
        frames[-1] = frames[-1].loc[:, ~frames[-1].columns.duplicated()].copy()
    for name in set(headings.values()).difference(*(data.endpoints for data in training)):
        ours = [frame[name].dropna() for frame in frames[: len(training)] if name in frame]
        if any(map(levels.is_text, ours)):
            spellings = levels.spellings((cell for cells in ours for cell in cells), name)
            for frame in frames:
                if name in frame:
                    frame[name] = levels.respelt(frame[name], spellings)
    for name in used:
        _check_covariate(name, {data.name: frame for data, frame in zip(training, frames, strict=False)}, account)
    pairs = zip((*training, *tests), frames, strict=True)
    return [replace(data, clinical=frame.assign(cohort=data.name)) for data, frame in pairs]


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
    medians = pd.Series({cohort: cells.median() for cohort, cells in columns.items() if not levels.is_text(cells)})
    if len(medians) > 1 and medians.max() > _SUSPECT_RATIO * medians.min() > 0:
        high, low = medians.idxmax(), medians.idxmin()
        if columns[high].quantile(0.1) > columns[low].max():
            raise DataError(
                f"{name} is about {medians[high]:g} in {high} but {medians[low]:g} in {low}, so its units seem to "
                "differ. Convert it to one unit."
            )
