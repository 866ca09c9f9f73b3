"""The example cohorts that lie beside SURVSEL_DATA, and the real files inside it."""

import pandas as pd
import pytest
from lifelines import CoxPHFitter

from data_loaders import DataError, read_cohort


def folder_or_skip(folder):
    if not folder.is_dir():
        pytest.skip(f"{folder.name}/ is absent")
    return folder


@pytest.fixture
def inputs(shared_data):
    return folder_or_skip(shared_data.parent / "inputs")


@pytest.fixture
def real(shared_data):
    return folder_or_skip(shared_data / "real")


def read(folder):
    return read_cohort(*folder.glob("expression*"), *folder.glob("clinical*"))


def test_twins_read_as_the_clean_cohort(inputs):
    clean, twins = read(inputs / "clean"), sorted(inputs.glob("same-*"))
    assert twins
    assert clean.X.equals(pd.read_csv(inputs / "clean/expression.tsv", sep="\t", index_col=0).T)
    for folder in twins:
        data = read(folder)
        assert (data.X.set_axis(clean.X.index) if folder.name == "same-geo" else data.X).equals(clean.X), folder.name
        assert data.y.tolist() == clean.y.tolist(), folder.name


def test_refusals_name_their_cause(inputs):
    folders = sorted(inputs.glob("refuse-*"))
    assert folders
    for folder in folders:
        with pytest.raises(DataError, match=(folder / "why.txt").read_text().strip()):
            read(folder)


@pytest.mark.filterwarnings("ignore:Starting with pandas version 4")  # Raised by lifelines.
@pytest.mark.parametrize("samples", [None, "data_clinical_samples.txt"])
def test_cbioportal_study(real, samples):
    files = real / "data_expression_median.txt", real / "data_clinical_patients.txt"
    data = read_cohort(*files, samples=samples and real / samples)
    assert data.size == "524 patients, 63 events, 6 genes"
    assert data.y["time"].sum() == pytest.approx(17155.28)
    fit = CoxPHFitter().fit(data.X.assign(time=data.y["time"], event=data.y["event"]), "time", "event")
    assert fit.log_likelihood_ == pytest.approx(-287.0766, abs=1e-4)


def test_gdc_export(real, save):
    patients = pd.read_csv(real / "clinical.tsv", sep="\t")["submitter_id"].unique()
    expression = save("expression.csv", pd.DataFrame(1.5, ["TP53", "MYC"], patients + "-01A"))
    data = read_cohort(expression, real / "clinical.tsv")
    assert (len(data.y), data.y["event"].sum(), data.y["time"].sum()) == (132, 62, 132125)
    assert data.with_clinical(["age_at_index", "gender"]).dtypes.tolist()[-2:] == [float, object]
    with pytest.raises(DataError, match=r"TCGA-A1-A0SD-01.*TCGA-43-5670"):
        read_cohort(real / "data_expression_median.txt", real / "clinical.tsv")


def test_geo_sequencing_series_is_only_a_clinical_table(real, save):
    series = real / "GSE99709_series_matrix.txt.gz"
    with pytest.raises(DataError, match="has no rows"):
        read_cohort(series)
    data = read_cohort(save("counts.csv", "gene,EV2_6,EC2_6\nStat3,5,9\n"), series, require_outcome=False)
    assert data.clinical["treated with"].to_dict() == {"EV2_6": "Vehicle", "EC2_6": "100ng/ul CNTF"}
