"""One HTML file for any result."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from survsel.errors import InputError
from survsel.reporting.class_page import class_page
from survsel.reporting.page import Page, write_page
from survsel.reporting.results import Application, Selection
from survsel.reporting.signature_page import application_page, selection_page
from survsel.reporting.study_page import study_page
from survsel.storage.files import PathName
from survsel.studies.results import Study

_PAGES: dict[type, Callable[[Any, Sequence[Any]], Page]] = {
    Selection: selection_page,
    Application: application_page,
    Study: study_page,
}


def write_report(result: Any, path: PathName, data: Any = None, *, plots: PathName | None = None) -> Path:
    """Write a report that needs no other file and no network, and return its path.

    Parameters
    ----------
    result
        What `validate`, `describe`, `apply`, `compare` or `reproduce` returned.
    path : path
        The HTML file. An earlier one is replaced once the new one is whole.
    data : Dataset or list of Dataset, optional
        From ``load`` or ``read_cohort``; adds its name and the account of how it was read.
    plots : path, optional
        A folder for the figures: each as SVG, and all as the pages of one PDF.
    """
    make_page = next((page for kind, page in _PAGES.items() if isinstance(result, kind)), None)
    if isinstance(result, Selection) and "predictions" in result.tables:
        make_page = class_page
    if make_page is None:
        raise InputError(
            f"A report is made from the result of validate, describe, apply, compare or reproduce, not from a "
            f"{type(result).__name__}. For a fitted CoxSelector, pass describe(selector, X, y)."
        )
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name the file, such as {Path(path, 'report.html')}.")
    datasets = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    if not all(hasattr(dataset, "account") for dataset in datasets):
        raise InputError("data must be what load or read_cohort returned, or a list of such. It can be left out.")
    write_page(make_page(result, datasets), path, plots)
    return Path(path)
