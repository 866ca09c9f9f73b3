import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel import InputError
from survsel.storage.files import write_json
from survsel.storage.folder import results_folder
from survsel.storage.tables import read_csv, write_csv

NAMES = st.text("=+-@' \t\r\n\",aé07", min_size=1).filter(str.strip)


@given(st.lists(NAMES, min_size=1), st.floats(allow_nan=False))
def test_names_and_numbers_come_back_exactly(tmp_path_factory, names, number):
    path, frame = tmp_path_factory.mktemp("csv") / "t.csv", pd.DataFrame({"gene": names, "value": number})
    write_csv(frame, path)
    assert read_csv(path).equals(frame)


def test_formulas_are_inert_and_ordinary_names_untouched(tmp_path):
    write_csv(pd.DataFrame({"=head": ["=1+1", "@x", "-a", "HLA-A", "007", "SEPT2", "-3"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=head", "'=1+1", "'@x", "'-a", "HLA-A", "007", "SEPT2", "-3"]


def test_r_reads_the_right_types(tmp_path, run_r):
    frame = pd.DataFrame({"gene": ['é,"x"', None], "value": [1e-20, None], "count": [1, 2], "flag": [True, False]})
    write_csv(frame, tmp_path / "t.csv")
    printed = run_r('d <- read.csv("t.csv"); cat(sapply(d, class), d$gene[1], sum(is.na(d)))', tmp_path)
    assert printed == 'character numeric integer logical é,"x" 2'


def write_run(folder, names, overwrite=False, command="select", failure=None):
    with results_folder(folder, overwrite, command) as staging:
        for name in names:
            (staging / name).write_text(" ".join(names))
        write_json({"command": command}, staging / "run.json")
        if failure:
            raise failure


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_earlier_results_survive_everything_but_a_finished_overwrite(tmp_path):
    write_run(tmp_path, ["a", "b"])
    (tmp_path / "mine").write_text("notes")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        write_run(tmp_path, ["a"])
    with pytest.raises(InputError, match="survsel select"):
        write_run(tmp_path, ["a"], overwrite=True, command="apply")
    with pytest.raises(KeyboardInterrupt):
        write_run(tmp_path, ["a"], overwrite=True, failure=KeyboardInterrupt)
    assert contents(tmp_path) == before
    write_run(tmp_path, ["a"], overwrite=True)
    assert contents(tmp_path) | {"run.json": ""} == {"a": "a", "mine": "notes", "run.json": ""}
