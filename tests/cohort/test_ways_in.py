"""The same awkward cohorts, through every way in and every entry point, give the same patients, genes and risks."""

import anndata
import numpy as np
import pandas as pd
import pytest

from data_loaders import load, read_cohort, read_cohorts
from survsel import CoxSelector, InputError, Signature, apply, describe, validate
from survsel.cli.main import main

OUTCOME = ["event", "time"]


def clean(seed=0, patients=90):
    rng = np.random.default_rng(seed)
    ids = [f"S{seed}-{row:05}" for row in range(patients)]
    table = pd.DataFrame(rng.normal(8, 1, (patients, 120)), ids, [f"G{gene}" for gene in range(120)]).round(3)
    death, last_seen = rng.exponential(np.exp(table["G1"] - table["G0"])), rng.exponential(3, patients)
    return table.assign(event=(death <= last_seen) * 1, time=np.minimum(death, last_seen).round(4) + 0.01)


def assayed_twice(table, rename):
    again = table[:12].rename(index=rename)
    again.iloc[:, :-2] += np.random.default_rng(1).normal(0, 0.1, (12, 120)).round(3)
    return pd.concat([table, again])


def unlogged(table):
    return table.assign(**(2 ** table.drop(columns=OUTCOME) - 1).round(3))


# How each is made, the patients and candidate genes that it has, and the words of its one warning.
AWKWARD = {
    "clean": (lambda table: table, 90, 120, None),
    "a copy of the time": (lambda table: table.assign(G500=np.log(table["time"]).round(4)), 90, 120, "Set aside G500"),
    "a clinical score": (lambda table: table.assign(G500=np.arange(90) % 4 + 1.0), 90, 120, "Set aside G500"),
    "replicates": (lambda table: assayed_twice(table, "{}-again".format), 90, 120, "12 patients had several"),
    "repeated IDs": (lambda table: assayed_twice(table, str), 90, 120, "12 patients had several"),
    "unlogged": (unlogged, 90, 120, None),
    "unlogged replicates": (lambda table: unlogged(assayed_twice(table, "{}-b".format)), 90, 120, "12 patients had"),
    "a sparse gene": (lambda table: table.assign(G9=table["G9"].where(np.arange(90) < 30)), 90, 119, None),
}


def one_file(table, folder, **options):
    table.rename_axis("sample").to_csv(folder / "table.csv")
    return (read_cohort(folder / "table.csv", **options),)


def two_files(table, folder, **options):
    table.drop(columns=OUTCOME).T.rename_axis("gene").to_csv(folder / "e.csv")
    table[OUTCOME][~table.index.duplicated()].rename_axis("sample").to_csv(folder / "c.csv")
    return (read_cohort(folder / "e.csv", folder / "c.csv", **options),)


def frame(table, folder, **options):
    return table.drop(columns=OUTCOME), table[OUTCOME]


def annotated(table, folder, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *args, **kwargs: None)  # AnnData dislikes repeated IDs
        return (anndata.AnnData(table.drop(columns=OUTCOME), obs=table[OUTCOME]),)


def edited(table, folder, **options):
    """A Dataset that was sound when it was read."""
    [data] = one_file(table[:90][["G0", "G1", *OUTCOME]], folder)
    data.X, data.y = table.drop(columns=OUTCOME), table[OUTCOME].astype({"event": bool}).to_records(index=False)
    return (data,)


CASES = [
    (kind, way)
    for kind in AWKWARD
    for way in (one_file, two_files, annotated, edited)
    if not (way is edited and "unlogged" in kind)  # a Dataset's values are used as they were read
]


def fitted(given):
    selector = CoxSelector(n_genes=3).fit(*given)
    return describe(selector, *given)


def validated(given):
    return validate(CoxSelector(n_genes=3), *given, folds=3, repeats=1, baselines=None, n_jobs=1)


def assert_alike(result, expected):
    ours, theirs = (one.tables["risk_scores"] for one in (result, expected))
    assert list(ours["sample"]) == list(theirs["sample"])
    assert result.genes == expected.genes
    np.testing.assert_allclose(ours["risk"], theirs["risk"], atol=1e-9)
    assert result.warnings == expected.warnings


