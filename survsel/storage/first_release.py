"""Recognises results of survsel 0.1.0, which recorded no hashes, and from Python nothing at all."""

from base64 import b64encode
from pathlib import Path

# How each file begins, in the order of writing.
_SIGNATURE_FILES = {
    "genes.csv": "gene,",
    "covariates.csv": "covariate,",
    "risk_scores.csv": "sample,risk,",
    "model_data.csv": "sample,time,event,",
    "history.csv": "iteration,evaluations,",
    "steps.csv": "step,",
    "validation.csv": "method,metric,",
    "differences.csv": "method,metric,",
    "over_time.csv": "method,metric,",
    "kaplan_meier.csv": "risk_group,",
    "calibration.csv": "time,patients,",
    "hazard_ratios.csv": "term,",
    "tests.csv": "test,",
    "folds.csv": "repeat,fold,",
    "size_curve.csv": "n_genes,",
    "random_lists.csv": "list,harrell_c",
    "frequencies.csv": "gene,",
    "permutations.csv": "harrell_c,",
    "signature.json": '{\n  "format": "survsel signature",\n  "version": 1,',
}
_STUDY_TABLES = ["runs", "summary", "ranks", "friedman", "posthoc", "head_to_head", "convergence", "features"]
_STUDY_FILES = {f"{name}.csv": "dataset," for name in [*_STUDY_TABLES, "published", "leak"]}
# Copying a folder dates its files a moment apart, in any order.
_SAME_MOMENT_SECONDS = 0.1


def changed_after(path: Path, last_written: Path) -> bool:
    return path.stat().st_mtime > last_written.stat().st_mtime + _SAME_MOMENT_SECONDS


def unrecorded_results(folder: Path) -> tuple[str | None, dict[str, bool]]:
    """The command whose results ``to_csv`` left in the folder, and whether each of their files is unchanged."""
    names = _beginning_as(folder, _SIGNATURE_FILES)
    command = "select" if "model_data.csv" in names else "apply"
    if not {"genes.csv", "signature.json"}.issubset(names):
        names = _beginning_as(folder, _STUDY_FILES)
        command = "reproduce" if "published.csv" in names else "compare"
        if not {"runs.csv", "head_to_head.csv"}.issubset(names):
            return None, {}
    unchanged = {name: not changed_after(folder / name, folder / names[-1]) for name in names}
    return command, unchanged | dict.fromkeys(_report_files(folder), True)


def _beginning_as(folder: Path, beginnings: dict[str, str]) -> list[str]:
    names = []
    for name, beginning in beginnings.items():
        if (folder / name).is_file():
            with (folder / name).open(encoding="utf-8", errors="replace") as stream:
                if stream.read(len(beginning)) == beginning:
                    names.append(name)
    return names


def _report_files(folder: Path) -> list[str]:
    """A report names its maker, and holds a copy of each of its plots."""
    path, pages = folder / "report.html", folder / "plots" / "all.pdf"
    page = path.read_bytes() if path.is_file() else b""
    if b"The analysis used survsel 0.1.0" not in page or not page.rstrip().endswith(b"</html>"):
        return []
    plots = [plot for plot in folder.glob("plots/*.svg") if b64encode(plot.read_bytes()) + b'"' in page]
    if plots and pages.is_file() and not changed_after(pages, path):
        plots.append(pages)
    return [path.name, *(f"plots/{plot.name}" for plot in plots)]
