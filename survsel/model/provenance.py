"""The record of how a signature was made."""

from typing import Any, TypedDict


class Provenance(TypedDict, total=False):
    """Any entry may be absent, as all are for a published formula.

    Attributes
    ----------
    survsel : str
        The release that made it.
    method : str
        The name of a baseline; absent for survsel's own selection.
    patients, events : int
        In training.
    array_columns : int
        The width of a training matrix whose columns had no names.
    score_spread : float
        The standard deviation of the training patients' gene scores.
    settings, tuning : dict
        What the user chose, and what the method then settled.
    slope : float
        The calibration factor, which the coefficients include.
    adapted_to : list of str
        The cohorts whose scaling, and perhaps baseline, it has taken since.
    scaled_on : int
        The number of patients behind an adapted signature's centres and scales.
    """

    survsel: str
    method: str
    patients: int
    events: int
    array_columns: int
    score_spread: float
    settings: dict[str, Any]
    tuning: dict[str, Any]
    slope: float
    notes: list[str]
    adapted_to: list[str]
    scaled_on: int
