"""The closing sections of every report: the input, and the methods with the works that they cite."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from survsel.optimizers import OPTIMIZERS
from survsel.reporting.page import Section, Table
from survsel.reporting.versions import versions
from survsel.reporting.wording import in_a_row

# A report lists those that its methods mention by their key.
REFERENCES = {
    "Cox 1972": "Regression models and life-tables. J R Stat Soc B 34:187-220",
    "Demšar 2006": "Statistical comparisons of classifiers over multiple data sets. J Mach Learn Res 7:1-30",
    "Goldberg 1989": "Genetic Algorithms in Search, Optimization, and Machine Learning. Addison-Wesley",
    "Harrell et al. 1982": "Evaluating the yield of medical tests. JAMA 247:2543-2546",
    "Holland 1975": "Adaptation in Natural and Artificial Systems. University of Michigan Press",
    "Nogueira et al. 2018": "On the stability of feature selection algorithms. J Mach Learn Res 18(174):1-54",
    "Paule and Mandel 1982": "Consensus values and weighting factors. J Res Natl Bur Stand 87:377-385",
    "Piironen et al. 2020": (
        "Projective inference in high-dimensional problems: prediction and feature selection. "
        "Electron J Stat 14:2155-2197"
    ),
    "Tibshirani 1997": "The lasso method for variable selection in the Cox model. Stat Med 16:385-395",
    "Uno et al. 2011": (
        "On the C-statistics for evaluating overall adequacy of risk prediction procedures with censored survival "
        "data. Stat Med 30:1105-1117"
    ),
    "Vickers et al. 2008": (
        "Extensions to decision curve analysis, a novel method for evaluating diagnostic tests, prediction models and "
        "molecular markers. BMC Med Inform Decis Mak 8:53"
    ),
}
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


def closing_sections(datasets: Sequence[Any], paragraphs: Iterable[Sequence[str]]) -> list[Section]:
    """``datasets`` are those of `data_loaders`, and ``paragraphs`` hold the sentences of the methods."""
    software = versions()
    last = [f"The analysis used survsel {software.pop('survsel')} under Python {software.pop('python')}."]
    cohorts = [cohort for data in datasets for cohort in data.cohorts.values() or [data]]
    sources = {key: rest for cohort in cohorts for key, rest in works_in(cohort.citation).items()}
    if sources:
        last.insert(0, f"The data come from {in_a_row(sources)}.")
    methods = [" ".join(sentences) for sentences in (*paragraphs, last) if sentences]
    known = {key: rest for entry in OPTIMIZERS.values() for key, rest in works_in(entry.citation).items()}
    known |= {key: rest or "The source of the data" for key, rest in sources.items()} | REFERENCES
    cited = [f"{key}. {known[key]}." for key in sorted(known, key=str.lower) if any(key in text for text in methods)]
    libraries = f"Libraries installed: {', '.join(f'{name} {number}' for name, number in software.items())}."
    sections = [Section("Methods", methods), Section("References", points=cited), _input_section(datasets, libraries)]
    return [section for section in sections if section.paragraphs or section.points]


def _input_section(datasets: Sequence[Any], libraries: str) -> Section:
    files = dict.fromkeys((file["name"], file["sha256"]) for data in datasets for file in data.account.files)
    lines = [line for data in datasets for line in data.account.lines]
    section = Section("Input and software", points=[*lines, libraries])
    if files:
        section.tables = [
            Table("Files read.", pd.DataFrame(list(files), columns=["File", "SHA-256"]), ["File", "SHA-256"])
        ]
    return section
