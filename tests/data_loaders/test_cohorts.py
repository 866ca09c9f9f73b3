import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from data_loaders import DataError, read_cohorts, read_each_cohort, read_formula
from survsel.cli.main import main

GENES = ["HLA-A", *(f"GEN{number}" for number in range(1, 60))]


@pytest.fixture
def study(make_cohort):
    """Three cohorts, each as [expression, clinical, its other cells in the cohorts file]."""
    cohorts = {}
    for seed, name in enumerate("abc"):
        X, y = make_cohort(30, 60, seed=seed)
        clinical = pd.DataFrame({"os_months": y["time"] * 20, "os_status": y["event"] * 1}, X.index)
        cohorts[name] = [X.set_axis(GENES, axis=1).round(4), clinical, {}]
    return cohorts


@pytest.fixture
def listing(study, save, tmp_path):
    """Write the study as it is now, and return its cohorts file."""
    (tmp_path / "files").mkdir()

    def write():
        rows = []
        for name, (X, clinical, cells) in study.items():
            save(f"files/{name}_e.csv", X.T), save(f"files/{name}_c.csv", clinical)
            rows.append({"name": name, "expression": f"files/{name}_e.csv", "clinical": f"files/{name}_c.csv"} | cells)
        return save("cohorts.csv", pd.DataFrame(rows).to_csv(index=False))

    return write


def stacked(study, part):
    return pd.concat([cohort[part] for cohort in study.values()])


def test_cohorts_are_stacked_on_all_their_genes(study, listing):
    study["a"][0] = study["a"][0].iloc[:, 10:20]
    data = read_cohorts(listing())
    pd.testing.assert_frame_equal(data.X, stacked(study, 0))
    assert data.times == pytest.approx(stacked(study, 1)["os_months"].to_numpy())
    assert data.with_clinical("cohort")["cohort"].tolist() == sorted("abc" * 30)
    assert (data.origin.endpoint, data.origin.time_unit, data.account.warnings) == ("os", "months", [])
    assert (len(data.account.files), data.cohorts["a"].X.shape, data.preparation) == (7, (30, 10), {})


def test_each_row_has_its_own_options_over_the_defaults(study, listing):
    expected = stacked(study, 1)
    for name, days, code in [("a", 30.4375, 1), ("b", 1, 2), ("c", 1 / 12, 1)]:
        clinical = study[name][1]
        study[name][1] = pd.DataFrame({"time": clinical.os_months * days, "event": clinical.os_status + code - 1})
    study["b"][2], study["c"][2] = {"Time unit": "Months", "event-value": "2"}, {"Time unit": "years"}
    data = read_cohorts(listing(), time_unit="days")
    assert data.times == pytest.approx(expected.os_months.to_numpy() * 30.4375)
    assert data.y["event"].tolist() == (expected.os_status == 1).tolist()
    assert read_each_cohort(listing())["c"].origin.time_unit == "years"


def test_several_codes_in_one_cell(study, listing):
    clinical = study["a"][1]
    study["a"][1:] = clinical.assign(os_status=[0, 1, 2] * 10), {"event_value": "1", "censored_value": "0,2"}
    assert read_each_cohort(listing())["a"].y["event"].tolist() == [False, True, False] * 10


def test_units_and_endpoints_are_reconciled_or_refused(study, listing):
    study["b"][1].columns = ["rfs_months", "rfs_status"]
    with pytest.raises(DataError, match="b: relapse-free survival"):
        read_cohorts(listing())
    study["b"][1].columns = ["time", "event"]
    with pytest.raises(DataError, match="time unit of b is unknown"):
        read_cohorts(listing())
    assert "of b name no endpoint" in read_cohorts(listing(), time_unit="months").account.warnings[0]
    study["a"][1].columns = study["c"][1].columns = ["time", "event"]
    assert "No cohort names its time unit" in read_cohorts(listing()).account.warnings[0]
    study["b"][1]["time"] *= 30
    with pytest.raises(DataError, match=r"in b but .* units may differ"):
        read_cohorts(listing())


def test_genes_get_one_name(study, listing, save):
    expected = stacked(study, 0)
    study["a"][0] = study["a"][0].rename(columns={"HLA-A": "HLA.A"})
    ids = [f"ENSG{number:011}" for number in range(60)]
    X = study["b"][0].set_axis([f"{name}.7" for name in ids], axis=1)
    study["b"][0] = X.assign(**{ids[1] + ".7": X.iloc[:, 1] + 1, "1007_at": X.iloc[:, 1] - 1})
    study["c"][0].columns = [f"{name}.2" for name in ids]
    with pytest.raises(DataError, match=r"b shares only 0 gene names.*ENSG.*symbols"):
        read_cohorts(listing())
    symbols = save("symbols.csv", pd.Series([*GENES, "GEN1"], [*ids, "1007_at"]).to_csv(header=False))
    pd.testing.assert_frame_equal(read_cohorts(listing(), symbols=symbols).X, expected)
    study["b"][2] = {"symbols": "symbols.csv"}
    pd.testing.assert_frame_equal(read_cohorts(listing()).X, expected)


@pytest.mark.parametrize("roles", ["bc", "c"])
def test_a_test_cohort_lends_only_its_gene_names(roles, study, listing):
    for name in roles:
        study[name][2] = {"role": "test"}
    study["c"][0] = study["c"][0].iloc[:, :40].copy()
    before = read_cohorts(listing())
    assert (list(before.X), before.tests, len(before.X)) == (GENES[:40], list(roles), 90 - 30 * len(roles))
    X, clinical, _ = study["c"]
    X.iloc[:5], clinical.iloc[:5] = study["a"][0].iloc[:5, :40].to_numpy(), study["a"][1][:5].to_numpy()
    X["GEN1"], X["GEN2"], X["GEN3"] = np.nan, 0.0, clinical["os_months"]
    after = read_cohorts(listing())
    assert after.X.equals(before.X)
    assert (after.y.tolist(), after.origin) == (before.y.tolist(), before.origin)
    assert list(after.cohorts["c"].X.index) == list(X.index[5:])


