"""Counts are freed of depth, and Ct values are turned the right way up."""

import numpy as np
import pandas as pd
import pytest

from data_loaders import read_cohort, read_cohorts
from survsel import CoxSelector, Signature, apply
from survsel.cohort.cohort import Roles
from survsel.cohort.intake import training_cohort
from survsel.errors import InputError


def sequenced(seed=0, patients=150, genes=300, effect=0.0, level=5):
    """Counts at depths that differ tenfold. The hazard follows five genes by ``effect``, or else the depth."""
    rng = np.random.default_rng(seed)
    depth, own = rng.uniform(0, np.log(10), patients), rng.normal(size=(patients, genes))
    levels = np.random.default_rng(0).normal(level, 1, genes)
    counts = rng.poisson(np.exp(levels + 0.4 * own + depth[:, None]))
    death = rng.exponential(np.exp(-effect * own[:, :5].sum(axis=1) if effect else -1.5 * depth))
    X = pd.DataFrame(counts, [f"S{seed}-{row}" for row in range(patients)], [f"GN{n}" for n in range(genes)])
    return X.rename_axis("sample"), pd.DataFrame({"event": rng.random(patients) < 0.8, "time": death}, X.index)


def written(folder, name, table):
    table.to_csv(folder / name)
    return folder / name


def risks(signature, X, **options):
    return apply(signature, X, **options).tables["risk_scores"]["risk"].to_numpy()


def read_for(signature, path, **options):
    return read_cohort(
        path, preparation=signature.replay(), known_genes=signature.genes, require_outcome=False, **options
    )


def test_counts_become_edgers_counts_per_million_by_either_way_in(run_r, tmp_path):
    X, y = sequenced()
    written(tmp_path, "counts.csv", X.T)
    run_r("library(edgeR); write.csv(t(cpm(read.csv('counts.csv', row.names=1))), 'cpm.csv')", tmp_path)
    expected = np.log2(pd.read_csv(tmp_path / "cpm.csv", index_col=0) + 1)
    extras = X.assign(**{"ERCC-00002": X["GN1"] * 9, "__no_feature": X["GN2"] * 99})
    from_file = read_cohort(written(tmp_path, "e.csv", extras.T), written(tmp_path, "c.csv", y)).X
    for found in (from_file, training_cohort(extras, y, Roles()).frame()):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("change", "transform"),
    [
        (lambda X: X * 1.013, "logcpm"),
        (lambda X: X.div(X.sum(axis=1), axis=0) * 1e6, "log2"),
        (lambda X: X.iloc[:, :12], "log2"),
        (lambda X: X * 1000 + 5000, "log2"),
    ],
    ids=["estimated counts", "per million already", "a panel", "intensities"],
)
def test_only_values_that_show_their_depth_are_divided_by_it(change, transform):
    X, y = sequenced()
    assert training_cohort(change(X), y, Roles()).origin.preparation["transform"] == transform


def test_depth_is_not_taken_for_biology_and_hides_no_gene():
    (X, y), (new, outcome) = sequenced(1), sequenced(2, patients=600)
    assert CoxSelector().fit(X, y).score(new, outcome) == pytest.approx(0.5, abs=0.05)
    assert CoxSelector().fit(np.log2(X + 1), y).score(np.log2(new + 1), outcome) > 0.65
    found = CoxSelector(n_genes=5).fit(*sequenced(3, effect=0.8)).signature_.genes
    assert set(found) == {f"GN{n}" for n in range(5)}


def test_faint_genes_do_not_bring_depth_back(tmp_path):
    (X, y), (new, outcome) = sequenced(1, level=1), sequenced(2, patients=600, level=1)
    selector = CoxSelector().fit(X, y)
    assert selector.score(new, outcome) == pytest.approx(0.5, abs=0.05)
    plain = read_cohort(written(tmp_path, "e.csv", X), written(tmp_path, "c.csv", y), transform="logcpm")
    assert CoxSelector().fit(plain).score(new, outcome) > 0.58
    selector.signature_.save(tmp_path / "s.json")
    stored, deep = Signature.load(tmp_path / "s.json"), 1000 * new[:1]
    np.testing.assert_allclose(risks(stored, deep), selector.predict(new)[:1])


@pytest.mark.parametrize("cohorts", [1, 2])
def test_one_patients_counts_give_the_risk_that_they_had_in_training(cohorts, tmp_path):
    X, y = sequenced(effect=0.8)
    X = X.rename(columns={"GN7": "OSM", "GN8": "FUS"}).assign(cohort=np.arange(len(X)) % cohorts)
    roles = {"cohort": "cohort"} if cohorts > 1 else {}
    signature = CoxSelector(n_genes=5, **roles).fit(X, y).signature_
    genes = X.drop(columns="cohort")
    logged = np.log2(genes.div(genes.sum(axis=1), axis=0) * 1e6 + 1).assign(cohort=X["cohort"])
    np.testing.assert_allclose(signature.predict(X[:1]), signature.predict(logged)[:1])
    with pytest.raises(InputError, match="whole count matrix"):
        signature.predict(X[[*signature.genes, "cohort"]])
    if cohorts == 1:
        deeper = read_for(signature, written(tmp_path, "one.csv", 7 * genes[:1].T))
        np.testing.assert_allclose(risks(signature, deeper), signature.predict(logged)[:1])
        with pytest.raises(InputError, match="do not add up to a million"):
            apply(signature, np.log2(genes[:1] + 1))


