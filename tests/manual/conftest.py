"""Runs the manual's code as a reader would: in order, in one folder that holds the files which the pages name."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

from data_loaders.published import downloads, named
from survsel.cli.main import main

# The only code that is not run. A block marked `py` needs a cluster, and is just compiled.
NOT_RUN = re.compile(r"pip |make |dask |python -m benchmarks|\. \.venv/")  # installs, clusters and benchmarks
ONLY_PARSED = re.compile(r"survsel (reproduce |.*--scheduler )")  # hours of work, or a cluster
REPETITIONS = re.compile(r"(--runs|--permutations) \d+")  # two of each are enough here

GENES = ["TP53", "CHI3L1", "DLL3", "HLA-A", "MYC", "EGFR", *(f"GENE{number}" for number in range(7, 61))]
SMALL = 300  # genes kept of a named data set


def simulated(name, seed, patients=150):
    """Expression (genes, patients) and a clinical table. Age, stage and the first three genes affect survival."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"{name}-{number:05}" for number in range(patients)], name="patient")
    expression = pd.DataFrame(rng.normal(8, 1, (len(GENES), patients)), pd.Index(GENES, name="gene"), ids).round(3)
    clinical = pd.DataFrame({"age": rng.integers(40, 85, patients), "ipi": rng.integers(0, 6, patients)}, ids)
    for column, levels in {"sex": ["F", "M"], "stage": ["I", "II", "III"], "site": ["north", "south", "west"]}.items():
        clinical[column] = rng.choice(levels, patients)
    risk = [0.7, 0.7, -0.7] @ (expression[:3] - 8) + 0.03 * (clinical["age"] - 60) + 0.6 * (clinical["stage"] == "III")
    death, last_seen = rng.exponential(50 * np.exp(-risk)), rng.uniform(12, 120, patients)
    outcome = {"os_months": np.minimum(death, last_seen).round(1), "os_event": (death <= last_seen).astype(int)}
    return expression, clinical.assign(**outcome)


@pytest.fixture(scope="session")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    cohorts = {
        "first": ("expression.tsv", "clinical.csv", "train"),
        "second": ("train.tsv", "train.csv", "train"),
        "third": ("new.tsv", "new.csv", "train"),
        "fourth": ("new_expression.tsv", "new_clinical.csv", "test"),
    }
    for seed, (name, files) in enumerate(cohorts.items()):
        expression, clinical = simulated(name, seed)
        expression.to_csv(folder / files[0], sep="\t")
        clinical.to_csv(folder / files[1])
    rows = ["name,expression,clinical,role", *(",".join([name, *cells]) for name, cells in cohorts.items())]
    (folder / "cohorts.csv").write_text("\n".join(rows))
    simulated("single", 9, patients=1)[0].to_csv(folder / "new_patient.csv")
    expression.T.assign(subtype=np.where(expression.loc["MYC"] > 8, "A", "B")).to_csv(folder / "table.csv")
    (folder / "formula.csv").write_text("gene,coefficient\nCHI3L1,0.4\nDLL3,-0.3\n")
    (folder / "candidates.txt").write_text("\n".join(GENES[1:30]))
    (folder / "symbols.tsv").write_text("probe\tsymbol\nGENE7\tPTEN\nGENE8\tIDH1\n")
    return folder


class Reader:
    """Each method returns what the code printed. Python blocks share their variables."""

    def __init__(self, capsys, run_r):
        self.capsys, self.run_r = capsys, run_r
        self.variables = {}
        self.draws_reports = False

    def page(self, text, r_first=""):
        """The R blocks of a page run last, as one script."""
        printed, r_blocks = "", []
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            assert language in ("python", "sh", "r", "py", "text"), f"No rule for a block marked {language!r}"
            if language == "python":
                printed += self.python(code)
            elif language == "sh":
                printed += self.shell(code)
            elif language == "r":
                r_blocks.append(code)
            elif language == "py":
                compile(code, "<manual>", "exec")
        if r_blocks:
            printed += self.run_r()("\n".join([r_first, *r_blocks]), Path.cwd())
        return printed

    def python(self, code):
        exec(compile(code, "<manual>", "exec"), self.variables)
        plt.close("all")
        return self.capsys.readouterr().out

    def shell(self, code):
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(REPETITIONS.sub(r"\1 2", line), comments=True)
            if not words or NOT_RUN.match(line):
                continue
            if words[0] == "cd":
                os.chdir(words[1])
                continue
            assert words[0] == "survsel", f"No rule for the line {line!r}"
            if ONLY_PARSED.match(line):
                main.get_command(None, words[1]).make_context(words[1], words[2:])
                continue
            # Drawing takes longer than the analyses of these small cohorts, and has tests of its own.
            quick = ["--no-report"] if "--out" in words and not self.draws_reports else []
            if words[1] == "compare" and "--runs" not in words:
                quick += ["--runs", "2"]
            main([*words[1:], *quick], standalone_mode=False)
        return self.capsys.readouterr().out

    def example(self, path):
        if path.suffix == ".py":
            return self.python(path.read_text(encoding="utf-8"))
        if path.suffix == ".ipynb":
            cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
            assert not any(cell.outputs for cell in cells), "Clear the outputs before committing."
            return "".join(self.python(cell.source) for cell in cells)
        if path.suffix == ".R":
            return self.run_r()(path.read_text(encoding="utf-8"), Path.cwd())
        return subprocess.check_output(["bash", path], text=True)


@pytest.fixture
def reader(readers_files, tmp_path, monkeypatch, capsys, request):
    """A reader at work in a folder of their own, on one core, and with no network."""
    fetch, data = downloads.fetch, Path(os.environ.get("SURVSEL_DATA", "")).resolve()

    def without_download(file, address):
        if not (data / file).is_file():
            pytest.skip(f"SURVSEL_DATA lacks {file}")
        return fetch(file, address)

    monkeypatch.setattr(downloads, "fetch", without_download)
    monkeypatch.setenv("SURVSEL_DATA", str(data))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "work"))
    return Reader(capsys, lambda: request.getfixturevalue("run_r"))


@pytest.fixture
def small_data(monkeypatch):
    """Named data sets keep all their patients, but only their first genes."""

    def cut(read):
        def read_some(*arguments):
            X, *rest = read(*arguments)
            return X.iloc[:, :SMALL], *rest

        return read_some

    for name in ("_read", "glioma_cohort"):
        monkeypatch.setattr(named, name, cut(getattr(named, name)))