def test_equal_row_names_are_not_one_patient(study, listing):
    for cohort in study.values():
        cohort[0].index = cohort[1].index = [f"P{row}" for row in range(30)]
    data = read_cohorts(listing())
    assert (list(data.X.index[::30]), data.account.warnings) == (["a:P0", "b:P0", "c:P0"], [])


@pytest.mark.parametrize("evidence", ["values", "ids and outcome", "accessions"])
def test_shared_patients_count_once(evidence, study, listing):
    (X, clinical, _), (other, others, _) = study["a"], study["c"]
    if evidence == "accessions":
        X.index = clinical.index = [f"GSM{row}" for row in range(30)]
    else:
        others.iloc[:4] = clinical[:4].to_numpy()
    if evidence == "values":
        other.iloc[:4] = X[:4].to_numpy()
        study["c"][0] = other * 2 + 5
    else:
        other.index = others.index = [*X.index[:4], *other.index[4:]]
    data = read_cohorts(listing())
    assert list(data.X.index) == [*X.index, *study["b"][0].index, *other.index[4:]]
    assert "c shares 4 patients with a" in data.account.warnings[0]
    assert list(data.account.exclusions.values()) == [4]


def test_clinical_columns_are_aligned(study, listing):
    study["a"][1] = study["a"][1].assign(sex=["M", "F"] * 15, stage=["II", "III"] * 15, age=range(40, 70))
    study["b"][1] = study["b"][1].assign(Gender=["male", "female"] * 15, Stage=[2, 3] * 15, AGE=range(40, 70))
    data = read_cohorts(listing(), clinical_columns=["age"])
    assert data.clinical[["sex", "stage"]][:60].to_numpy().tolist() == [["M", "II"], ["F", "III"]] * 30
    assert data.account.warnings == ["age is missing for every patient of c."]
    study["b"][1]["AGE"] *= 365
    with pytest.raises(DataError, match="units seem to differ"):
        read_cohorts(listing(), clinical_columns=["age"])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"role": "maybe"}, "Write train or test"),
        ({"set": "Test"}, "Did you mean 'role'"),
        ({"name": "a"}, "Two cohorts are named a"),
        ({"time_units": "days"}, "Did you mean 'time_unit'"),
        ({"expression": "absent.csv"}, "Cohort b: .*absent.csv does not exist"),
        ({"expression": ""}, "needs a name and an expression file"),
    ],
)
def test_faults_of_the_cohorts_file_are_named(cells, cause, study, listing):
    study["b"][2] = cells
    with pytest.raises(DataError, match=cause):
        read_cohorts(listing())


def test_inspect(study, listing):
    study["c"][2] = {"role": "test"}
    for cohort in study.values():
        cohort[1]["arm"] = ["x", "y", "z"] * 10
    done = CliRunner().invoke(main, ["inspect", "--cohorts", str(listing()), "--keep", "arm=x,y", "--json"])
    facts = json.loads(done.stdout)
    assert (facts["patients"], facts["cohorts"]["c"]["role"], facts["cohorts"]["c"]["patients"]) == (40, "test", 20)


def test_adding_a_small_panel_does_not_cut_the_candidates(shared_data, save):
    names, folder = ["ovarian_gse19829", "ovarian_tcga"], shared_data / "cohorts"
    rows = [f"{name},{folder / name}.expression.tsv.gz,{folder / name}.clinical.csv\n" for name in names]
    data = read_cohorts(save("cohorts.csv", "".join(["name,expression,clinical\n", *rows])))
    assert len(data.X) == 42 + 511
    assert data.X.shape[1] > 8380


@pytest.mark.parametrize(
    "text",
    [
        "gene,coefficient\nCHI3L1,0.4\nHLA-A,-0.3\n",
        "Table 2\n\nGene symbol;HR;Coef\nCHI3L1;1,49;0,4\nHLA-A;0,74;-0,3\n",
        "gene,coefficient\nCHI3L1,0.4\nHLA-A,-0.3\nTotal,0.1\n",
        "Gene\tBeta\nCHI3L1\t0.4\nHLA-A\t\N{MINUS SIGN}0.3\n",
        '"","s1"\n"(Intercept)",2\n"CHI3L1",0.4\n"MYC",0\n"HLA-A",-0.3\n',
        '"","gene","coefficient"\n"1","CHI3L1",0.4\n"2","HLA-A",-0.3\n',
    ],
)
def test_formula(text, save):
    assert read_formula(save("formula.csv", text)) == ({"CHI3L1": 0.4, "HLA-A": -0.3}, None, None, {})


def test_formula_with_its_scaling(save):
    path = save("genes.csv", "gene,symbol,coefficient,center,scale,frequency\n7157,TP53,0.4,8.5,2,0.9\n")
    assert read_formula(path) == ({"7157": 0.4}, {"7157": 8.5}, {"7157": 2}, {"7157": "TP53"})


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("gene,HR\nMYC,1.4", "logarithm of a hazard ratio"),
        ("gene,coef\nMYC,1\nMYC,2", "MYC more than once"),
        ("gene,coef\nMYC,1\nEGFR,", "coef of EGFR"),
        ("gene,coef,scale\nMYC,1,0", "not positive"),
    ],
)
def test_formula_refusals(rows, cause, save):
    with pytest.raises(DataError, match=cause):
        read_formula(save("formula.csv", rows))