def test_a_signature_of_logged_counts_keeps_its_transform(tmp_path):
    X, y = sequenced(effect=0.8)
    data = read_cohort(written(tmp_path, "e.csv", X), written(tmp_path, "c.csv", y), transform="log2")
    signature, new = CoxSelector(n_genes=5).fit(data).signature_, sequenced(5)[0]
    by_hand = (np.log2(new[signature.genes] + 1) - signature.centers) / signature.scales @ signature.coefficients
    np.testing.assert_allclose(signature.predict(new), by_hand)
    np.testing.assert_allclose(risks(signature, read_for(signature, written(tmp_path, "new.csv", new))), by_hand)


def test_a_replay_may_leave_values_that_come_logged(tmp_path):
    X, replay = sequenced()[0], {"transform": "log2", "if_unlogged": True}
    for table in (X, np.log2(X + 1)):
        data = read_cohort(
            written(tmp_path, "e.csv", table), preparation=replay, require_outcome=False, genes_in="columns"
        )
        np.testing.assert_allclose(data.X, np.log2(X + 1))


@pytest.fixture
def plate(make_cohort):
    X, y = make_cohort(60, 8)
    return (28 - X).round(2).rename_axis("sample"), pd.DataFrame(y, X.index).rename_axis("sample")


@pytest.mark.parametrize("genes_in", ["rows", "columns"])
def test_ct_is_read_as_minus_ct_with_undetermined_as_40(plate, genes_in, tmp_path):
    ct, y = plate
    ct.iloc[[0, 5], 1] = 40
    turned = (lambda table: table.T) if genes_in == "rows" else (lambda table: table)
    wells = ct.astype(object).mask(ct == 40, "Undetermined")
    files = written(tmp_path, "ct.csv", turned(wells)), written(tmp_path, "c.csv", y)
    with pytest.raises(InputError, match="--transform ct"):
        read_cohort(*files)
    data = read_cohort(*files, transform="ct")
    assert (data.X.to_numpy().tolist(), data.preparation) == ((-ct).to_numpy().tolist(), {"transform": "ct"})
    signature = CoxSelector(n_genes=3).fit(data).signature_
    one = read_for(signature, written(tmp_path, "one.csv", turned(wells[:1])))
    assert "g1" in signature.genes
    np.testing.assert_allclose([*signature.predict(one), *signature.predict(ct[:1])], signature.predict(data)[0])
    with pytest.raises(InputError, match="trained on Ct values"):
        read_for(signature, written(tmp_path, "delta.csv", turned(ct - 25)))


@pytest.mark.parametrize("code", [0, 999])
def test_an_instruments_code_is_no_ct(plate, code, tmp_path):
    ct, y = plate
    ct.iloc[3, 3] = code
    with pytest.raises(InputError, match=f"{code} is no Ct value"):
        read_cohort(written(tmp_path, "t.csv", ct.join(y)), transform="ct")


def test_ct_without_the_option_is_questioned(plate, make_cohort, tmp_path):
    (ct, y), formula = plate, Signature.from_coefficients({"g0": 1.0})
    path = written(tmp_path, "ct.csv", ct.join(y))
    assert "look like qPCR's Ct" in read_cohort(path).account.warnings[0]
    assert read_cohort(path, transform="none").account.warnings == []
    X, other = make_cohort(60, 8, seed=1)
    written(tmp_path, "logs.csv", X.join(pd.DataFrame(other, X.index)))
    (tmp_path / "cohorts.csv").write_text("name,expression\na,ct.csv\nb,logs.csv\n")
    for use in (
        lambda: read_for(formula, path),
        lambda: apply(formula, ct),
        lambda: apply(formula, read_cohort(path)),
        lambda: read_cohorts(tmp_path / "cohorts.csv"),
    ):
        with pytest.raises(InputError, match="--transform ct"):
            use()


def test_ct_gives_the_risks_of_the_expression_that_it_measures(faults):
    folder = faults / "qpcr-ct"
    signature = CoxSelector(cohort="cohort").fit(read_cohorts(folder / "cohorts.csv")).signature_
    ct = read_for(signature, folder / "new_Ct.tsv", transform="ct")
    np.testing.assert_allclose(
        risks(signature, ct), risks(signature, read_for(signature, folder / "new_expression.tsv"))
    )
