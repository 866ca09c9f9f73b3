import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone

from data_loaders import read_cohort, read_cohorts
from data_loaders.published import downloads
from survsel import CoxSelector, InputError, Signature, apply, gene_tests, validate
from survsel.cli.main import main
from survsel.errors import DataError
from survsel.methods.knowledge import as_tables, tcga_tables

EFFECTS = np.tile([0.3, -0.3], 15)  # too many and too weak for a small cohort to find alone
QUICK = {"repeats": 1, "baselines": None, "n_jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def hospital(make_cohort):
    return lambda patients, seed: make_cohort(patients, 400, EFFECTS, seed)


@pytest.fixture(scope="module")
def table(hospital):
    return gene_tests(*hospital(1000, 99))


def files_of(shared_data, name):
    return [shared_data / "cohorts" / f"{name}.{kind}" for kind in ("expression.tsv.gz", "clinical.csv")]


def weights(selector):
    return {row["table"]: row["weight"] for row in selector.tuning_["prior"]}


def test_a_true_table_helps_in_new_patients_and_a_wrong_one_does_no_harm(hospital, table):
    z, new = table.set_index("gene")["z"], hospital(1500, 50)
    priors = {"none": None, "true": z, "reversed": -z, "shuffled": z.set_axis(z.sample(frac=1, random_state=0).index)}
    fits = {
        name: [CoxSelector(prior=one).fit(*hospital(100, seed)) for seed in range(6)] for name, one in priors.items()
    }
    c = {name: np.mean([fit.score(*new) for fit in own]) for name, own in fits.items()}
    assert c["true"] > c["none"] + 0.05
    assert min(c["reversed"], c["shuffled"]) > c["none"] - 0.005
    assert all(weights(fit)["your table"] > 0.2 for fit in fits["true"])
    assert all(weights(fit)["your table"] == 0 for fit in fits["reversed"])


def test_each_of_several_tables_gets_its_own_weight(hospital, table):
    z = table.set_index("gene")["z"]
    draws = np.random.default_rng(0).normal(size=(10, len(z)))
    selectors = (clone(CoxSelector(prior=pd.DataFrame({"good": z, "noise": noise}))) for noise in draws)
    found = pd.DataFrame(weights(selector.fit(*hospital(200, 1))) for selector in selectors).mean()
    assert found["your table: good"] > 0.3 > 0.05 > found["your table: noise"]


def test_the_rival_is_the_same_method_without_the_prior(hospital, table):
    X, y = hospital(100, 1)
    result, plain = (validate(CoxSelector(prior=prior), X, y, **QUICK) for prior in (table, None))
    c = result.summary.query("metric == 'harrell_c'").set_index("method")["estimate"]
    assert c["survsel"] > c["without_prior"] == plain.harrell_c.estimate
    assert result.baselines["without_prior"].genes == plain.genes
    assert "only if the prior saw none of these patients" in result.verdict.text
    assert "prior" not in plain.tables


def test_the_weight_is_learnt_without_the_held_out_outcomes(hospital, table):
    X, y = hospital(160, 1)
    changed, split = y.copy(), [(np.arange(120), np.arange(120, 160))]
    changed[120:] = y[120:][::-1]
    one, other = (validate(CoxSelector(prior=table), X, own, cv=split, **QUICK) for own in (y, changed))
    assert weights(one.selector) != weights(other.selector)
    pd.testing.assert_series_equal(*(result.tables["risk_scores"]["held_out_risk"] for result in (one, other)))


def test_a_prior_finds_nothing_in_noise(make_cohort, table):
    runs = [validate(CoxSelector(prior=table), *make_cohort(100, 400, (), seed), **QUICK) for seed in range(12)]
    assert np.mean([run.harrell_c.estimate for run in runs]) == pytest.approx(0.5, abs=0.03)
    assert sum(run.harrell_c.lower > 0.5 for run in runs) <= 1


@pytest.mark.parametrize(("patients", "genes"), [(40, 1000), (120, 40), (400, 15)])
def test_a_cohorts_own_tests_are_refused_and_a_strangers_are_not(make_cohort, patients, genes):
    for seed in range(5):
        X, y = make_cohort(patients, genes, seed=seed)
        own = gene_tests(X, y)
        for prior in (own, own.head(15), own.set_index("gene")["z"] / 7):
            with pytest.raises(InputError, match="computed from some or all of these patients"):
                CoxSelector(prior=prior).fit(X, y)
        assert CoxSelector(prior=gene_tests(*make_cohort(500, genes, seed=9))).fit(X, y).genes_


def test_a_column_that_saw_some_of_the_patients_is_left_out(hospital, table):
    X, y = hospital(300, 1)
    studies = pd.DataFrame({"far": table.set_index("gene")["z"], "near": gene_tests(X, y).set_index("gene")["z"]})
    selector = CoxSelector(prior=studies).fit(X[:100], y[:100])
    assert list(weights(selector)) == ["your table: far"]
    assert any("leaves out your table: near" in note for note in selector.notes_)


def test_apply_refuses_patients_whom_the_prior_saw(hospital, tmp_path):
    lender, path = hospital(150, 7), tmp_path / "lent.csv"
    gene_tests(*lender).to_csv(path, index=False)
    CoxSelector(prior=path).fit(*hospital(100, 1)).signature_.save(tmp_path / "signature.json")
    text, signature = (tmp_path / "signature.json").read_text(), Signature.load(tmp_path / "signature.json")
    assert tmp_path.name not in text
    assert json.loads(text)["provenance"]["settings"]["prior"] == ["lent.csv"]
    path.unlink()
    plain = CoxSelector().fit(*hospital(100, 1))
    for ours, rivals in ((signature, None), (plain, {"other": signature})):
        with pytest.raises(InputError, match=r"borrowed from lent\.csv"):
            apply(ours, *lender, rivals=rivals)
    assert len(apply(signature, lender[0]).tables["risk_scores"]) == 150
    assert "only if the prior saw none" in apply(signature, *hospital(400, 2)).verdict.text


@pytest.mark.parametrize(
    ("name", "own"), [("bladder_tcga", {"BLCA"}), ("colorectal_tcga", {"COAD", "READ"}), ("pancreas_tcga", {"PAAD"})]
)
def test_no_tcga_cohort_is_helped_by_its_own_column(shared_data, name, own):
    data = read_cohort(*files_of(shared_data, name))
    for X in (data.X, data.X.reset_index(drop=True)):
        for prior in ("tcga", f"tcga:{min(own)}"):
            selector = CoxSelector(prior=prior).fit(X, data.y)
            assert set(selector.tuning_["prior_record"]["tcga_left_out"]) == own
            assert list(weights(selector)) == [f"{21 - len(own)} TCGA cancers together"]


def test_barcodes_that_the_values_do_not_place_are_refused(shared_data):
    data = read_cohort(*files_of(shared_data, "bladder_tcga"))
    with pytest.raises(InputError, match="TCGA barcodes"):
        CoxSelector(prior="tcga").fit(data.X, np.random.default_rng(0).permutation(data.y))


def test_a_tcga_test_cohort_loses_its_column_and_apply_refuses_it(shared_data, tmp_path, monkeypatch):
    paths = {name: files_of(shared_data, f"bladder_{name}") for name in ("gse1827", "tcga", "imvigor210")}
    rows = [("geo", *paths["gse1827"], "train"), ("atlas", *paths["tcga"], "test")]
    pd.DataFrame(rows, columns=["name", "expression", "clinical", "role"]).to_csv(tmp_path / "both.csv", index=False)
    result = validate(CoxSelector(prior="tcga:BLCA", cohort="cohort"), read_cohorts(tmp_path / "both.csv"), **QUICK)
    assert list(weights(result.selector)) == ["20 TCGA cancers together"]
    assert "without_prior" in set(result.tests.summary["method"])

    training, atlas, other = (read_cohort(*files) for files in paths.values())
    how = {"scaling": "cohort", "allow_missing": True}
    shared = list(training.X.columns.intersection(atlas.X.columns).intersection(other.X.columns))
    selector = CoxSelector(prior="tcga:blca", candidates=shared).fit(training)
    assert list(weights(selector)) == ["TCGA's BLCA", "20 TCGA cancers together"]
    for X in (atlas.X, atlas.X.reset_index(drop=True)):
        with pytest.raises(InputError, match="borrowed from TCGA's BLCA"):
            apply(selector, X, atlas.y, **how)
    assert apply(selector, other, **how).evaluation == "external"

    def offline(file, address):
        raise DataError("Could not download it.")

    monkeypatch.setattr(downloads, "fetch", offline)
    tcga_tables.cache_clear()
    with pytest.raises(InputError, match="Could not download"):
        apply(selector, other, **how)


def test_tcgas_files_become_signed_z_by_symbol(shared_data, run_r):
    code = 'd <- read.delim("prior/LGG/coeffs_pvalues.txt", header = FALSE); d <- d[match(c(1116, 10683), d$V1), ]'
    expected = run_r(f"{code}; cat(sign(d$V2) * qnorm(d$V3 / 2, lower.tail = FALSE))", shared_data).split()
    assert list(tcga_tables().loc[["CHI3L1", "DLL3"], "LGG"]) == pytest.approx([float(z) for z in expected])


def test_genes_are_matched_by_id_and_through_symbols(make_cohort):
    X, y = make_cohort(genes=4)
    X.columns = ["TP53", "ENSG00000146648", "MLL", "unknown"]
    z = pd.DataFrame({"entrez_id": [7157, 1956, 4297, 4609], "z": [3.0, -3.0, 3.0, 0.0]})
    assert CoxSelector(prior=z).fit(X, y).tuning_["prior"][0]["n_genes"] == 3
    probes = pd.DataFrame({"gene": ["a_at", "b_at"], "symbol": ["TP53", "TP53"], "z": [1.0, 2.0], "p": 0.5})
    assert as_tables(probes, "lent")["lent"].to_dict() == {"a_at": 1.0, "b_at": 2.0, "TP53": 1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,hazard_ratio,p\ng0,1.2,0.1\ng1,0.8,0.2", "hazard_ratio holds no signed z"),
        ("gene,z\ng0,high\ng1,2\ng2,1", "holds high"),
        ("a,b\n1,-2\n-1,2", "needs a column gene"),
        ("gene,z\nTP53,1\nMYC,-1", "no gene in common"),
    ],
)
def test_a_file_that_is_no_prior_is_refused(make_cohort, tmp_path, text, message):
    (tmp_path / "prior.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        CoxSelector(prior=tmp_path / "prior.csv").fit(*make_cohort())


def test_one_run_lends_to_another_through_the_command(hospital, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def select(name, *more):
        line = f"select --expression {name}.csv --repeats 1 --jobs 1 --baselines none"
        return CliRunner().invoke(main, [*line.split(), *more])

    for seed, name in enumerate(("north", "south")):
        X, y = hospital(200, seed)
        X.assign(os_months=y["time"], os_status=y["event"]).rename_axis("id").to_csv(f"{name}.csv")
    assert select("north", "--out", "first", "--no-report").exit_code == 0
    assert select("south", "--out", "second", "--prior", "first/gene_tests.csv").exit_code == 0
    assert pd.read_csv("second/prior.csv").set_index("table").loc["gene_tests.csv", "weight"] > 0.1
    assert "Prior knowledge" in (tmp_path / "second/report.html").read_text()
    refused = select("north", "--out", "third", "--prior", "first/gene_tests.csv")
    assert (refused.exit_code, "was computed from" in refused.output) == (2, True)
