"""A reader with nothing but the page's text gets every patient's risk, group and survival."""

import re

import numpy as np
import pandas as pd
import pytest

NUMBER = r"(-?\d+(?:\.\d+)?(?:e-?\d+)?)"


class Reader:
    """Follows the words of the section on the formula."""

    def __init__(self, report):
        self.text, self.tables = report.plain(report.section("The formula")), report.tables("The formula")

    def risk(self, data):
        genes = self.tables["Gene"].set_index("Gene").astype(float)
        values = data.reindex(columns=genes.index)
        if "log2(expression + 1)" in self.text:
            values = np.log2(values + 1)
        if "coefficient \N{MULTIPLICATION SIGN} standardised value" in self.text:
            values = (values - values.mean()) / values.std()
        elif "(value \N{MINUS SIGN} centre) / scale" in self.text:
            values = (values - genes["Centre"]) / genes["Scale"]
        risk = values.fillna(0) @ genes["Coefficient"]
        if "covariates' terms" in self.text:
            for name, level, coefficient, centre in self.tables["Covariate"].itertuples(index=False):
                value = data[name] if level == "per unit" else data[name] == level
                risk += float(coefficient) * (value - float(centre))
        return risk

    def groups(self, risk, count=2):
        if count == 2:
            return np.where(
                risk > float(re.search(f"above the cut-off of {NUMBER} is high", self.text)[1]), "high", "low"
            )
        low, high = map(float, re.search(f"up to {NUMBER} is low, one above {NUMBER} is high", self.text).groups())
        return np.select([risk <= low, risk > high], ["low", "high"], "middle")


def check(reader, data, scores, groups=2):
    risk = reader.risk(data.loc[scores["sample"]])
    np.testing.assert_allclose(risk, scores["risk"], atol=1e-5)
    assert list(reader.groups(risk, groups)) == list(scores["risk_group"])


@pytest.mark.parametrize(("kind", "seed", "groups"), [("covariates", 0, 3), ("adjusted", 1, 2), ("genes only", 1, 2)])
def test_with_covariates(report_of, result_of, make_clinical_cohort, kind, seed, groups):
    check(Reader(report_of(kind)), make_clinical_cohort(seed=seed)[0], result_of(kind).tables["risk_scores"], groups)


@pytest.mark.parametrize(("kind", "number"), [("logged", 1), ("published", 2)])
def test_from_the_unlogged_file(report_of, result_of, cohort_files, kind, number):
    data = pd.read_csv(cohort_files / f"{number}.csv", index_col=0)
    check(Reader(report_of(kind)), data, result_of(kind).tables["risk_scores"])


@pytest.mark.parametrize("kind", ["cohorts", "each cohort"])
def test_several_cohorts_of_which_one_lacks_a_gene(report_of, result_of, pooled, kind):
    reader, result = Reader(report_of(kind)), result_of(kind)
    assert "g3" in result.genes
    for name, scores in result.tables["risk_scores"].groupby("cohort"):
        data = pooled.cohorts[name].X
        check(reader, data, scores.assign(sample=data.index))


def test_a_test_cohort_is_scored_by_the_same_words(report_of, result_of, pooled):
    check(Reader(report_of("cohorts")), pooled.cohorts["held_back"].X, result_of("cohorts").tests.tables["risk_scores"])


def test_survival_follows_from_the_baseline_of_the_patients_stratum(report_of, result_of, make_clinical_cohort):
    reader, data = Reader(report_of("covariates")), make_clinical_cohort()[0]
    assert "baseline survival raised to the power exp(risk)" in reader.text
    baseline = reader.tables["Stratum"].query("Horizon == '2 years'").set_index("Stratum")["Baseline survival"]
    survival = data["site"].map(baseline.astype(float)) ** np.exp(reader.risk(data))
    np.testing.assert_allclose(survival, result_of("covariates").signature.survival(data, 24)[24], atol=1e-5)
