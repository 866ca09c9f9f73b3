import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/cox.md", "docs/signatures.md"])
def test_python_blocks_run(page, tmp_path):
    assert blocks(page, "python")
    subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], cwd=tmp_path, check=True)


def test_the_readmes_commands_run(make_clinical_cohort, run_r, tmp_path, monkeypatch):
    for seed, name in enumerate(["", "new_"]):
        X, y = make_clinical_cohort(seed=seed)
        X.filter(regex=r"^g\d").T.rename_axis("gene").to_csv(tmp_path / f"{name}expression.tsv", sep="\t")
        X[["age", "stage"]].assign(time=y["time"], event=y["event"]).to_csv(tmp_path / f"{name}clinical.csv")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    script = "".join(block for block in blocks("README.md", "sh") if block.startswith("survsel"))
    printed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True)
    assert "Cross-validated Harrell's C" in printed
    assert "External Harrell's C" in printed
    assert "harrell_c" in run_r("".join(blocks("README.md", "r")), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
