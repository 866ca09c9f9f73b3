"""The manual explains every entry of the API, and every column of every file that the commands write."""

import inspect
import pkgutil
import re
from collections import defaultdict
from pathlib import Path

import griffe
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
ENTRIES = [
    name
    for path, options in re.findall(r"^::: (\S+)\n((?: .*\n)*)", (ROOT / "docs/reference.md").read_text("utf-8"), re.M)
    for members in [re.findall(r"\w+", "".join(re.findall(r" members: \[(.*)\]", options)))]
    for name in [path, *(f"{path}.{member}" for member in members)]
]

FILES = "--expression expression.tsv --clinical clinical.csv"
NEW = "--expression new_expression.tsv --clinical new_clinical.csv"
# Between them, these write every kind of table. A new kind needs a command here, unless a page has one that writes it.
COMMANDS = f"""
survsel select {FILES} --covariates age,stage --strata site --symbols symbols.tsv --repeats 1 --permutations 2 --out a
survsel select {FILES} --baselines all --repeats 1 --risk-groups 3 --out b
survsel select --cohorts cohorts.csv --adjust age,stage --by sex --out c
survsel apply a {NEW} --times 12,36 --adjust age,stage --by sex --rival lasso --rival ipi --out d
survsel apply b --cohorts others.csv --adjust age --out e
survsel select --expression table.csv --label subtype --genes 3 --iterations 3 --repeats 1 --out f
survsel compare {FILES} --optimizers aoa --iterations 3 --out g
"""
REPRODUCTION = """
from data_loaders import load
from survsel import reproduce

wine = load("wine")
reproduce("ibrahim2021-uci", {"wine": (wine.X[::3], wine.y[::3])}, runs=2, progress=False).to_csv("h")
"""
PAGES_WITH_RESULTS = [
    page
    for page in sorted(ROOT.glob("docs/*.md"))
    if re.search(r"(?m)^survsel (?!reproduce|.*--scheduler).*--out ", page.read_text(encoding="utf-8"))
    and page.name != "tutorial.md"  # it is slow, and has no command of its own kind
]
SHARED = "Columns that many files share"  # a heading of outputs.md


@pytest.fixture(scope="module")
def api():
    """The two packages as the site reads them."""
    extensions = griffe.load_extensions(str(ROOT / "docs/built_docstrings.py"))
    loader = griffe.GriffeLoader(search_paths=[ROOT], extensions=extensions)
    for package in ("survsel", "data_loaders"):
        loader.load(package)
    return loader.modules_collection


def faults_of(docstring, parameters=()):
    if not docstring.strip():
        return ["it has no docstring"]
    faults = [f"{names} share an entry" for names in re.findall(r"^(\w+(?:, \w+)+)(?: :.*)?$", docstring, re.M)]
    listed = set()
    for section in griffe.Docstring(docstring).parse("numpy", warnings=False):
        if section.kind.value in ("parameters", "attributes", "returns"):
            listed |= {entry.name.lstrip("*") for entry in section.value if section.kind.value == "parameters"}
            blank = [entry for entry in section.value if not entry.description.strip().endswith(".")]
            faults += [f"{entry.name or 'the return value'} has no sentence" for entry in blank]
    return faults + [f"{name} is not listed" for name in parameters if name not in listed]


@pytest.mark.parametrize("name", ENTRIES)
def test_each_api_entry_has_a_sentence_of_its_own(name, api):
    docstring = api[name].docstring.value if api[name].docstring else ""
    must_list_parameters = "Parameters\n" in docstring or (api[name].is_function and name.count(".") == 1)
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters if must_list_parameters else ()
    assert faults_of(docstring, [parameter for parameter in parameters if parameter != "self"]) == []


def test_blank_shared_and_absent_entries_are_noticed():
    docstring = "Add.\n\nParameters\n----------\na, b : int\n    Numbers.\nc : int\n\nReturns\n-------\nint\n"
    assert faults_of(docstring, "abcd") == [
        "a, b share an entry",
        "c has no sentence",
        "the return value has no sentence",
        "d is not listed",
    ]


def explained_columns():
    """For each file, the names in the sections of the manual that mention it."""
    explained = defaultdict(set)
    for page in ROOT.glob("docs/*.md"):
        prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))
        for section in re.split(r"(?m)^#+ ", prose):
            names = set(re.findall(r"`([^`\n]+)`", section))
            for file in [SHARED] if section.startswith(SHARED) else re.findall(r"\w+\.csv", section):
                explained[file] |= names
    return explained


def test_each_output_column_is_explained(reader):
    pd.read_csv("cohorts.csv")[1:].to_csv("others.csv", index=False)
    reader.shell(COMMANDS)
    reader.python(REPRODUCTION)
    assert_explained([path for folder in "abcdefgh" for path in Path(folder).iterdir() if path.suffix == ".csv"])


@pytest.mark.parametrize("page", PAGES_WITH_RESULTS, ids=lambda page: page.name)
def test_each_column_that_a_pages_commands_write_is_explained(page, reader, small_data):
    reader.page(page.read_text(encoding="utf-8"))
    assert_explained([path for record in Path().rglob("run.json") for path in record.parent.glob("*.csv")])


def assert_explained(tables):
    assert tables
    explained, unexplained = explained_columns(), defaultdict(set)
    for path in tables:
        file = path.name.removeprefix("test_")
        known = explained[file] | explained[SHARED] if file in explained else set()
        columns = pd.read_csv(path, nrows=0).columns
        for column in columns[:3] if file == "model_data.csv" else columns:  # its others are named by the user
            of_cohort = any(column.startswith(name.removesuffix("NAME")) for name in known if name.endswith("_NAME"))
            if re.sub(r"_at_[\d.]+$", "_at_T", column) not in known and not of_cohort:
                unexplained[file].add(column)
    assert not unexplained, "\n".join(f"{file}: {sorted(columns)}" for file, columns in unexplained.items())
