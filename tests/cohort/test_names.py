import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survsel.cohort.hgnc import human_genes
from survsel.cohort.names import average_probes, find_names, find_spellings, match_genes, r_name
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


@pytest.mark.parametrize(
    "other",
    [
        "CTGF",
        "IGFBP8",
        "ENSG00000118523.6",
        "1490",
        "X1490",
        "P29279",
        "CTGF|1490",
        "?|1490",
        "CCN2 (1490)",
        "ENSG00000118523_CCN2",
        "CTGF /// LOC1",
        "CCN2;CCN3",
        "sp|P29279|CCN2_HUMAN",
    ],
)
def test_a_gene_is_found_under_any_of_its_names(other):
    assert find_names(["CCN2", "MYC"], ["EGFR", other]) == {"CCN2": other}
    assert find_names([other], ["EGFR", "CCN2"]) == {other: "CCN2"}


@pytest.mark.parametrize(
    ("wanted", "available", "found"),
    [
        (["CTGF"], ["CCN2", "CTGF"], {"CTGF": "CTGF"}),
        (["CTGF", "CCN2"], ["CCN2"], {"CCN2": "CCN2"}),
        (["1490"], ["IGFBP8", "CTGF", "CCN2 /// MYC"], {"1490": "CTGF"}),
        (["ERBB2", "ESR1", "EREG"], ["HER2", "ER"], {"ERBB2": "HER2"}),
        (["KMT2B", "KMT2D"], ["MLL4"], {}),  # an alias of both
        (["EPRS1"], ["QARS"], {}),  # a previous symbol of QARS1 too
        (["A1BG", "A2M"], [str(number) for number in range(1, 200)], {}),  # probe numbers
        (["A1BG", "A2M"], ["x1", "x2"], {}),
        (["sp|Q9Z000|A_HUMAN", "AKT1|Akt_pS473"], ["sp|Q9Z001|B_HUMAN", "AKT1|Akt_pT308"], {}),
        (["Ctgf", "Myc"], ["Ccn2", "Egfr"], {}),  # mice
        (["Hba-a1"], ["Hba-a1 /// Hba-a2"], {"Hba-a1": "Hba-a1 /// Hba-a2"}),
    ],
)
def test_the_surest_name_wins_and_a_doubtful_one_is_not_guessed(wanted, available, found):
    assert find_names(wanted, available) == found


def test_synonyms_that_tie_are_refused_or_left_out():
    wanted, available = ["CCN2", "A-1", "A.1", "TP53"], ["ENSG00000118523", "P29279", "A.1", "7157"]
    with pytest.raises(InputError, match="ENSG00000118523, P29279 stand for the same gene"):
        find_names(wanted, available)
    assert find_names(wanted, available, refuse_ties=False) == {"A.1": "A.1", "TP53": "7157"}


def test_exact_names_and_clinical_columns_need_no_gene_table():
    human_genes.cache_clear()
    assert find_names(["MYC"], ["EGFR", "MYC"]) == {"MYC": "MYC"}
    assert find_spellings(["HER2", "age"], ["ERBB2", "Age"]) == {"age": "Age"}
    assert human_genes.cache_info().misses == 0


def test_every_entrez_id_of_hgnc_finds_its_symbol(shared_data):
    hgnc = pd.read_csv(shared_data / "annotation/hgnc.tsv.gz", sep="\t", dtype=str).dropna(subset="entrez_id")
    assert find_names(list(hgnc.entrez_id), list(hgnc.symbol)) == dict(zip(hgnc.entrez_id, hgnc.symbol, strict=True))
