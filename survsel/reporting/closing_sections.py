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
from survsel.optimizers import OPTIMIZERS
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import in_a_row

REFERENCES = tomllib.loads(files("survsel.reporting").joinpath("references.toml").read_text(encoding="utf-8"))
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
    section = Section("Input and software", points=[*lines, libraries])
    if read:
        section.tables = [
            Table("Files read.", pd.DataFrame(list(read), columns=["File", "SHA-256"]), ["File", "SHA-256"])
        ]
    return section


LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "scikit-survival", "lifelines")


def versions() -> dict[str, str]:
    return {"survsel": __version__, "python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
