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
    table = characteristics_table(clinical, np.repeat(["low", "high"], 4), Outcome(event, np.arange(1.0, 9)))
    assert table["variable"].unique().tolist() == ["patients", "events", "follow_up", "age", "grade", "sex"]
    text = table.fillna({"level": ""}).groupby(["variable", "level"])["text"].agg(list)
    assert table["risk_group"].tolist()[:3] == ["all", "low", "high"]
    assert text["events", ""] == ["4 (50%)", "1 (25%)", "3 (75%)"]
    assert text["follow_up", ""] == ["7", "2.5", "7.5"]
    assert text["age", ""] == ["55 (47.5 to 65)", "55 (47.5 to 62.5)", "55 (50 to 67.5)"]
    assert text["age", "missing"] == ["1", "0", "1"]
    assert text["grade", "4"] == ["3 (43%)", "0 (0%)", "3 (100%)"]
    assert text["sex", "f"] == ["4 (50%)", "3 (75%)", "1 (25%)"]