@pytest.mark.parametrize(("kind", "way"), CASES)
def test_every_way_in_agrees_with_a_data_frame(kind, way, tmp_path):
    change, patients, genes, warning = AWKWARD[kind]
    table, new = change(clean()), change(clean(seed=1))
    for entry in (fitted, validated):
        expected = entry(frame(table, tmp_path))
        assert_alike(entry(way(table, tmp_path)), expected)
        assert (len(expected.tables["risk_scores"]), expected.selector.tuning_["candidates"]) == (patients, genes)
        assert [warning in text for text in expected.warnings] == [True] * bool(warning)
        assert {"G0", "G1"} <= set(expected.genes)
    signature = expected.signature
    reading = {"preparation": signature.replay(), "known_genes": signature.genes, "require_outcome": False}
    scored = apply(signature, *frame(new, tmp_path))
    assert_alike(apply(signature, *way(new, tmp_path, **reading)), scored)
    assert (len(scored.tables["risk_scores"]), scored.evaluation) == (patients, "external")


def test_unlogged_values_are_scored_as_they_were_fitted():
    (X, y), (logged, _) = frame(unlogged(clean()), None), frame(clean(), None)
    selector, expected = CoxSelector(n_genes=3).fit(X, y), CoxSelector(n_genes=3).fit(logged, y).predict(logged)
    assert "Applied log2(x + 1), as the values look unlogged." in selector.notes_
    for values in (X, logged, X[selector.genes_]):
        assert selector.predict(values) == pytest.approx(expected, abs=1e-4)
    assert selector.signature_.predict(X[:1]) == pytest.approx(expected[:1], abs=1e-4)
    raw = CoxSelector(n_genes=3, log_transform=False).fit(X, y).signature_
    assert raw.centers == pytest.approx(X[raw.genes].mean())
    assert list(apply(raw, X).tables["risk_scores"]["risk"]) == pytest.approx(raw.predict(X))


def test_a_named_set_that_was_edited_is_checked_again():
    data = load("nsbcd")
    data.X["gene_550"] = np.log(data.y["time"])
    result = validate(CoxSelector(), data, repeats=1, baselines=None)
    assert "gene_550" not in result.genes
    assert result.harrell_c.estimate < 0.85


@pytest.mark.parametrize("shared", ["barcodes", "ids and outcomes", "values"])
def test_a_patient_in_two_cohorts_counts_once_by_every_way(shared, tmp_path):
    a, b = clean(1, 100), clean(2, 100)
    b.iloc[:30, -2:] = a.iloc[:30, -2:].to_numpy()
    if shared == "values":
        b.iloc[:30] = a.iloc[:30].to_numpy()
    else:
        a.index = [f"TCGA-AB-{row:04}-01A" for row in range(100)] if shared == "barcodes" else a.index
        b.index = [name.replace("01A", "01B") for name in a.index[:30]] + list(b.index[30:])
    for name, table in {"a": a, "b": b}.items():
        table.rename_axis("sample").to_csv(tmp_path / f"{name}.csv")
    (tmp_path / "cohorts.csv").write_text("name,expression\na,a.csv\nb,b.csv\n")
    pooled, formula = read_cohorts(tmp_path / "cohorts.csv"), Signature.from_coefficients({"G0": 1, "G1": -1})
    stacked = frame(pd.concat([a.assign(cohort="a"), b.assign(cohort="b")]), None)
    results = [
        describe(CoxSelector(cohort="cohort").fit(pooled), pooled),
        validate(CoxSelector(cohort="cohort"), *stacked, repeats=1, baselines=None),
        apply(formula, {"a": frame(a, None), "b": frame(b, None)}),
        apply(formula, *stacked, cohort="cohort"),
    ]
    for result in results:
        assert list(result.tables["risk_scores"]["sample"]) == [*a.index, *b.index[30:]]
        assert sum("b shares 30 patients with a" in text for text in result.warnings) == 1


