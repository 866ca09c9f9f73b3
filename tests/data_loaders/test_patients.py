import numpy as np
import pandas as pd
import pytest

from data_loaders import DataError, read_cohort

BARCODES = [f"TCGA-AB-{number:04}" for number in range(12)]


def test_ids_are_text(read, X, outcome):
    with pytest.raises(DataError, match=r"columns are 001, 002.* has 1, 2"):
        read(X.set_axis([f"{n:03}" for n in range(1, 13)]).T, outcome.set_axis(pd.RangeIndex(1, 13, name="id")))


def test_row_numbers_are_never_joined(read, X, outcome):
    with pytest.raises(DataError, match="never joined by position"):
        read(X.reset_index(drop=True), outcome.reset_index(drop=True))


def test_numeric_ids_beside_numeric_genes(read, X, outcome):
    ids = pd.Index(range(101, 113), name="patient")
    data = read(X.set_axis(ids).set_axis([7157, 101, 9, 4609, 25], axis=1).T, outcome.set_axis(ids)[::-1])
    assert (data.X.to_numpy() == X.to_numpy()).all()
    assert data.y["time"].tolist() == outcome.time.tolist()


def test_two_id_columns_that_disagree_need_a_choice(read, X, outcome, assert_clean):
    clinical = outcome.assign(partner=X.index[::-1])
    with pytest.raises(DataError, match="--id"):
        read(clinical=clinical)
    assert_clean(read(clinical=clinical, id_column="sample"))


def test_r_spelling_is_matched_unless_it_collides(read, X, outcome):
    ids = [f"{number:02}CO-1" for number in range(12)]
    mangled = X.set_axis([f"X{name.replace('-', '.')}" for name in ids]).T
    assert list(read(mangled, outcome.set_axis(ids)).X.index) == ids
    with pytest.raises(DataError, match=r"00CO-1, 00CO\.1 collide"):
        read(mangled, outcome.set_axis([*ids[:-1], "00CO.1"]))


def test_only_barcodes_are_shortened(read, X):
    with pytest.raises(DataError):
        read(X.set_axis(X.index + "-01").T)


@pytest.mark.parametrize("order", [1, -1])
def test_one_tumour_sample_a_patient_in_any_order(order, read, X, outcome):
    kinds = ["-01A", "-03A", "-06A"] + ["-01A"] * 9
    wanted = X.set_axis([code + kind + "-11R-A41B-07" for code, kind in zip(BARCODES, kinds, strict=True)])
    others = [BARCODES[0] + "-01B", BARCODES[1] + "-02A", BARCODES[2] + "-11A", BARCODES[3] + "-20A"]
    data = read(pd.concat([wanted, X[:4].set_axis(others) + 1])[::order].T, outcome.set_axis(BARCODES))
    assert data.X.sort_index().equals(X.set_axis(BARCODES))


def test_xena_survival_has_a_row_for_each_sample(read, X, outcome):
    tumours = outcome.assign(_PATIENT=BARCODES, tissue="tumour").set_axis([code + "-01A" for code in BARCODES])
    normals = tumours.assign(tissue="normal").set_axis([code + "-11A" for code in BARCODES])
    clinical = pd.concat([normals, tumours]).rename_axis("sample").rename(columns={"time": "OS.time", "event": "OS"})
    data = read(pd.concat([X, X + 1]).set_axis([*tumours.index, *normals.index]).T, clinical)
    assert data.X.equals(X.set_axis(tumours.index))
    assert set(data.clinical["tissue"]) == {"tumour"}


def test_a_patient_never_counts_twice(read, save, X, outcome, assert_clean):
    with pytest.raises(DataError, match="P-00, P-01 belong to one patient, a"):
        read(clinical=outcome.assign(patient_id=list("aabcdefghijk")))
    assert_clean(read(pd.concat([X, X[:1]]).T))
    with pytest.raises(DataError, match="P-00 is there 2 times"):
        read(pd.concat([X, X[:1] + 1]).T)
    with pytest.raises(DataError, match="P-00 is there 2 times"):
        read_cohort(save("one.csv", pd.concat([outcome, outcome[:1].assign(time=5)]).join(X)))


def test_repeated_clinical_rows_must_agree_where_used(read, outcome, assert_clean):
    twice = pd.concat([outcome.assign(drug="a", sex="F"), outcome.assign(drug="b", sex="f")])
    data = read(clinical=twice)
    assert_clean(data)
    assert set(data.clinical) == {"time", "event", "sex"}
    with pytest.raises(DataError, match="conflict in 'drug'"):
        read(clinical=twice, clinical_columns=["drug"])
    with pytest.raises(DataError, match="P-00 conflict in 'time'"):
        read(clinical=pd.concat([outcome, outcome[:1].assign(time=5)]))


def test_cbioportal_links_samples_to_patients(save, X, outcome, assert_clean):
    people = [f"person{number}" for number in range(12)]
    patients = save("data_clinical_patient.txt", outcome.set_axis(people).rename_axis("PATIENT_ID")[::-1])
    expression = save("data_mrna.txt", X.T.rename_axis("Hugo_Symbol"))
    with pytest.raises(DataError, match="data_clinical_sample"):
        read_cohort(expression, patients)
    links = save("links.txt", pd.DataFrame({"PATIENT_ID": people}, X.index).rename_axis("SAMPLE_ID"))
    assert_clean(read_cohort(expression, patients, samples=links))
    links.rename(links.with_name("data_clinical_sample.txt"))
    assert_clean(read_cohort(expression, patients))


