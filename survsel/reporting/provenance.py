"""The closing sections of every report: the input, the methods, and what to cite."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from survsel.optimizers import OPTIMIZERS
from survsel.reporting.page import Section, Table
from survsel.reporting.versions import versions

# A report lists those that its methods mention by their key.
REFERENCES = {
    "Cox 1972": "Regression models and life-tables. J R Stat Soc B 34:187-220",
    "Demšar 2006": "Statistical comparisons of classifiers over multiple data sets. J Mach Learn Res 7:1-30",
    "Harrell et al. 1982": "Evaluating the yield of medical tests. JAMA 247:2543-2546",
    "Nogueira et al. 2018": "On the stability of feature selection algorithms. J Mach Learn Res 18(174):1-54",
    "Pölsterl 2020": (
        "scikit-survival: a library for time-to-event analysis built on top of scikit-learn. "
        "J Mach Learn Res 21(212):1-6"
    ),
    "Uno et al. 2011": (
        "On the C-statistics for evaluating overall adequacy of risk prediction procedures with censored survival "
        "data. Stat Med 30:1105-1117"
    ),
}


def optimizer_in_words(name: str) -> str:
    """Such as ``aoaga (its full name; its source)``. A user's own optimizer has only its name."""
    return f"{name} ({OPTIMIZERS[name].title}; {OPTIMIZERS[name].citation})" if name in OPTIMIZERS else name


def data_name(datasets: Sequence[Any], joined_by: str) -> str:
    """The end of a title, such as `` for dlbcl``; empty unless there is one data set."""
    return f" {joined_by} {datasets[0].name}" if len(datasets) == 1 else ""


def closing_sections(datasets: Sequence[Any], methods: Iterable[str], settings: Mapping[str, Any]) -> list[Section]:
    """``datasets`` are those of `data_loaders`, and ``methods`` the sentences of one paragraph."""
    sections = []
    if datasets:
        files = [(file["name"], file["sha256"]) for data in datasets for file in data.account.files]
        hashes = Table("Files read.", pd.DataFrame(files, columns=["File", "SHA-256"]), ["File", "SHA-256"])
        lines = [line for data in datasets for line in data.account.lines]
        sections.append(Section("The input", points=lines, tables=[hashes] if files else []))
    software = [f"{name} {number}" for name, number in versions().items()]
    paragraph = f"{' '.join(methods)} The analysis used {software[0]} ({', '.join(software[1:])})."
    cited = [f"{key}. {reference}." for key, reference in REFERENCES.items() if key in paragraph]
    given = "; ".join(f"{name} = {value}" for name, value in settings.items())
    return [*sections, Section("Methods", [paragraph, *[f"Settings: {given}."] * bool(given)], cited)]