def run(line, folder):
    words = [str(folder / word) if (folder / word).exists() else word for word in line.split()]
    main([*words, "--no-report"], standalone_mode=False)


@pytest.mark.parametrize("stored", ["with its patients", "alone"])
def test_ids_that_recur_in_another_study_are_other_patients(faults, tmp_path, stored):
    folder = faults / "reused-ids"
    old, new = (read_cohort(folder / f"{name}_e.csv", folder / f"{name}_c.csv") for name in "ab")
    CoxSelector().fit(old).signature_.save(tmp_path / "s.json", with_patients=stored != "alone")
    result = apply(tmp_path / "s.json", new, drop_shared=True)
    assert (result.evaluation, len(result.tables["risk_scores"])) == ("external", 100)


@pytest.mark.parametrize("has_outcome", [True, False])
def test_training_patients_on_another_platform_are_known_by_their_ids(has_outcome):
    table = clean()
    X, y = frame(table, None)
    again = X + np.random.default_rng(0).normal(0, 1.5, X.shape)
    scores = apply(CoxSelector().fit(X, y), again, y if has_outcome else None, scaling="cohort").tables["risk_scores"]
    assert scores["in_training"].all()


def test_a_probes_number_does_not_outrank_its_symbol(faults, tmp_path):
    folder = faults / "probe-number-beats-symbol"
    run(
        f"select --expression a_e.csv --clinical a_c.csv --symbols a_symbols.csv --repeats 1 --out {tmp_path}/a", folder
    )
    run(
        f"apply {tmp_path}/a --expression b_e.csv --clinical b_c.csv --symbols b_symbols.csv --out {tmp_path}/b", folder
    )
    new = read_cohort(folder / "b_e.csv", folder / "b_c.csv", symbols=folder / "b_symbols.csv")
    by_symbol = apply(tmp_path / "a", read_cohort(folder / "b_by_symbol.csv", folder / "b_c.csv"))
    assert by_symbol.harrell_c.estimate == pytest.approx(0.636, abs=0.001)
    for scores in (pd.read_csv(tmp_path / "b/risk_scores.csv"), apply(tmp_path / "a", new).tables["risk_scores"]):
        assert list(scores["risk"]) == pytest.approx(list(by_symbol.tables["risk_scores"]["risk"]))


@pytest.mark.parametrize("transform", ["log2", "auto"])
def test_one_patients_values_are_not_logged_twice(faults, transform):
    folder = faults / "one-patient-logged-twice"
    signature = CoxSelector().fit(read_cohort(folder / "a_e.csv", folder / "a_c.csv", transform=transform)).signature_
    reading = {"preparation": signature.replay(), "known_genes": signature.genes, "require_outcome": False}
    raw = read_cohort(folder / "raw_e.csv", **reading)
    assert apply(signature, raw).tables["risk_scores"]["risk_group"].tolist() == ["high"]
    for scaling in ("auto", "training"):
        with pytest.raises(InputError, match=r"logged already.*--transform none"):
            apply(signature, read_cohort(folder / "logged_e.csv", **reading), scaling=scaling)


def test_days_under_a_heading_of_months_are_named(faults):
    folder = faults / "days-as-months"
    with pytest.raises(InputError, match=r"Follow-up reaches \d+.* months in b but"):
        read_cohorts(folder / "cohorts.csv")
    assert "units may differ" in " ".join(read_cohorts(folder / "cohorts.csv", time_unit="months").account.warnings)
    a, b = (read_cohort(folder / f"{name}_e.csv", folder / f"{name}_c.csv") for name in "ab")
    result = apply(CoxSelector().fit(a), b, scaling="cohort")
    assert "units may differ" in " ".join(result.warnings)
    assert "expected_events" not in result.tables


def test_the_genes_alone_have_no_baseline_in_any_cohort(make_platforms):
    X, y = make_platforms()
    X["age"] = np.arange(len(X)) % 30 + 50
    signature = CoxSelector(cohort="cohort", covariates="age").fit(X, y).signature_
    with pytest.raises(InputError, match="no baseline"):
        signature.genes_only().survival(X, 0.5)
