"""What is known about how a cohort was recorded and read, which its numbers do not show."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypedDict

from survsel.errors import InputError, require_choice

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
REPLICATES = ("mean", "first", "refuse", "separate")
TRANSFORMS = {
    "none": "no transform",
    "log2": "log2(x + 1)",
    "logcpm": "log2(counts per million + 1)",
    "ct": "minus Ct",
}


class Endpoint(NamedTuple):
    """How a report names an endpoint, and the event that ends it."""

    name: str
    event: str


ENDPOINTS = {
    "os": Endpoint("overall survival", "death"),
    "dss": Endpoint("disease-specific survival", "death from the disease"),
    "dfs": Endpoint("disease-free survival", "recurrence or death"),
    "dfi": Endpoint("disease-free interval", "recurrence"),
    "pfs": Endpoint("progression-free survival", "progression or death"),
    "pfi": Endpoint("progression-free interval", "progression"),
    "rfs": Endpoint("relapse-free survival", "relapse"),
    "efs": Endpoint("event-free survival", "the first event"),
    "mfs": Endpoint("metastasis-free survival", "metastasis"),
}


class Preparation(TypedDict, total=False):
    """What was done to the values on reading. ``genes`` is the number that counts per million were taken over."""

    transform: Literal["none", "log2", "logcpm", "ct"]
    genes: int
    added: int  # to counts per million before the log, if not 1
    if_unlogged: bool  # in a replay alone: the values may come logged already
    self_normalising: bool  # in a replay alone: a sample's level does not matter, so a few genes are enough


def described(preparation: Preparation) -> str:
    """The transform as a formula."""
    formula = TRANSFORMS.get(preparation.get("transform", ""), "values as given")
    return formula.replace("+ 1", f"+ {preparation.get('added', 1)}")


@dataclass(frozen=True)
class Origin:
    """What a reader learnt about a cohort. Whatever it could not learn is None or empty.

    Attributes
    ----------
    name : str
    endpoint : str or None
        A key of `ENDPOINTS`.
    outcome_columns : tuple of str
        The time column or columns, then the status column.
    time_unit : str or None
        A key of `DAYS_IN`.
    preparation : Preparation
        Empty if it is not known what was done to the values.
    symbols : dict
        Gene symbols by the name of the column.
    as_genes : tuple of str
        Columns that the user declared to be genes, whatever the checks find.
    replicates : str or None
        What the user said to do with several samples of a patient.
    placeholder_genes : bool
        Whether the genes' names identify no real gene.
    is_unit_stated : bool
        Whether the user or a catalogue gave the time unit, as opposed to a column's name.
    """

    name: str = ""
    endpoint: str | None = None
    outcome_columns: tuple[str, ...] = ()
    time_unit: str | None = None
    preparation: Preparation = field(default_factory=lambda: Preparation())
    symbols: Mapping[str, str] = field(default_factory=dict, repr=False)
    as_genes: tuple[str, ...] = ()
    replicates: str | None = None
    placeholder_genes: bool = False
    is_unit_stated: bool = False

    def in_unit(self, stated: str | None) -> "Origin":
        """With the time unit that the user stated, which must not contradict a known one."""
        if stated is None:
            return self
        require_choice("The time unit", stated, DAYS_IN)
        if self.time_unit not in (None, stated):
            raise InputError(f"The times are known to be in {self.time_unit}, not {stated}. Leave the unit out.")
        return replace(self, time_unit=stated, is_unit_stated=True)
