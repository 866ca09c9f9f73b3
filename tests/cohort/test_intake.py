"""What Python callers hand over as X and y."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from data_loaders import read_cohort
from survsel import CoxSelector, InputError, KNNSelector, apply, validate
from survsel.cohort.frames import as_labels, as_outcome
from survsel.cohort.outcome import named_in

PLANTED = {"g0", "g1", "g2"}


@pytest.fixture
def table(make_cohort):
    X, y = make_cohort()
    return X.assign(time=y["time"], event=y["event"]).reset_index(drop=True)


def test_an_array_is_paired_by_position_with_a_sorted_table(table):
    table = table.sort_values("time")
    genes, y = table.filter(regex=r"^g\d"), table[["event", "time"]]
    assert CoxSelector(n_genes=3).fit(genes.to_numpy(), y).get_support(True).tolist() == [0, 1, 2]
    assert make_pipeline(StandardScaler(), CoxSelector(n_genes=3)).fit(genes, y).score(genes, y) > 0.75
    assert (as_labels(y["event"], genes.to_numpy()) == y["event"].to_numpy()).all()


@given(st.permutations(range(8)), st.sampled_from([int, str]), st.sampled_from([int, str]))
def test_named_rows_are_paired_by_name_as_text_or_numbers(order, kind, other_kind):
    ids = np.arange(101, 109)
    X = pd.DataFrame({"gene": ids}, list(map(kind, ids)))
    y = pd.DataFrame({"event": True, "time": ids}, list(map(other_kind, ids))).iloc[list(order)]
    assert as_outcome(y, X).time.tolist() == ids.tolist()
    assert as_labels(y["time"], X).tolist() == ids.tolist()


def test_rows_that_could_be_paired_either_way_are_refused(table):
    table = table.sort_values("time")
    genes = table.filter(regex=r"^g\d")
    with pytest.raises(InputError, match="by number or by position"):
        CoxSelector().fit(genes.reset_index(drop=True), table[["event", "time"]])
    with pytest.raises(InputError, match="do not name the same"):
        KNNSelector().fit(genes, table["event"].rename(lambda row: row + 500))


def test_the_outcome_left_in_x_is_set_aside_unless_it_is_forced_in(make_cohort):
    X, y = make_cohort(effects=())
    X = X.assign(futime=y["time"], fustat=y["event"] * 1, OS_MONTHS=y["time"] * 12, clock=np.log(y["time"]))
    result = validate(CoxSelector(), X, y, repeats=1, baselines=None)
    assert result.harrell_c.estimate == pytest.approx(0.5, abs=0.1)
    assert all(name in " ".join(result.warnings) for name in ("futime", "fustat", "OS_MONTHS", "clock"))
    assert CoxSelector(as_genes="clock").fit(X, y).genes_[0] == "clock"


def test_patients_assayed_twice_count_once(make_cohort):
    X, y = make_cohort(40, 200, effects=())
    again = (X + np.random.default_rng(1).normal(0, 0.1, X.shape)).rename(index="rerun {}".format)
    twice, outcomes = pd.concat([X, again]), np.concatenate([y, y])
    result = validate(CoxSelector(), twice, outcomes, baselines=None)
    merged = validate(CoxSelector(), (X + again.to_numpy()) / 2, y, baselines=None)
    assert result.harrell_c.estimate == pytest.approx(merged.harrell_c.estimate)
    assert result.tables["risk_scores"]["sample"].tolist() == X.index.tolist()
    assert "40 patients had several samples" in result.warnings[0]
    with pytest.raises(InputError, match="P0-0, rerun P0-0 belong to one patient"):
        CoxSelector(replicates="refuse").fit(twice, outcomes)
    assert CoxSelector(replicates="separate").fit(twice, outcomes).signature_.provenance["patients"] == 80


def test_a_timedelta_is_read_in_days_and_other_times_are_refused(table):
    genes, y = table.filter(regex=r"^g\d"), table[["event", "time"]]
    spans = y.assign(time=pd.to_timedelta(y["time"] * 24, unit="h"))
    assert as_outcome(spans, genes).time == pytest.approx(y["time"].to_numpy())
    assert named_in(spans).time_unit == "days"
    with pytest.raises(InputError, match="dates"):
        as_outcome(spans.assign(time=pd.Timestamp("2020-01-01") + spans["time"]), genes)
    with pytest.raises(InputError, match="delayed entry"):
        as_outcome(y.assign(entry=y["time"] / 2), genes)


def test_a_dataset_carries_its_transform_endpoint_and_unit_and_its_parts_claim_none(table, tmp_path):
    values = (2 ** (table.filter(regex=r"^g\d") * 2 + 9)).round(1)
    values.assign(pfs_days=table["time"] * 300, pfs_status=table["event"]).to_csv(tmp_path / "values.csv")
    data = read_cohort(tmp_path / "values.csv")

    def known(*given):
        origin = CoxSelector().fit(*given).signature_.origin
        return origin.preparation.get("transform"), origin.endpoint, origin.time_unit

    assert known(data) == known(data.subset(np.arange(120) < 100)) == known(data, data.y) == ("log2", "pfs", "days")
    assert known(data.X, data.y) == known(data.X, pd.DataFrame(data.y)) == (None, None, None)
    assert data.y.dtype.metadata is None
    # Where nothing is known of training, new values are judged by themselves.
    signature = CoxSelector().fit(data.X, data.y).signature_
    new = read_cohort(tmp_path / "values.csv", preparation=signature.replay())
    assert "as in training" not in str(new.account)
    assert new.X.equals(data.X)
    data.y["time"] /= 365
    assert known(data) == ("log2", None, None)


def test_anndata_gives_the_same_signature(make_clinical_cohort):
    X, y = make_clinical_cohort()
    genes = X.filter(regex=r"^g\d")
    cells = anndata.AnnData(
        genes, obs=X[["age", "stage"]].astype({"stage": "category"}).assign(**pd.DataFrame(y, X.index))
    )
    selector = CoxSelector(covariates=["age", "stage"])
    expected = selector.fit(X.drop(columns="site"), y).predict(X)
    assert selector.fit(cells).predict(cells) == pytest.approx(expected)
    assert selector.score(cells, y) == selector.score(X, y)


def test_genes_and_levels_are_found_however_they_are_spelt(make_clinical_cohort):
    X, y = make_clinical_cohort()
    X = X.drop(columns="site").rename(columns={"g3": "HLA.DRA", "g4": "NKX2.1"})
    mixed = X.assign(stage=X["stage"].where(np.arange(200) % 4 > 0, X["stage"].str.lower()))
    selector = CoxSelector(n_genes=2, covariates=["age", "stage"], include="HLA-DRA", candidates=["NKX2-1", "g9"])
    clean, messy = selector.fit(X, y).signature_, selector.fit(mixed, y).signature_
    assert messy.genes == ["HLA.DRA", "NKX2.1"]
    assert messy.terms == clean.terms
    assert (clean.predict(mixed) == clean.predict(X)).all()
    numbered = X.assign(stage=X["stage"].map({"I": 1, "II": 2, "III": 3}))
    assert (clean.predict(numbered) == clean.predict(X)).all()


def test_a_signature_of_an_array_refuses_a_wider_one(make_cohort):
    X, y = make_cohort()
    signature = CoxSelector().fit(X.to_numpy()[:, :20], y).signature_
    for use in (signature.predict, lambda values: apply(signature, values)):
        with pytest.raises(InputError, match="40 unnamed columns"):
            use(X.to_numpy())
