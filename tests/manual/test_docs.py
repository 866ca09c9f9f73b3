"""The code on every page runs, and the pages stay in step with each other and with the product."""

import re
from io import StringIO
from pathlib import Path

import jupytext
import nbformat
import pandas as pd
import pytest

from survsel import CoxSelector, apply, validate
from survsel.analysis import conclusion

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
# The simulated cohorts have planted genes, so the first command that a reader tries must find them.
PRINTED = {
    "README.md": ["predicts better than chance", "CHI3L1", "left-out cohorts"],
    "select.md": ["predicts better than chance", "and the genes add to age and stage"],
    "cohorts.md": ["Cross-validated, 3 left-out cohorts", "Adjusted for age and stage"],
    "apply.md": ["External, 1 cohort", "published", "interaction test", "Patients scored: 1 "],
    "assay.md": ["only rank the patients", "fixed by 5 bridging samples", "Patients scored: 1 (", "survival_at_36"],
    "estimators.md": ["(95% interval) Cross-validated"],
}


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if "```" in text_of(p) and p != TUTORIAL], ids=lambda p: p.name)
def test_the_pages_code_runs(page, reader, small_data):
    reader.draws_reports = page.name == "README.md"
    printed = " ".join(reader.page(text_of(page)).split())
    assert [phrase for phrase in PRINTED.get(page.name, []) if phrase not in printed] == [], printed
    if page.name == "r.md":
        assert_r_agrees_with_apply(reader, printed)


def assert_r_agrees_with_apply(reader, printed):
    reader.shell("survsel apply results/r --expression new_expression.tsv --times 36 --out applied")
    scores = pd.read_csv("applied/risk_scores.csv", index_col="sample")
    rows = re.findall(r"(fourth-\d+) (\S+) (\S+)", printed)
    assert len(rows) == 6
    for sample, *numbers in rows:
        assert list(map(float, numbers)) == pytest.approx(
            list(scores.loc[sample, ["risk", "survival_at_36"]]), abs=1e-5
        )


def test_the_readme_shows_the_rows_and_the_genes_of_the_files_that_it_runs_on(reader):
    blocks = re.findall(r"```\w+\n(.*?)```", text_of(ROOT / "README.md"), re.DOTALL)
    for block, file, separator in ((blocks[0], "expression.tsv", r"\s+"), (blocks[1], "clinical.csv", ",")):
        shown, whole = (pd.read_csv(source, sep=separator, index_col=0) for source in (StringIO(block), file))
        pd.testing.assert_frame_equal(shown, whole.loc[shown.index, shown.columns])
    reader.shell(blocks[2])
    coefficients = pd.read_csv("results/mine/genes.csv", index_col="gene")["coefficient"]
    assert coefficients["DLL3"] < 0 < min(coefficients[["TP53", "CHI3L1"]])


def test_the_tutorial_finds_what_it_says(reader):
    reader.page(text_of(TUTORIAL))
    result = reader.variables["result"]
    assert result.harrell_c.lower < 0.5 < 0.6 < result.harrell_c.estimate
    assert result.tests.harrell_c.lower > 0.5
    adjusted = result.tables["multivariable"].set_index(["cohort", "term"]).loc["freije", "gene_score"]
    assert adjusted["lower"] < 1 < adjusted["upper"]
    assert list(pd.read_csv("selected/genes.csv")["gene"]) == result.genes
    by_command = pd.read_csv("patient/risk_scores.csv")["survival_at_24"]
    in_python = reader.variables["adapted"].survival(reader.variables["patient"].X, 24)
    assert list(by_command) == pytest.approx(list(in_python[24]))


def test_the_notebook_is_the_tutorial():
    made, stored = jupytext.read(TUTORIAL), nbformat.read(TUTORIAL.with_suffix(".ipynb"), as_version=4)
    assert not any(cell.get("outputs") for cell in stored.cells)
    sources = [[(cell.cell_type, cell.source) for cell in notebook.cells] for notebook in (made, stored)]
    assert sources[0] == sources[1], "Run `make notebook`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_listed_exceptions_to_scikit_learns_checks_are_the_tested_ones():
    tested = re.findall(r'"(check_\w+)"', text_of(ROOT / "tests/methods/test_estimator_checks.py"))
    assert set(re.findall(r"`(check_\w+)`", text_of(ROOT / "docs/estimators.md"))) == set(tested)


def test_the_finding_of_the_architecture_page_needs_only_its_place_in_the_list(reader, make_cohort, monkeypatch):
    reader.page(text_of(ROOT / "docs/architecture.md"))
    monkeypatch.setattr(conclusion, "FINDINGS", [*conclusion.FINDINGS, reader.variables["EarlyEvents"]])
    (X, y), (new, outcome) = make_cohort(), make_cohort(seed=1)
    trained = validate(CoxSelector(), X, y, repeats=1, times=[0.5])
    for result, seen in ((trained, y), (apply(trained, new, outcome, times=[0.5]), outcome)):
        assert f"{(seen['event'] & (seen['time'] <= 0.5)).sum()} events came by time 0.5." in result.findings
        assert "early_events" in result.tables