def test_everyone_left_out_is_accounted_for(read, X, outcome):
    X.iloc[2] = None
    data = read(X[1:].T, outcome.drop("P-01"))
    assert list(data.X.index) == list(X.index[3:])
    assert (X[3:] == data.X).all(axis=None)
    for ending in ("no expression: P-00.", "no clinical row: P-01.", "no expression values: P-02."):
        assert ending in str(data.account)


def test_target_normals_are_dropped(read, X, outcome):
    patients = [f"TARGET-30-PAAA{letter}A" for letter in "ABCDEFGHIJKL"]
    samples = [f"{patient}-01A" for patient in patients] + [f"{patients[0]}-11A"]
    data = read(pd.concat([X, X[:1] + 1]).set_axis(samples)[::-1].T, outcome.set_axis(patients))
    assert data.X.sort_index().equals(X.set_axis(patients))
    assert data.account.exclusions == {"Samples of normal tissue or controls": 1}


@pytest.fixture
def pairs(make_cohort, save):
    """Read 60 patients, of whom the first ten have a second sample with this much noise."""

    def run(noise, columns=None, **options):
        X, y = make_cohort(60, 200)
        again = X[:10] + np.random.default_rng(1).normal(0, noise, (10, 200))
        samples = pd.concat([X, again.rename(index="{}b".format)])
        rows = [*range(60), *range(10)]
        clinical = pd.DataFrame(y[rows], samples.index).assign(tissue=["tumour"] * 60 + ["normal"] * 10)
        clinical = clinical.assign(**{name: [make(row) for row in rows] for name, make in (columns or {}).items()})
        if options.get("require_outcome") is False:
            clinical = clinical.drop(columns=["time", "event"])
        return X, again, read_cohort(save("e.csv", samples.T), save("c.csv", clinical), **options)

    return run


def test_replicates_are_merged_as_the_user_chooses(pairs):
    X, again, data = pairs(0.1)
    pd.testing.assert_frame_equal(data.X, pd.concat([(X[:10] + again) / 2, X[10:]]))
    assert "P0-0b with P0-0" in data.account.warnings[0]
    assert list(data.account.exclusions.values()) == [10]
    pd.testing.assert_frame_equal(pairs(0.1, replicates="first")[2].X, X)
    assert len(pairs(0.1, replicates="separate")[2].X) == 70
    with pytest.raises(DataError, match="P0-0, P0-0b belong to one patient"):
        pairs(0.1, replicates="refuse")


@pytest.mark.parametrize(
    "columns", [{"Person ID": "H{}".format}, {"mrn": lambda row: row * 37 % 101}, {"donor_id": str}]
)
def test_unlike_samples_of_a_patient_need_a_choice(columns, pairs):
    with pytest.raises(DataError, match=r"P0-0, P0-0b belong to one patient.*--keep"):
        pairs(9, columns)
    X, _, data = pairs(9, columns, keep="tissue=Tumour")
    pd.testing.assert_frame_equal(data.X, X)
    assert len(pairs(9, columns, replicates="mean")[2].X) == 60
    assert len(pairs(9, columns, require_outcome=False)[2].X) == 70


def test_a_column_worked_out_from_the_time_names_no_patients(read, outcome, assert_clean):
    outcome.iloc[2, 0] = outcome.iloc[3, 0]
    outcome.iloc[5, 0] = outcome.iloc[6, 0]
    assert_clean(read(clinical=outcome.assign(span=outcome.time * 2)))


def test_keep(read, X, outcome):
    clinical = outcome.assign(grade=["II", "iii", "Grade IV"] * 4, sex=list("FM") * 6, death=outcome.event)
    assert read(clinical=clinical, keep=["Grade=3,4", "sex=female"]).X.equals(X.iloc[[2, 4, 8, 10]])
    assert read(clinical=clinical, keep={"grade": "II"}).account.exclusions == {"Samples whose grade is not II": 8}
    for keep, cause in [("grade=V", "no patient has grade = V"), ("death=1", "outcome"), ("grade", "such as")]:
        with pytest.raises(DataError, match=cause):
            read(clinical=clinical, keep=keep, event="event")


def test_covariates_are_found_in_any_case_and_with_one_spelling_a_level(read, outcome):
    data = read(clinical=outcome.assign(STAGE=["II", "ii", "II", "I"] * 3), clinical_columns=["stage"])
    assert data.with_clinical("stage")["stage"].tolist() == ["II", "II", "II", "I"] * 3


def test_h5ad_categories_stay_categories(tmp_path, X, outcome):
    import anndata

    site, event = (pd.Categorical.from_codes(outcome.event, pd.Index(list(codes), object)) for codes in ("12", "01"))
    obs = outcome.assign(site=site, event=event)
    obs.index, genes = obs.index.astype(object), pd.DataFrame(index=X.columns.astype(object))
    anndata.AnnData(X.to_numpy(), obs, genes).write_h5ad(tmp_path / "cohort.h5ad")
    assert read_cohort(tmp_path / "cohort.h5ad").with_clinical("site")["site"].tolist() == ["2", "1", "2"] * 4
