import numpy as np
import pandas as pd
import pytest
from scipy import stats

from survsel.cli.main import main
from survsel.cohort.outcome import Outcome
from survsel.metrics.kaplan_meier import log_rank_test, median_follow_up
from survsel.metrics.meta_analysis import pooled_share, prediction_interval, random_effects


def test_random_effects_equal_metafor_on_random_cohorts(run_r, tmp_path):
    rng = np.random.default_rng(0)
    inputs = []
    for size in rng.integers(3, 9, 300):
        variances = np.exp(rng.normal(-4, 1.2, size))
        inputs.append((rng.normal(0.4, np.sqrt(variances + rng.choice([0, 0.02, 0.5]))), variances))
    rows = [(case, *cohort) for case, pair in enumerate(inputs) for cohort in zip(*pair, strict=True)]
    pd.DataFrame(rows, columns=["case", "y", "v"]).to_csv(tmp_path / "d.csv")
    code = """library(metafor); d <- read.csv("d.csv")
    for (one in split(d, d$case)) {
      fit <- rma(one$y, one$v, method = "PM", control = list(tol = 1e-12))
      knha <- update(fit, test = "knha")
      cat(fit$b, min(fit$ci.lb, knha$ci.lb), max(fit$ci.ub, knha$ci.ub), fit$tau2,
          fit$I2 / 100, max(fit$pval, knha$pval), "") }"""
    expected = np.array(run_r(code, tmp_path).split(), float).reshape(len(inputs), -1)
    for pair, theirs in zip(inputs, expected, strict=True):
        pooled = random_effects(*pair)
        assert [*pooled[:5], pooled.p] == pytest.approx(theirs, abs=1e-5)
        assert random_effects(*pair, np.exp)[:3] == pytest.approx(np.exp(theirs[:3]), rel=1e-4)


def test_cohorts_that_plainly_differ_keep_their_heterogeneity(faults, tmp_path):
    folder = faults / "heterogeneity-lost"
    line = f"apply {folder}/formula.csv --cohorts {folder}/cohorts.csv --scaling cohort --no-report --out {tmp_path}"
    main(line.split(), standalone_mode=False)
    pooled = pd.read_csv(tmp_path / "by_cohort.csv").query("cohort == 'pooled'").set_index("metric")
    assert pooled.estimate["i_squared"] == pytest.approx(0.97, abs=0.005)
    assert pooled.lower["harrell_c"] < 0.4735 < 0.7405 < pooled.upper["harrell_c"]
    headline = pd.read_csv(tmp_path / "validation.csv").loc[0, ["estimate", "lower", "upper"]]
    assert headline.tolist() == pooled.loc["harrell_c", ["estimate", "lower", "upper"]].tolist()


@pytest.mark.parametrize("cohorts", [2, 3, 6])
@pytest.mark.parametrize("spread", [0, 0.1, 0.4])
def test_the_summary_covers_the_mean_of_unlike_cohorts(cohorts, spread):
    rng = np.random.default_rng(cohorts)
    variances = 1 / rng.uniform(30, 200, (1000, cohorts))
    pooled = [random_effects(rng.normal(0, np.sqrt(own + spread**2)), own) for own in variances]
    assert np.mean([one.lower <= 0 <= one.upper for one in pooled]) >= 0.93
    assert all((one.p < 0.05) == (one.lower > 0 or one.upper < 0) for one in pooled)


@pytest.mark.parametrize("cohorts", [3, 4, 6, 12])
@pytest.mark.parametrize("spread", [0.1, 0.4])
def test_the_prediction_interval_holds_a_further_cohort_and_is_not_idle(cohorts, spread):
    rng = np.random.default_rng(cohorts)
    variances = 1 / rng.uniform(30, 200, (1000, cohorts))
    ends = np.array([prediction_interval(rng.normal(0, np.sqrt(own + spread**2)), own) for own in variances])
    assert 0.93 <= np.diff(stats.norm.cdf(ends / spread)).mean() <= 0.97


@pytest.mark.parametrize("cohorts", [3, 5, 20])
def test_huge_cohorts_get_the_textbook_prediction_interval(cohorts):
    effects = np.random.default_rng(cohorts).normal(size=cohorts)
    expected = stats.t.interval(0.95, cohorts - 1, effects.mean(), effects.std(ddof=1) * np.sqrt(1 + 1 / cohorts))
    assert prediction_interval(effects, np.full(cohorts, 1e-9)) == pytest.approx(expected, rel=1e-3)


def test_one_or_two_cohorts_have_no_prediction_interval():
    one, two = random_effects([0.5, np.nan], [0.04, np.nan]), random_effects([0.5, 0.5], [0.08, 0.08])
    for pooled in (one, two):
        assert pooled[:3] == pytest.approx((0.5, 0.108, 0.892), abs=1e-4)
    assert np.isnan(prediction_interval([0.5, 0.6, np.nan], [0.08] * 3)).all()
    assert "from 1 of 2 cohorts" in one.note
    assert np.isnan(pooled_share([1.0], [0.0]).estimate)


def test_c_is_pooled_as_a_logit():
    # The logit of 0.8 is log 4, and its standard error 0.08 / (0.8 x 0.2) = 0.5, or 0.25 from four such cohorts.
    odds = 4 * np.exp(np.array([0, -1.96, 1.96]) * 0.25)
    assert pooled_share([0.8] * 4, [0.08**2] * 4)[:3] == pytest.approx(odds / (1 + odds), abs=1e-5)


def test_log_rank_of_three_groups_and_median_follow_up_equal_r(make_cohort, run_r, tmp_path):
    X, y = make_cohort(90, time_step=0.2)
    event, time, site, groups = y["event"], y["time"], np.arange(90) % 2, np.digitize(X["g0"], [-0.4, 0.4])
    pd.DataFrame({"group": groups, "event": event * 1, "time": time, "site": site}).to_csv(tmp_path / "d.csv")
    code = """library(survival); d <- read.csv("d.csv"); test <- survdiff(Surv(time, event) ~ group + strata(site), d)
    cat(test$chisq, test$pvalue, quantile(survfit(Surv(time, 1 - event) ~ 1, d), 0.5)$quantile)"""
    found = [*log_rank_test(groups, Outcome(event, time), site), median_follow_up(Outcome(event, time))]
    assert found == pytest.approx(list(map(float, run_r(code, tmp_path).split())), rel=1e-5)
    assert np.isnan(log_rank_test(site, Outcome(event, time), site)).all()
    assert median_follow_up(Outcome(np.zeros(4, bool), np.array([1.0, 2, 4, 9]))) == 3
    assert np.isnan(median_follow_up(Outcome(np.ones(4, bool), np.arange(4.0))))
