import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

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
