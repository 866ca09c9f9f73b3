import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from sksurv import metrics

from survsel.cohort.outcome import Outcome
from survsel.metrics.accuracy import Observed, default_horizons, roc_table, time_grid, too_few_at_risk
from survsel.metrics.calibration import calibration_table, decision_table, expected_events
from survsel.metrics.kaplan_meier import censoring_curve

patients = st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 4)), min_size=1, max_size=60)


def observe(y, times, training=None, followed=None):
    training = y if training is None else training
    censoring = censoring_curve(Outcome.of(training))
    return Observed(Outcome.of(y), np.zeros(len(y), int), censoring, np.array(times, float), followed)


def figures(observed, risk):
    return observed.discrimination(risk) | observed.brier(np.exp(-np.outer(np.exp(risk), observed.times)))


@pytest.mark.parametrize("time_step", [None, 0.1])
def test_weighted_metrics_equal_scikit_survival(make_cohort, time_step):
    (_, training), (X, y) = make_cohort(400, seed=1, time_step=time_step), make_cohort(160, time_step=time_step)
    X, y = X[y["time"] < 3], y[y["time"] < 3]
    risk, times = X["g0"].round(1).to_numpy(), [0.25, 0.65, 1.45]
    found = {key: value.estimate for key, value in figures(observe(y, times, training), risk).items()}
    # scikit-survival weights an event by G(t), which is G(t-) once events are put just before censorings.
    for outcome in (y, training):
        outcome["time"] += 1e-6 * ~outcome["event"]
    survival = np.exp(-np.outer(np.exp(risk), times))
    assert found["harrell_c", None] == pytest.approx(metrics.concordance_index_censored(y["event"], y["time"], risk)[0])
    assert found["uno_c", 1.45] == pytest.approx(metrics.concordance_index_ipcw(training, y, risk, tau=1.45)[0])
    aucs = metrics.cumulative_dynamic_auc(training, y, risk, times)[0]
    assert [found["auc", t] for t in times] == pytest.approx(aucs)
    assert [found["brier", t] for t in times] == pytest.approx(metrics.brier_score(training, y, survival, times)[1])
    integrated = metrics.integrated_brier_score(training, y, survival, times)
    assert found["integrated_brier", 1.45] == pytest.approx(integrated)


def test_with_whole_years_the_brier_score_is_what_it_would_be_without_censoring():
    death, censoring = (grid.ravel() for grid in np.meshgrid(np.arange(1.0, 9), np.arange(1.0, 7)))
    y = np.rec.fromarrays([death <= censoring, np.minimum(death, censoring)], names="event,time")
    predicted = death / 10
    brier = observe(y, [3]).brier(predicted[:, None])["brier", 3]
    assert brier.estimate == pytest.approx(np.mean(((death > 3) - predicted) ** 2))


def test_uno_c_and_the_brier_score_equal_r_with_ties(make_cohort, run_r, tmp_path):
    X, y = make_cohort(150, time_step=0.25)
    pd.DataFrame({"risk": X["g0"], "event": y["event"] * 1, "time": y["time"] + 1}).to_csv(tmp_path / "d.csv")
    code = """library(survival); d <- read.csv("d.csv")
    uno <- concordance(Surv(time, event) ~ risk, d, reverse = TRUE, timewt = "n/G2", ymax = 2.1)$concordance
    weights <- rttright(Surv(time, event) ~ 1, d, times = 2.1); weights <- weights / mean(weights)
    cat(sprintf("%.12g", c(uno, mean(weights * ((d$time > 2.1) - exp(-1.1 * exp(d$risk)))^2))))"""
    found = figures(observe(y, [1.1]), X["g0"].to_numpy())
    expected = list(map(float, run_r(code, tmp_path).split()))
    assert [found["uno_c", 1.1].estimate, found["brier", 1.1].estimate] == pytest.approx(expected)


def test_late_horizons_are_withheld_and_spoil_nothing_else(make_cohort):
    X, y = make_cohort(100)
    risk, late = X["g0"].to_numpy(), np.sort(y["time"])[-3]
    alone = figures(observe(y, time_grid(np.array([0.5, 1]), y["time"])), risk)
    found = figures(observe(y, time_grid(np.array([0.5, 1, late, 99]), y["time"])), risk)
    assert {key: found[key].estimate for key in alone} == pytest.approx({key: alone[key].estimate for key in alone})
    assert np.isfinite([found["uno_c", 1].estimate, found["integrated_brier", 1].estimate]).all()
    for metric in ("auc", "brier"):
        assert np.isnan([found[metric, late].estimate, found[metric, 99].estimate]).all()
        assert "only 2 patients" in found[metric, late].note
        assert "follow-up had ended" in found[metric, 99].note


