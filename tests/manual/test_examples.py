"""Every file in examples/ runs, and so does every program in the manual of release 0.2.0."""

import re
import subprocess
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("[!._]*.*"))
# What each must print. The simulated cohorts have planted genes.
PRINTED = {
    "custom_objective.py": ["With the charge"],
    "custom_optimizer.py": ["hill climber"],
    "dlbcl.ipynb": ["Apparent C"],
    "from_r.R": ["HLA-A", "NKX2-1", "coxph_apparent", "Concordance"],
    "lung_optimizers.ipynb": ["(95% interval)  Cross-validated"],
    "own_files.ipynb": ["GENE1", "and the genes add to", "External, 1 cohort"],
    "pipeline.sh": ["\ncross-validated  0.", "\nexternal         0."],
    "uci_reproduction.ipynb": [],
}

RELEASE = "81cd2d4"
PAGES = (
    "apply clusters cohorts cox datasets estimators extending inputs knn method optimizers outputs r report "
    "reproduction select studies tutorial validation"
)
RELEASED_MANUAL = ["README.md", *(f"docs/{page}.md" for page in PAGES.split())]


def missing_phrases(name, printed):
    return [phrase for phrase in PRINTED[name] if phrase not in printed]


@pytest.mark.parametrize("path", [path for path in EXAMPLES if path.name != "dlbcl.ipynb"], ids=lambda path: path.name)
def test_the_example_runs(path, reader, small_data):
    printed = reader.example(path)
    assert missing_phrases(path.name, printed) == [], printed


def test_a_notebook_shows_results_and_plots_in_jupyter(reader):
    notebook = nbformat.read(ROOT / "examples/dlbcl.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=Path.cwd(), timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any("predicts better than chance" in output.get("data", {}).get("text/html", "") for output in outputs)


def as_released(path):
    shown = subprocess.run(["git", "-C", ROOT, "show", f"{RELEASE}:{path}"], capture_output=True, encoding="utf-8")
    if shown.returncode:
        pytest.skip(f"this copy's history lacks the commit {RELEASE} of release 0.2.0")
    return shown.stdout


@pytest.mark.parametrize("page", RELEASED_MANUAL)
def test_the_programs_of_the_released_manual_still_run(page, reader, small_data):
    text = as_released(page)
    assert "```" in text
    today = (ROOT / page).read_text("utf-8") if (ROOT / page).is_file() else ""
    if re.findall("```.*?```", text, re.DOTALL) == re.findall("```.*?```", today, re.DOTALL):
        pytest.skip("its programs have not changed, and run with today's page")
    reader.page(text)


@pytest.mark.parametrize("name", PRINTED)
def test_the_released_examples_still_run(name, reader, small_data):
    text = as_released(f"examples/{name}")
    if text == (ROOT / "examples" / name).read_text(encoding="utf-8"):
        pytest.skip("it has not changed, and runs among today's examples")
    Path(name).write_text(text, encoding="utf-8")
    printed = reader.example(Path(name))
    assert missing_phrases(name, printed) == [], printed
