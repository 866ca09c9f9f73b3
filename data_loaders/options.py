"""The reading options. Python, the command line and the cohorts file all take them from this one declaration."""

import inspect
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from survsel.cohort.origin import DAYS_IN, ENDPOINTS, REPLICATES, TRANSFORMS
from survsel.errors import DataError

PathName = str | PathLike[str]
Keep = Mapping[str, object] | Iterable[str] | str | None
Kind = Literal["text", "file", "choice", "names", "conditions", "flag"]


class Option(NamedTuple):
    """``metavar`` stands for the value in ``--help``."""

    name: str
    kind: Kind
    metavar: str | None
    choices: Collection[str]
    help: str


def _option(kind: Kind, metavar: str | None = None, choices: Collection[str] = (), default: object = None) -> Any:
    return field(default=default, metadata={"kind": kind, "metavar": metavar, "choices": choices})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a cohort. Each is a keyword of the readers, an option of the commands and a column of a cohorts file.

    Parameters
    ----------
    expression : path
        The expression matrix, one table that holds the outcome too, or GDC's folder of files.
    clinical : path, optional
        The table with each patient's outcome and clinical columns.
    samples : path, optional
        A table that maps sample IDs to patient IDs, if the two files need one, or GDC's sample sheet.
    symbols : path, optional
        A table of probes or gene IDs and their symbols, such as a GEO platform file.
    time : str, optional
        The column of follow-up times, or A,B if the censored have their own. By default it is recognised.
    event : str, optional
        The column of event status. By default it is recognised.
    event_value : value or list of values, optional
        The status that means an event, where that is not plain. Commas separate several.
    censored_value : value or list of values, optional
        The status that means censored, if there are three or more.
    competing_value : value or list of values, optional
        The status, or the cause of death, that means a competing event. By default other deaths compete where the
        table plainly records them; none treats them as censored.
    endpoint : {"os", "dss", "dfs", "dfi", "pfs", "pfi", "rfs", "efs", "mfs"}, optional
        Picks one of several outcomes, or says what plainly named columns measure.
    time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of the times, where the column's name does not show it.
    keep : dict or list of str, optional
        Use only these patients, such as grade=III,IV. It may be repeated.
    replicates : {"mean", "first", "refuse", "separate"}, optional
        What to do with several samples of a patient. By default replicates are averaged, and unlike samples refused.
    id_column : str, optional
        The column of IDs in the clinical or only table. By default it is the one that matches.
    label : str, optional
        A column of classes for the KNN objective, read in place of time and status.
    not_genes : list of str
        Columns of the expression file that are no genes.
    as_genes : list of str
        Columns that are genes, whatever their names and values suggest.
    genes_in : {"rows", "columns"}, optional
        Where the genes are, in a table whose IDs and names do not show it.
    transform : {"auto", "none", "log2", "logcpm", "ct"}
        What is done to the values; ct is for qPCR. By default training's transform is repeated, or else counts become
        log counts per million and other unlogged values are logged.
    encoding : str, optional
        Such as mac-roman, for text that is not UTF-8, UTF-16 or Windows-1252.
    separator : str, optional
        tab, comma, semicolon, bar, space or a character. By default it is recognised.
    decimal : {".", ","}, optional
        The decimal mark. By default it is recognised.
    drop_negative_times : bool
        Drop the patients whose time is negative, instead of refusing them.

    Examples
    --------
    >>> ReadOptions("cohort.csv", time_unit="months").transform
    'auto'
    """

    expression: PathName = _option("file", "FILE")
    clinical: PathName | None = _option("file", "FILE")
    samples: PathName | None = _option("file", "FILE")
    symbols: PathName | None = _option("file", "FILE")
    time: str | None = _option("text", "COL")
    event: str | None = _option("text", "COL")
    event_value: object = _option("text", "V")
    censored_value: object = _option("text", "V")
    competing_value: object = _option("text", "V")
    endpoint: str | None = _option("choice", choices=ENDPOINTS)
    time_unit: str | None = _option("choice", choices=DAYS_IN)
    keep: Keep = _option("conditions", "COL=V1,V2")
    replicates: str | None = _option("choice", choices=REPLICATES)
    id_column: str | None = _option("text", "COL")
    label: str | None = _option("text", "COL")
    not_genes: Iterable[str] = _option("names", "A,B", default=())
    as_genes: Iterable[str] = _option("names", "A,B", default=())
    genes_in: str | None = _option("choice", choices=("rows", "columns"))
    transform: str = _option("choice", choices=("auto", *TRANSFORMS), default="auto")
    encoding: str | None = _option("text", "NAME")
    separator: str | None = _option("text", "S")
    decimal: str | None = _option("choice", choices=(".", ","))
    drop_negative_times: bool = _option("flag", default=False)

    def __post_init__(self) -> None:
        for option in OPTIONS.values():
            value = getattr(self, option.name)
            if option.choices and value is not None and value not in option.choices:
                raise DataError(f"{option.name} must be one of {', '.join(option.choices)}, not {value!r}.")
        if self.label and (self.time or self.event or self.event_value is not None):
            raise DataError("Give either --label, for classes, or --time and --event, for survival.")
        if self.samples is not None and self.clinical is None and not Path(self.expression).expanduser().is_dir():
            raise DataError("--samples links the expression file to a clinical file, so it needs --clinical.")

    @property
    def times(self) -> list[str]:
        return self.time.split(",") if self.time else []


_HELP = dict(re.findall(r"^(\w+) : .*\n((?: .*\n)+)", inspect.getdoc(ReadOptions) or "", re.MULTILINE))
OPTIONS = {
    one.name: Option(one.name, help=" ".join(_HELP.get(one.name, "").split()), **one.metadata)
    for one in fields(ReadOptions)
}
