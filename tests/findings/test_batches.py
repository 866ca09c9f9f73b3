import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test

from survsel import Signature, apply
from survsel.cohort.outcome import Outcome
from survsel.findings.batches import find_batches


@pytest.fixture
def confounded():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 3, 200)
    return level, level + rng.normal(0, 0.5, 200), rng.random(200) < 0.8, rng.exponential(np.exp(-0.6 * level)), rng


def test_a_batch_is_found_and_a_prognostic_factor_is_not(confounded):
    level, score, event, time, rng = confounded
    real = dict.fromkeys(["grade", "er", "histology", "tumor_site", "date_of_death"], level)
    clinical = pd.DataFrame({**real, "seq_batch": level, "plate": rng.permutation(level)})
    (batch,) = find_batches(clinical, score, Outcome(event, time))
    assert (batch.column, batch.levels) == ("seq_batch", 3)
    assert batch.c_within == pytest.approx(0.5, abs=0.06)
    assert batch.score_share == pytest.approx(
        pd.Series(score).groupby(level).transform("mean").var(ddof=0) / score.var()
    )
    exact = multivariate_logrank_test(time, level, event).p_value
    assert batch.outcome_p == pytest.approx(exact, rel=1e-6, abs=0)


def test_dates_are_cut_into_periods(confounded):
    level, score, event, time, rng = confounded
    days = pd.Timestamp("2010-01-01") + pd.to_timedelta(400 * level + rng.integers(0, 400, 200), "D")
    assert (
        find_batches(pd.DataFrame({"scan_date": days.strftime("%m/%d/%Y")}), score, Outcome(event, time))[0].levels == 4
    )


@pytest.mark.parametrize(("shifted", "expected"), [(10, []), (90, ["wave"])])
def test_any_column_that_shifts_most_genes_is_a_batch(confounded, shifted, expected):
    level, score, event, time, rng = confounded
    genes = rng.normal(size=(200, 100)) + np.outer(level, 1.5 * (np.arange(100) < shifted))
    batches = find_batches(pd.DataFrame({"wave": level}), score, Outcome(event, time), genes)
    assert [batch.column for batch in batches] == expected


def test_more_cohorts_give_no_more_false_alarms():
    def cohort(rng):
        level = rng.integers(2, size=40)
        X = pd.DataFrame({"g": level + rng.normal(0, 0.3, 40), "batch": np.array(["a", "b"])[level]})
        return X, pd.DataFrame({"event": True, "time": rng.exponential(size=40)})

    rng, formula = np.random.default_rng(0), Signature.from_coefficients({"g": 1.0})
    runs = (apply(formula, {name: cohort(rng) for name in "abcdefgh"}) for _ in range(30))
    assert sum("The column batch" in " ".join(run.warnings) for run in runs) <= 4
