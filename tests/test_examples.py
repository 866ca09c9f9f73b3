"""Every file in examples/ runs, from an empty folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from data_loaders import CATALOGUE

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAMS = {".py": sys.executable, ".sh": "bash", ".R": "Rscript"}
# What each must print. The simulated cohorts have planted genes.
PRINTED = {
    "custom_objective.py": ["With the charge"],
    "custom_optimizer.py": ["hill climber"],
    "dlbcl.ipynb": ["predicts better than chance"],
    "from_r.R": ["HLA-A", "NKX2-1", "coxph_apparent", "Concordance"],
    "lung_optimizers.ipynb": ["Friedman p", "Cross-validated Harrell's C"],
    "own_files.ipynb": ["GENE1", "It is better than the clinical model", "External Harrell's C"],
    "pipeline.sh": ["\ncross-validated  0.", "\nexternal         0."],
    "uci_reproduction.ipynb": ["efoaoa", "inflation"],
}
DOWNLOADS = {"lung_optimizers.ipynb": "lung"}


def run_notebook(path, folder):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Clear the outputs before committing."
    nbclient.execute(notebook, cwd=folder, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)
    return "\n".join(output.get("text") or output.data.get("text/plain", "") for output in outputs)


def run_script(path, folder):
    if not (program := shutil.which(PROGRAMS[path.suffix])):
        pytest.skip(f"{PROGRAMS[path.suffix]} is not on PATH")
    done = subprocess.run([program, path], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("[!.]*.*")))
def test_the_example_runs(name, tmp_path, monkeypatch, request):
    if name in DOWNLOADS:
        folder = request.getfixturevalue("shared_data")
        if not all((folder / file).is_file() for file in CATALOGUE[DOWNLOADS[name]].files):
            pytest.skip(f"SURVSEL_DATA lacks the files of {DOWNLOADS[name]}")
        monkeypatch.setenv("SURVSEL_DATA", str(folder))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    printed = (run_notebook if name.endswith(".ipynb") else run_script)(EXAMPLES / name, tmp_path)
    assert [phrase for phrase in PRINTED[name] if phrase not in printed] == [], printed
