"""Every file in examples/ runs, and so does every program in the manual of release 0.1.0."""

import subprocess
from pathlib import Path

import nbclient
import nbformat
import pytest

from data_loaders import load

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("[!._]*.*"))
# What each must print. The simulated cohorts have planted genes.
PRINTED = {
    "custom_objective.py": ["With the charge"],
    "custom_optimizer.py": ["hill climber"],
    "dlbcl.ipynb": ["Apparent C"],
    "from_r.R": ["HLA-A", "NKX2-1", "coxph_apparent", "Concordance"],
    "lung_optimizers.ipynb": ["Cross-validated Harrell's C"],
    "own_files.ipynb": ["GENE1", "It is better than the clinical model", "External Harrell's C"],
    "pipeline.sh": ["\ncross-validated  0.", "\nexternal         0."],
    "uci_reproduction.ipynb": [],
}

FIRST_RELEASE = "a8f697d"
FIRST_PAGES = "clusters cox datasets extending inputs knn optimizers outputs report reproduction signatures studies"
FIRST_MANUAL = ["README.md", "docs/validation.md", *(f"docs/{page}.md" for page in FIRST_PAGES.split())]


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


def as_first_released(path):
    shown = subprocess.run(
        ["git", "-C", ROOT, "show", f"{FIRST_RELEASE}:{path}"], capture_output=True, encoding="utf-8"
    )
    if shown.returncode:
        pytest.skip(f"this copy's history lacks the commit {FIRST_RELEASE} of release 0.1.0")
    return shown.stdout


@pytest.mark.parametrize("page", FIRST_MANUAL)
def test_the_programs_of_the_first_manual_still_run(page, reader, small_data):
    text = as_first_released(page)
    assert "```" in text
    # Two of its fragments leave these names to the reader.
    data = load("nsbcd")
    reader.variables |= {"X": data.X, "y": data.y}
    reader.page(text, r_first="genes <- data.frame(gene = 'TP53')")


@pytest.mark.parametrize("name", PRINTED)
def test_the_first_examples_still_run(name, reader, small_data):
    text = as_first_released(f"examples/{name}")
    if text == (ROOT / "examples" / name).read_text(encoding="utf-8"):
        pytest.skip("it has not changed, and runs among today's examples")
    Path(name).write_text(text, encoding="utf-8")
    printed = reader.example(Path(name))
    assert missing_phrases(name, printed) == [], printed
