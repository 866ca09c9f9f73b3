import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel.cohort.names import average_probes, find_names, match_genes, r_name
from survsel.cohort.vocabulary import endpoint_of, legend_of, unit_of
from survsel.errors import InputError


def test_r_name_is_make_names(run_r, tmp_path):
    names = ["HLA-DRA", "5S_rRNA", "_x", ".5a", ".a", "a b/c", "7157", "1007_s_at"]
    printed = run_r(f"cat(make.names(c{tuple(names)}), sep='\\n')", tmp_path)
    assert list(map(r_name, names)) == printed.split()


def test_names_are_found_exactly_or_respelt():
    wanted = ["HLA-DRA", "5S_rRNA", "ENSG01.7", "C1orf43", "MYC", "absent"]
    available = ["myc", "MYC", "HLA.DRA", "X5S_rRNA", "ENSG01.9", "C1ORF43"]
    assert list(find_names(wanted, available).values()) == ["HLA.DRA", "X5S_rRNA", "ENSG01.9", "C1ORF43", "MYC"]


@pytest.mark.parametrize(("wanted", "available"), [(["A-1"], ["A.1", "A 1"]), (["A-1", "A.1"], ["A.1"])])
def test_a_tie_is_refused(wanted, available):
    with pytest.raises(InputError, match="collide"):
        find_names(wanted, available)


def test_genes_are_matched_through_the_symbols_of_either_side():
    frame = pd.DataFrame({"a_at": [1, 2, 3], "b_at": [3, 6, 5], "c_at": 0, "MYC": [7, 8, 9], "d_at": [4, 4, 5]})
    symbols = {"a_at": "TP53", "b_at": "TP53", "c_at": "TP53", "d_at": "TP53x"}
    matched, notes = match_genes(frame, ["9_at", "EGFR", "TP53", "d_at"], {"9_at": "MYC", "d_at": "TP53"}, symbols)
    assert matched.to_dict("list") == {"9_at": [7, 8, 9], "TP53": [2, 4, 4], "d_at": [2, 4, 4]}
    assert "TP53 to a_at + b_at + c_at" in notes[0]
    assert match_genes(frame, ["EGFR"], {}, {})[0].shape == (3, 0)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=12), st.integers(0, 99))
def test_probes_are_averaged_as_pandas_does(genes, seed):
    genes, rng = pd.factorize(np.array(genes))[0], np.random.default_rng(seed)
    values = rng.normal(size=(6, len(genes)))
    values[:3][rng.random((3, len(genes))) < 0.3] = np.nan
    np.testing.assert_allclose(average_probes(values, genes), pd.DataFrame(values.T).groupby(genes).mean().T)


@pytest.mark.parametrize(
    ("time", "status", "endpoint", "unit"),
    [
        ("time", "event", None, None),
        ("survival_months", "status", None, "months"),
        ("OS_MONTHS", "OS_STATUS", "os", "months"),
        ("PFI.time", "PFI", "pfi", None),
        ("days_to_death", "vital_status", "os", "days"),
        ("dss_years", "dead", "dss", "years"),
        ("Disease Free (Weeks)", "relapse", "dfs", "weeks"),
        ("t.dmfs", "e.dmfs", "mfs", None),
        ("days_to_recurrence", "recurrence_status", "rfs", "days"),
        ("time_5_years", "death_from_cancer", "dss", None),
        ("OS_MONTHS", "DFS_STATUS", None, "months"),
    ],
)
def test_endpoint_and_unit_come_from_names(time, status, endpoint, unit):
    assert (endpoint_of(time, status), unit_of(time)) == (endpoint, unit)


@pytest.mark.parametrize(
    "name", ["Censor (alive=0; dead=1)", "status (1 = dead, 0 = alive)", "Censor..alive.0..dead.1."]
)
def test_a_name_may_spell_out_its_codes(name):
    assert legend_of(name) == {"0": "alive", "1": "dead"}
