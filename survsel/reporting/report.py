"""One HTML file for any result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from survsel.cohort.frames import is_dataset
from survsel.errors import InputError
from survsel.reporting.class_page import class_page
from survsel.reporting.page import Page, write_page
from survsel.reporting.results import Application, Selection
from survsel.reporting.signature_page import application_page, selection_page
from survsel.storage.files import PathName


def write_report(
    result: Any, path: PathName, data: Any = None, *, plots: PathName | None = None, n_jobs: int | None = 1
) -> Path:
    """Write a report that needs no other file and no network.

    Parameters
    ----------
    result
        What `validate`, `describe`, `apply`, `compare` or `reproduce` returned.
    path : path
        The HTML file. An earlier one is replaced once the new one is whole.
    data : Dataset or list of Dataset, optional
        From ``load`` or ``read_cohort``; adds the account of how it was read, and its citation.
    plots : path, optional
        A folder for the figures: each as SVG and as PNG at 300 dpi, and all as the pages of one PDF.
    n_jobs : int
        With more than one, or -1, a second process draws the PNG files on Linux. The files are the same.

    Returns
    -------
    Path
        That of the page.

    Examples
    --------
    >>> import survsel
    >>> from data_loaders import load
    >>> result = survsel.validate(survsel.CoxSelector(), load("nsbcd"), repeats=1)
    >>> survsel.write_report(result, "results/report.html", plots="results/plots").name
    'report.html'
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name the file, such as {Path(path, 'report.html')}.")
    datasets = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    if not all(map(is_dataset, datasets)):
        raise InputError("data must be what load or read_cohort returned, or a list of such. It can be left out.")
    write_page(page_of(result, datasets), path, plots, use_two_cores=n_jobs not in (1, None))
    return Path(path)


def page_of(result: Any, datasets: Sequence[Any] = ()) -> Page:
    if isinstance(result, Application):
        return application_page(result, datasets)
    if isinstance(result, Selection):
        return class_page(result, datasets) if "predictions" in result.tables else selection_page(result, datasets)
    # Studies need scipy.stats, which the other reports should not wait for.
    from survsel.reporting.study_page import study_page
    from survsel.studies.results import Study

    if not isinstance(result, Study):
        raise InputError(
            f"A report is made from the result of validate, describe, apply, compare or reproduce, not from a "
            f"{type(result).__name__}. For a fitted CoxSelector, pass describe(selector, X, y)."
        )
    return study_page(result, datasets)
