"""The closing sections of every report: the input, and the methods with the works that they cite."""

import platform
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files

import pandas as pd

from survsel import __version__
from survsel.cohort.dataset import Dataset
from survsel.model.rounding import Rounded
from survsel.model.signature import Signature
from survsel.optimizers import OPTIMIZERS
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import in_a_row
from survsel.storage.folder import RECORD

REFERENCES = tomllib.loads(files("survsel.reporting").joinpath("references.toml").read_text(encoding="utf-8"))
INPUT = "Input and software"
# Their rows are not patients, but their steps fall at single patients' times or risks.
_STEPPED_TABLES = ("kaplan_meier", "roc")
_WORK = re.compile(r"(?:as in |packaged (?:in \w+ )?by )?(.+? \d{4})(?:, (.+))?")


def works_in(citation: str) -> dict[str, str]:
    """From such as ``Cox 1972, J R Stat Soc; Efron 1977``, each work's authors and year with what follows them."""
    matches = (_WORK.fullmatch(part) for part in citation.split("; "))
    return {match[1]: match[2] or "" for match in matches if match}


def optimizer_in_words(name: str) -> str:
    """Such as ``aoaga (its full name; its authors and year)``. A user's own optimizer has only its name."""
    if name not in OPTIMIZERS:
        return name
    if name == "random":
        return "random search"
    return f"{name} ({'; '.join([OPTIMIZERS[name].title, *works_in(OPTIMIZERS[name].citation)])})"


def closing_sections(
    datasets: Sequence[Dataset], paragraphs: Iterable[Sequence[str]], works: Mapping[str, str] | None = None
) -> list[Section]:
    """``paragraphs`` hold the sentences of the methods."""
    software = versions()
    last = [f"The analysis used survsel {software.pop('survsel')} under Python {software.pop('python')}."]
    cohorts = [cohort for data in datasets for cohort in data.cohorts.values() or [data]]
    sources = {key: rest for cohort in cohorts for key, rest in works_in(cohort.citation).items()}
    if sources:
        last.insert(0, f"The data come from {in_a_row(sources)}.")
    methods = [" ".join(sentences) for sentences in (*paragraphs, last) if sentences]
    known = {key: rest for entry in OPTIMIZERS.values() for key, rest in works_in(entry.citation).items()}
    known |= {key: rest or "The source of the data" for key, rest in sources.items()} | REFERENCES | dict(works or {})
    cited = [f"{key}. {known[key]}." for key in sorted(known, key=str.lower) if any(key in text for text in methods)]
    libraries = f"Libraries installed: {', '.join(f'{name} {number}' for name, number in software.items())}."
    sections = [Section("Methods", methods), Section("References", points=cited), _input_section(datasets, libraries)]
    return [section for section in sections if section.paragraphs or section.points]


def _input_section(datasets: Sequence[Dataset], libraries: str) -> Section:
    read = dict.fromkeys((file["name"], file["sha256"]) for data in datasets for file in data.account.files)
    lines = [line for data in datasets for line in data.account.lines]
    section = Section(INPUT, points=[*lines, libraries])
    if read:
        section.tables = [
            Table("Files read.", pd.DataFrame(list(read), columns=["File", "SHA-256"]), ["File", "SHA-256"])
        ]
    return section


def files_section(tables: Mapping[str, pd.DataFrame], others: Iterable[str], signature: Signature | None) -> Section:
    """The run's tables and ``others`` of its files, with those that tell of single patients first."""
    is_exact = signature and not all(isinstance(one, Rounded) for one in signature.baselines.values())
    holds = dict.fromkeys([*(f"{name}.csv" for name in tables), *others], "")
    for file in holds:
        name = file.removesuffix(".csv")
        if name in tables and "sample" in tables[name]:
            holds[file] = "A row for each patient, with the ID"
        elif name.removeprefix("test_") in _STEPPED_TABLES or (is_exact and name == "baseline_survival"):
            holds[file] = "Steps at single patients' times or risks"
        elif file.endswith(".patients.json"):
            holds[file] = "Each patient's outcome and some values"
        elif file == RECORD:
            holds[file] = "Messages that may name patients"
    marked = pd.DataFrame([row for row in sorted(holds.items()) if row[1]], columns=["File", "Patient-level data"])
    rest = ["this page", *sorted(file for file in holds if not holds[file])]
    caption = "The files with patient-level data. Keep them as private as the data that were read."
    shown = [Table(caption, marked, list(marked))] if len(marked) else []
    return Section(
        "Files of this run", [f"These hold summaries only, and can be shared: {in_a_row(rest)}."], tables=shown
    )


LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "scikit-survival", "lifelines")


def versions() -> dict[str, str]:
    return {"survsel": __version__, "python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
