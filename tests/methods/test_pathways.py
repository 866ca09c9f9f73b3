import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from data_loaders import read_cohort
from data_loaders.knowledge import read_gene_sets
from survsel import CoxSelector, InputError, describe, gene_tests
from survsel.cli.main import main


def described(X, y, sets, **settings):
    return describe(CoxSelector(n_genes=3, **settings).fit(X, y), X, y, gene_sets=sets)


@pytest.fixture(scope="module")
def lung(shared_data):
    files = (shared_data / "cohorts" / f"lung_gse50081.{kind}" for kind in ("expression.tsv.gz", "clinical.csv"))
    return read_cohort(*files)


@pytest.mark.parametrize("self_normalising", [False, True])
def test_a_set_is_tested_as_the_mean_of_its_standardised_genes(make_platforms, self_normalising):
    X, y = make_platforms()
    X["age"] = np.random.default_rng(0).normal(60, 10, len(X)) + 5 * X["g0"]
    sets = {"some": ["g0", "g2", "g5", "g6", "g7", "g7", "absent"], "rest": list(X.columns[10:40]), "small": ["g1"]}
    result = described(X, y, sets, cohort="cohort", covariates="age", self_normalising=self_normalising)
    table, genes = result.tables["pathways"].set_index("set"), X.filter(regex=r"^g\d")
    genes = genes.groupby(X["cohort"]).transform(lambda values: (values - values.mean()) / values.std())
    means = pd.DataFrame({name: genes.filter(set(sets[name])).mean(axis=1) for name in ("some", "rest")})
    expected = gene_tests(means.join(X[["age", "cohort"]]), y, "age", cohort="cohort").set_index("gene")
    figures = ["hazard_ratio", "z", "p", "fdr", "z_b"]
    np.testing.assert_allclose(table.loc[expected.index, figures], expected[figures], rtol=1e-6)
    assert table["n_genes"].to_dict() == {"some": 5, "rest": 30, "small": 1}
    assert "fewer than 5" in table.loc["small", "note"]
    both = means.assign(score=result.tables["risk_scores"]["gene_score"].to_numpy()).groupby(X["cohort"])
    score = both["score"].transform(lambda values: values - values.mean())
    correlation = score.corr(both["some"].transform(lambda values: values / values.std()))
    assert table.loc["some", "score_correlation"] == pytest.approx(correlation, abs=1e-9)


def test_shuffled_outcomes_in_a_real_matrix_show_no_pathway(lung):
    rng, X = np.random.default_rng(0), lung.X.iloc[:, ::3]
    runs = [described(X, rng.permutation(lung.y), "hallmark").tables["pathways"] for _ in range(30)]
    assert sum(run["fdr"].min() < 0.05 for run in runs) <= 3
    assert 0.02 < np.mean([(run["p"].dropna() < 0.05).mean() for run in runs]) < 0.09


def test_a_planted_pathway_comes_first_and_is_what_the_score_stands_for(lung, shared_data):
    name, rng, y = "HALLMARK_INTERFERON_ALPHA_RESPONSE", np.random.default_rng(0), lung.y.copy()
    members = lung.X.filter(read_gene_sets(shared_data / "annotation" / "H.gmt")[name])
    risk = ((members - members.mean()) / members.std()).mean(axis=1)
    y["time"], y["event"] = rng.exponential(np.exp(1.2 * risk / risk.std())), rng.random(len(y)) < 0.8
    result = described(lung.X, y, "hallmark")
    table = result.tables["pathways"].set_index("set")
    assert table.index[0] == table["score_correlation"].idxmin() == name
    assert any(f"led by {name} (better if high)" in sentence for sentence in result.findings)


def test_the_command_reads_a_gmt_file_through_symbols(make_cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_cohort(genes=12, effects=[0.5] * 6)
    X.assign(os_months=y["time"], os_status=y["event"]).rename_axis("id").to_csv("table.csv")
    symbols = ["TP53", "TP53", "KMT2A", "EGFR", "MYC", "PTEN", "IDH1", "ATM", "KRAS", "BRAF", "RB1", "APC"]
    pd.DataFrame({"probe": X.columns, "symbol": symbols}).to_csv("symbols.csv", index=False)
    sets = "<b>bad</b>\t\tTP53\tMLL\tEGFR\tMYC\tPTEN\t\r\n\r\nother\tna\tIDH1\tATM\tKRAS\tBRAF\tRB1\r\n"
    (tmp_path / "sets.gmt").write_text(sets, encoding="utf-8-sig")
    line = "select --expression table.csv --symbols symbols.csv --gene-sets sets.gmt --no-validate --out out"
    assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0
    assert pd.read_csv("out/pathways.csv")[["set", "n_genes"]].to_numpy().tolist() == [["<b>bad</b>", 6], ["other", 5]]
    assert "<b>bad" not in (tmp_path / "out/report.html").read_text()
    assert list(pd.read_csv("out/gene_tests.rnk", sep="\t", header=None)[0].sort_values()) == sorted(set(symbols))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,na,g0,g1,g2,g3,g4", "Line 1"),
        ("a\tna\tg0\na\tna\tg1", "Line 2"),
        ("a\tna\tTP53\tg1", "No gene set has 5 genes in common"),
        (None, "sets.gmt"),
    ],
)
def test_sets_that_cannot_be_used_are_refused(make_cohort, tmp_path, text, message):
    if text:
        (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(InputError, match=message):
        described(*make_cohort(), tmp_path / "sets.gmt")
