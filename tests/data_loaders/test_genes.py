import numpy as np
import pandas as pd
import pytest

from data_loaders import DataError, read_cohort


@pytest.fixture
def counts(X):
    return np.round(X**8 / 1e4)


def test_nothing_clinical_becomes_a_gene(save, X, outcome, assert_clean):
    rng = np.random.default_rng(1)
    table = outcome.assign(ldh=rng.integers(100, 900, 12), patient_id=range(500, 512), copy=outcome.time / 30.4)
    table = table.assign(age=rng.normal(60, 9, 12), hospital=list("ab") * 6, PFI=1, **{"PFI.time": 2.5}).join(X)
    data = read_cohort(save("one.csv", table.assign(Ki67=rng.random(12))), clinical_columns=["Ki67"])
    assert_clean(data)
    joined = data.with_clinical(["age", "ldh", "hospital", "Ki67"])
    assert joined.dtypes.tolist()[-4:] == [float, float, object, float]


def test_outcome_in_the_matrix_is_no_gene_even_with_a_clinical_file(read, X, outcome, assert_clean):
    assert_clean(read(X.assign(os_months=outcome.time / 30, dead=outcome.event)))


def test_doubtful_column_is_announced_and_removable(save, X, outcome, assert_clean):
    path = save("one.csv", outcome.assign(albumin=X.MYC / 2).join(X))
    assert "kept albumin among the genes" in read_cohort(path).account.warnings[0]
    assert_clean(read_cohort(path, not_genes=["albumin"]))
    with pytest.raises(DataError, match="no column 'albumen'"):
        read_cohort(path, not_genes=["albumen"])


@pytest.mark.parametrize(
    "name", ["OS9", "AGER", "STAG1", "TIMELESS", "DSS1", "T", "Os.12345.1.S1_at", "CENPA", "nan", "arm"]
)
def test_genes_that_look_like_clinical_words_stay(name, read, X):
    assert name in read(X.rename(columns={"MYC": name}).T).X


def test_gene_positions_are_no_samples(save, X):
    table = X.T.rename_axis("Geneid")
    table.insert(0, "Length", [2512, 1854, 3300, 4518, 3120])
    table.insert(0, "Chr", ["17", "6", "X", "8", "14"])
    assert read_cohort(save("counts.txt", table), require_outcome=False).X.equals(X)


def test_with_clinical_refusals(read, outcome):
    data = read(clinical=outcome.assign(age=[">89", *range(50, 61)], stage=["1", "2", "3a"] * 4, MYC=1))
    assert data.with_clinical("stage")["stage"].tolist() == ["1", "2", "3a"] * 4
    for name, cause in [("age", "'>89' for P-00"), ("sex", "It has: .*stage"), ("time", "outcome"), ("MYC", "both")]:
        with pytest.raises(DataError, match=cause):
            data.with_clinical([name])


def test_gaps_stay_gaps_and_mostly_missing_genes_go(read, X):
    X.iloc[:7, 0], X.iloc[:6, 1] = np.nan, np.nan
    assert read(X.T).X.equals(X.drop(columns="TP53"))
    assert read(X.T, known_genes=["TP53"]).X.equals(X)


def test_repeated_genes_are_averaged_over_the_values_they_have(read, X):
    X.iloc[:2, 0], X.iloc[1:3, 3] = np.nan, np.nan
    expected = X.assign(TP53=X[["TP53", "MYC"]].mean(axis=1)).drop(columns="MYC")
    for table in (X.rename(columns={"MYC": "TP53"}), X.rename(columns={"MYC": "TP53"}).T):
        pd.testing.assert_frame_equal(read(table).X, expected)


def test_counts_are_logged_once_and_the_choice_is_replayed(read, X, counts):
    trained = read(counts.T)
    assert trained.X.equals(np.log2(counts + 1))
    assert trained.subset(np.arange(len(trained.X)) < 5).preparation == {"transform": "log2"}
    assert read(X.T, preparation=trained.preparation).X.equals(np.log2(X + 1))
    assert read(counts.T, preparation={"transform": "none"}).X.equals(counts)
    assert read(X.T, preparation=trained.preparation, transform="none").X.equals(X)
    with pytest.raises(DataError, match="negative values"):
        read(X.T - 8, preparation=trained.preparation)


def test_one_outlier_does_not_cause_a_second_log(read, X):
    wide = pd.concat([X.add_suffix(f"_{copy}") for copy in range(9)], axis=1)
    wide.iloc[0, 0] = 999
    assert read(wide.T).preparation == {"transform": "none"}


def test_log_cpm(read, counts):
    data = read(counts.T, transform="logcpm")
    assert (2**data.X - 1).to_numpy() == pytest.approx(1e6 * counts.div(counts.sum(axis=1), axis=0).to_numpy())
    with pytest.raises(DataError, match="whole count matrix"):
        read(counts.T[:2], preparation=data.preparation)


@pytest.mark.parametrize("turn", [lambda frame: frame, pd.DataFrame.transpose])
@pytest.mark.parametrize("patients", [1, 12])
def test_lone_matrix_is_oriented_by_known_genes(turn, patients, save, X):
    path = save("new.csv", turn(X[:patients].rename(columns={"HLA-A": "HLA.A"})))
    data = read_cohort(path, require_outcome=False, known_genes=["HLA-A", "MYC"])
    assert data.X.equals(X[:patients])
    assert data.y is None
    with pytest.raises(DataError, match="--genes-in"):
        read_cohort(path, require_outcome=False)


def test_known_genes_match_across_ensembl_versions_but_not_ambiguously(read, X):
    assert "ENSG01.7" in read(X.rename(columns={"MYC": "ENSG01.9"}).T, known_genes=["ENSG01.7"]).X
    with pytest.raises(DataError, match="collide"):
        read(X.rename(columns={"MYC": "HLA A"}).T, known_genes=["HLA.A"])


@pytest.mark.parametrize("header", ["", "probe,symbol\n"])
def test_symbols(header, read, save, X):
    path = save("symbols.csv", f"{header}007,TP53\n1_at,MYC\n1_at,MYCN\n2_at,\n9_at,EGFR\n")
    data = read(X.set_axis(["007", "1_at", "2_at", "3_at", "4_at"], axis=1).T, symbols=path)
    assert data.symbols == {"007": "TP53", "1_at": "MYC /// MYCN"}
    with pytest.raises(DataError, match="none of the probes"):
        read(X.add_suffix("_x").T, symbols=path)