def test_a_fold_is_judged_by_the_follow_up_of_its_cohort(make_cohort):
    X, y = make_cohort(100)
    risk = X["g0"].to_numpy()[:15]
    assert np.isnan(observe(y[:15], [1], y).discrimination(risk)["auc", 1].estimate)
    assert np.isfinite(observe(y[:15], [1], y, y["time"]).discrimination(risk)["auc", 1].estimate)


def test_many_risks_at_once_equal_scikit_survival(make_cohort):
    X, y = make_cohort(60, 5, time_step=0.2)
    risks = X.round(1).to_numpy().T
    expected = [metrics.concordance_index_censored(y["event"], y["time"], risk)[0] for risk in risks]
    assert [measure.estimate for measure in observe(y, [1]).harrell_each(risks)] == pytest.approx(expected)
    assert observe(y, [1]).harrell_each(risks[:0]) == []


@given(patients)
def test_any_cohort_gets_a_figure_or_a_reason(rows):
    risk, event, time = (np.array(column) for column in zip(*rows, strict=True))
    y = np.rec.fromarrays([event, time * 1.0], names="event,time")
    horizons = np.union1d(default_horizons(Outcome.of(y)), [0, 1])
    for measure in figures(observe(y, time_grid(horizons, y["time"])), risk * 1.0).values():
        assert np.isfinite(measure.estimate) != bool(measure.note)
    survival, outcome = np.exp(-risk / 2), (Outcome.of(y), 1.0)
    row = expected_events(survival, survival, *outcome).iloc[0]
    assert np.isfinite(row["ratio"]) != bool(row["note"])
    is_withheld = bool(too_few_at_risk(y["time"], 1.0))
    assert calibration_table(survival, *outcome).empty == is_withheld
    assert decision_table({"ours": 1 - survival}, *outcome).empty == is_withheld
    assert roc_table(risk, *outcome).notna().all(axis=None)


@pytest.mark.parametrize(
    ("median", "follow_up", "unit", "expected"),
    [
        (4, 10, "years", [1, 3, 5]),
        (48, 120, "months", [12, 36, 60]),
        (1400, 3650, "days", [365, 1095, 1825]),
        (300, 1000, "days", [182, 365, 730]),
        (20, 25, "years", [3, 5, 10]),
        (30, 90, None, [10, 20, 50]),
        (10, 28, "days", [5, 10, 20]),
        (0.3, 0.9, None, [0.1, 0.2, 0.5]),
    ],
)
def test_default_horizons_are_round(median, follow_up, unit, expected):
    death = -np.log2(np.linspace(0.001, 0.999, 300)) * median
    assert default_horizons(Outcome(death < follow_up, np.minimum(death, follow_up)), unit).tolist() == expected


def test_the_roc_curve_encloses_the_auc_of_scikit_survival(make_cohort):
    X, y = make_cohort()
    risk = X["g0"].round(1).to_numpy()
    curve = roc_table(risk, Outcome.of(y), 0.8)
    assert curve.iloc[[0, -1], 1:].to_numpy().tolist() == [[0, 0], [1, 1]]
    area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
    assert area == pytest.approx(metrics.cumulative_dynamic_auc(y, y, risk, 0.8)[0][0])


def test_net_benefit_is_that_of_kaplan_meier_among_the_treated(make_cohort):
    X, y = make_cohort(200, time_step=0.1)
    probability = 1 - np.exp(-0.5 * np.exp(X["g0"].to_numpy()))
    table = decision_table({"ours": probability}, Outcome.of(y), 0.55)
    benefit = table.set_index(["method", "threshold"])["net_benefit"]
    for method, threshold, treated in [("ours", 0.4, probability >= 0.4), ("treat_all", 0.2, probability >= 0)]:
        survival = KaplanMeierFitter().fit(y["time"][treated], y["event"][treated]).predict(0.55)
        true, false = treated.mean() * (1 - survival), treated.mean() * survival
        assert benefit[method, threshold] == pytest.approx(true - false * threshold / (1 - threshold))
    assert (benefit["treat_none"] == 0).all()


def test_expected_events_find_a_planted_excess_with_the_interval_of_r(make_cohort, run_r, tmp_path):
    X, y = make_cohort(3000, 1, effects=(1.0,))
    halved = np.exp(X["g0"].to_numpy()) / 2
    row = expected_events(np.exp(-halved * y["time"]), np.exp(-halved * 0.7), Outcome.of(y), 0.7).iloc[0]
    assert row["ratio"] == pytest.approx(2, abs=0.1)
    assert row["observed_survival"] == pytest.approx(np.exp(-halved * 1.4).mean(), abs=0.02)
    assert row["predicted_survival"] == pytest.approx(np.exp(-halved * 0.7).mean())
    interval = run_r(f"cat(poisson.test({row['observed']}, {row['expected']})$conf.int)", tmp_path)
    assert [row["lower"], row["upper"]] == pytest.approx(list(map(float, interval.split())))
