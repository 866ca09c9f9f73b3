import numpy as np
import pandas as pd

from survsel.cohort.outcome import Outcome
from survsel.findings.patients import characteristics_table


def test_characteristics_by_hand():
    clinical = pd.DataFrame(
        {
            "age": [40, 50, 60, 70, 80, 45, np.nan, 55],
            "grade": [2, 2, 3, 3, 4, 4, 4, np.nan],
            "sex": list("fmfFfmmm"),
            "name": list("abcdefgh"),
            "patient_id": [7, 19, 23, 31, 45, 52, 68, 90],
            "row": range(8),
        }
    )
    event = np.array([0, 0, 0, 1, 1, 1, 0, 1], bool)
    rows = np.repeat(np.arange(8), 5)  # five of each, since less is not shown
    groups, outcome = np.repeat(["low", "high"], 20), Outcome(event, np.arange(1.0, 9))[rows]
    table = characteristics_table(clinical.iloc[rows].reset_index(drop=True), groups, outcome)
    assert table["variable"].unique().tolist() == ["patients", "events", "follow_up", "age", "grade", "sex"]
    text = table.fillna({"level": ""}).groupby(["variable", "level"])["text"].agg(list)
    assert table["risk_group"].tolist()[:3] == ["all", "low", "high"]
    assert text["events", ""] == ["20 (50%)", "5 (25%)", "15 (75%)"]
    assert text["follow_up", ""] == ["7", "2.5", "7.5"]
    assert text["age", ""] == ["55 (45 to 70)", "55 (47.5 to 62.5)", "55 (45 to 80)"]
    assert text["age", "missing"] == ["5", "0", "5"]
    assert text["grade", "4"] == ["15 (43%)", "0 (0%)", "15 (100%)"]
    assert text["sex", "f"] == ["20 (50%)", "15 (75%)", "5 (25%)"]


def test_only_columns_in_use_and_clinical_ones_are_shown_and_no_rare_wording():
    rng = np.random.default_rng(0)
    clinical = pd.DataFrame(
        {
            "remarks": ["moved abroad", "fell"] * 10,
            "Treatment comments": ["refused", "none"] * 10,
            "hospital": rng.integers(10**7, 10**8, 20),
            "site_file": rng.integers(10**7, 10**8, 20),
            "birth_date": rng.integers(19400101, 19801231, 20),
            "year_of_diagnosis": rng.integers(1990, 2010, 20),
            "batch": ["2019-03-04", "2019-05-06"] * 10,
            "plate": pd.to_datetime(["2019-03-04", "2019-05-06"] * 10),
            "platelets": rng.integers(10**5, 4 * 10**5, 20),
            "age_years": rng.integers(30, 80, 20),
            "therapy": ["CHOP"] * 17 + ["none, see Dr Vos", "ward 7", "ward 7"],
        }
    )
    groups, outcome = np.repeat(["low", "high"], [19, 1]), Outcome(np.ones(20, bool), np.arange(20.0))
    table = characteristics_table(clinical, groups, outcome, in_use=["platelets", "birth_date"])
    assert table["variable"].unique().tolist()[3:] == ["platelets", "age_years", "therapy"]
    assert table["level"].dropna().unique().tolist() == ["CHOP", "rare values"]
    assert table.query("variable == 'age_years' and risk_group == 'high'")["value"].isna().all()
