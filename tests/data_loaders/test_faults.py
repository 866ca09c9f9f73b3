"""The small inputs, one for each kind of fault, and the real cohorts in which none may be found."""

import pandas as pd
import pytest

from data_loaders import DataError, read_cohort

PAIR = ("expression.tsv", "clinical.tsv")


@pytest.fixture
def read(faults):
    return lambda folder, files, **options: read_cohort(*(faults / folder / file for file in files), **options)


@pytest.mark.parametrize(
    ("folder", "files", "size", "total"),
    [
        ("split-time-columns-other-names", PAIR, "40 patients, 22 events", 20_221),
        ("split-time-columns-other-names", ("expression.tsv", "prefixed.tsv"), "40 patients, 22 events", 20_221),
        ("other-endpoint-preferred-to-death", PAIR, "40 patients, 20 events", 24_593),
        ("replicates-counted-as-patients", PAIR, "40 patients", None),
        ("geo-pdata-key-value-cells", ("expression.tsv", "pdata.tsv"), "30 patients, 18 events", None),
        ("common-outcome-names-refused", PAIR, "30 patients, 18 events", None),
        ("common-outcome-names-refused", ("delay.txt",), "30 patients, 18 events", None),
        ("common-outcome-names-refused", ("worded.txt",), "30 patients, 18 events", None),
    ],
)
def test_outcomes_are_read(folder, files, size, total, read):
    data = read(folder, files)
    assert data.size.startswith(size)
    assert total is None or data.times.sum() == total


@pytest.mark.parametrize(
    ("folder", "files", "options", "cause"),
    [
        ("survival-flag-one-is-alive", ("cohort.csv",), {}, "--event-value"),
        ("survival-flag-one-is-alive", ("cohort.csv",), {"event_value": 1}, "contradict"),
        ("missing-time-for-one-outcome", PAIR, {}, "17 of 18 censored"),
        ("date-as-time", ("e.csv", "c.csv"), {}, "holds dates"),
        ("patient-column-unrecognised", PAIR, {"replicates": "refuse"}, "CASE23000, CASE24000 .* PT_0000"),
    ],
)
def test_refusals(folder, files, options, cause, read):
    with pytest.raises(DataError, match=cause):
        read(folder, files, **options)


@pytest.mark.parametrize(
    ("folder", "files", "name", "genes", "is_outcome"),
    [
        ("leak-ttp-column", ("table.csv",), "TTP", 40, True),
        ("leak-two-files-outcome-row", ("e.csv", "c.csv"), "followup_len", 40, True),
        ("clinical-score-kept-as-gene", ("cohort.csv",), "nottingham_prognostic_index", 24, False),
    ],
)
def test_columns_that_are_no_genes(folder, files, name, genes, is_outcome, read):
    data = read(folder, files)
    assert (data.X.shape[1], name in data.clinical, name in data.endpoints) == (genes, True, is_outcome)
    assert name in data.account.warnings[0]
    for option in ("as_genes", "known_genes"):
        assert name in read(folder, files, **{option: [name]}).X


def test_values_are_read(read):
    assert read("double-log-lab-column", ("table.csv",), as_genes=["LDH"]).preparation == {"transform": "none"}
    twins = read("zero-twin-halves-a-gene", ("train.tsv", "train_clinical.tsv"))
    assert twins.X["CD99"].mean() == pytest.approx(6.954, abs=5e-4)
    assert read("covariate-level-case", ("e.csv", "c.csv")).clinical["stage"].nunique() == 3
    assert read("gdc-several-diagnoses", PAIR).clinical["diagnoses.age_at_diagnosis"].sum() == 856_422
    account = str(read("set-aside-genes-not-named", PAIR).account)
    assert "in 1 gene: EGFR." in account
    assert "cannot be chosen: MYC." in account


def test_the_trained_endpoint_is_applied(read, faults):
    training = read("apply-other-endpoint", ("a_ex.tsv", "a_surv.tsv"), time="PFI.time", event="PFI")
    new = read("apply-other-endpoint", ("b_ex.tsv", "b_surv.tsv"), prefer=training.origin)
    assert new.times.tolist() == pd.read_csv(faults / "apply-other-endpoint/b_surv.tsv", sep="\t")["PFI.time"].tolist()


def test_probes_are_matched_by_symbols(read, faults):
    folder, genes = "probes-not-matched-by-symbols", ["TP53", "EGFR", "MYC"]
    probes = read(folder, PAIR).X.set_axis(genes, axis=1)
    assert read(folder, PAIR, known_genes=genes, symbols=faults / folder / "symbols.tsv").X[genes].equals(probes)
    assert read(folder, ("id_and_name.tsv",), known_genes=genes, require_outcome=False).X[genes].equals(probes)


def test_real_cohorts_are_read_whole(shared_data):
    folder = shared_data / "cohorts"
    if not folder.is_dir():
        pytest.skip("cohorts/ is absent")
    for row in pd.read_csv(folder / "index.csv").itertuples():
        data = read_cohort(folder / f"{row.name}.expression.tsv.gz", folder / f"{row.name}.clinical.csv")
        assert (*data.X.shape, data.y["event"].sum()) == (row.patients, row.genes, row.events), row.name
        assert (data.origin.endpoint, data.origin.time_unit) == (row.endpoint.lower().replace("dm", "m"), "months")
        assert (data.account.warnings, data.preparation) == ([], {"transform": "none"}), row.name
