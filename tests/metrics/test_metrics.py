import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import logrank_test

from survsel.cohort.outcome import Outcome
from survsel.metrics.calibration import calibration_table, risk_slope
from survsel.metrics.concordance import Measure, average, concordance, harrell_c
from survsel.metrics.folds import mean_jaccard, nogueira_index, stratified_folds
from survsel.metrics.kaplan_meier import log_rank, survival_curve


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 4), st.integers(0, 1)), min_size=1))
def test_harrell_c_counts_every_pair(rows):
    pairs = [
        np.sign(risk - other_risk) / 2 + 0.5
        for risk, event, time, stratum in rows
        for other_risk, other_event, other_time, other_stratum in rows
        if event and stratum == other_stratum and (other_time > time or (other_time == time and not other_event))
    ]
    expected = np.mean(pairs) if pairs else np.nan
    risk, event, time, strata = map(np.array, zip(*rows, strict=True))
    assert harrell_c(risk, Outcome(event, time), strata) == pytest.approx(expected, nan_ok=True)


def test_a_backward_score_is_not_turned_round(make_cohort):
    X, y = make_cohort()
    assert harrell_c(-X["g0"], Outcome.of(y)) < 0.4


def test_the_error_of_c_equals_r(make_cohort, run_r, tmp_path):
    X, y = make_cohort(90, time_step=0.2)
    frame = pd.DataFrame(
        {"risk": X["g0"].round(1), "event": y["event"] * 1, "time": y["time"], "site": np.arange(90) % 2}
    )
    frame.to_csv(tmp_path / "d.csv")
    code = """library(survival); d <- read.csv("d.csv")
    fit <- concordance(Surv(time, event) ~ risk + strata(site), d, reverse = TRUE)
    cat(sprintf("%.12g", c(fit$concordance, fit$var,
        survdiff(Surv(time, event) ~ I(risk > 0) + strata(site), d)$chisq)))"""
    risk, outcome = frame["risk"].to_numpy(), (Outcome.of(y), frame["site"].to_numpy())
    measure = concordance(risk, *outcome)
    expected = list(map(float, run_r(code, tmp_path).split()))
    assert [measure.estimate, measure.variance, log_rank(risk > 0, *outcome) ** 2] == pytest.approx(expected)


def test_curves_log_rank_and_slope_equal_lifelines(make_cohort):
    X, y = make_cohort(100, time_step=0.1)
    event, time, high, one = y["event"], y["time"], X["g0"].to_numpy() > 0, np.zeros(100, int)
    curve, expected = survival_curve(Outcome(event, time)), KaplanMeierFitter().fit(time, event)
    assert curve.survival == pytest.approx(expected.survival_function_.iloc[:, 0].to_numpy())
    assert curve.band()[:, :-1] == pytest.approx(expected.confidence_interval_.to_numpy().T[:, :-1])
    statistic = logrank_test(time[high], time[~high], event[high], event[~high]).test_statistic
    assert log_rank(high, Outcome(event, time), one) == pytest.approx(np.sqrt(statistic))
    model = CoxPHFitter().fit(pd.DataFrame({"x": X["g0"], "t": time, "e": event}), "t", "e")
    slope = risk_slope(X["g0"].to_numpy(), Outcome(event, time), one)
    assert slope == pytest.approx((model.params_["x"], model.standard_errors_["x"] ** 2), rel=1e-4)


def test_true_probabilities_are_calibrated(make_cohort):
    X, y = make_cohort(5000, 1, effects=(1.0,))
    table = calibration_table(np.exp(-0.5 * np.exp(X["g0"].to_numpy())), Outcome.of(y), 0.5)
    assert table["patients"].tolist() == [1000] * 5
    assert table["observed"].to_numpy() == pytest.approx(table["predicted"].to_numpy(), abs=0.04)


def test_repeating_a_fold_does_not_narrow_the_interval():
    [measure], rows = Measure.means_of(np.array([[0.0, 1, 1, 0]])), np.arange(4)
    repeated = average([measure] * 9 + [Measure.missing(4, "no deaths")], [rows] * 10, 4, np.ones(10))
    assert (repeated.estimate, repeated.variance) == pytest.approx((0.5, 1 / 16))
    assert repeated.note == "from 9 of 10 folds; in the others, no deaths"


def test_stability_by_hand():
    # Two of ten genes have share 1/2, so their unbiased variances sum to 1, against 2 x 0.8 by chance.
    assert nogueira_index([["a", "b"], ["a", "c"]], 10) == pytest.approx(1 - 1 / 1.6)
    assert mean_jaccard([["a", "b"], ["a", "c"]]) == pytest.approx(1 / 3)


@given(st.lists(st.booleans(), min_size=6), st.integers(2, 6), st.integers(0, 99))
def test_folds_hold_out_everyone_once_and_share_the_events(events, folds, seed):
    event = np.array(events)
    splits = stratified_folds(event, folds, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(event)))
    assert all(len(np.union1d(*split)) == sum(map(len, split)) == len(event) for split in splits)
    assert np.ptp([event[test].sum() for _, test in splits]) <= 1
