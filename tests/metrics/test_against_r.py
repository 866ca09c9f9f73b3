"""Each estimate beside R's, on many random cohorts: small and large, with and without ties, strata and competition."""

import numpy as np
import pandas as pd
import pytest

from survsel.cohort.outcome import Outcome
from survsel.metrics.accuracy import HARRELL, Observed
from survsel.metrics.cox_model import cox_model, proportional_hazards
from survsel.metrics.kaplan_meier import censoring_curve, gray_test, log_rank_test, survival_curve
from survsel.model.survival import estimate_baselines

HORIZON = 0.55


def draw(seed, competing):
    rng = np.random.default_rng(seed)
    size = rng.choice([60, 100, 250])
    x, z, group = rng.normal(size=size), rng.normal(size=size), rng.integers(3, size=size)
    site = rng.integers(1 + seed % 2, size=size)
    hazards = [
        np.full(size, 0.3),
        0.6 * np.exp(0.6 * x + 0.2 * group),
        competing * rng.uniform(0.2, 1) * np.exp(0.4 * z),
    ]
    times = rng.exponential(size=(3, size)) / np.maximum(hazards, 1e-12)
    time = np.ceil(10 * times.min(axis=0)) / 10 if seed % 3 == 0 else times.min(axis=0)
    return pd.DataFrame({"time": time, "status": times.argmin(axis=0), "x": x, "z": z, "group": group, "site": site})


def outcome_of(cohort):
    status = cohort["status"].to_numpy()
    return Outcome(status == 1, cohort["time"].to_numpy(), status == 2)


@pytest.fixture
def in_r(run_r, tmp_path):
    """R's numbers for each cohort, where ``d`` is one of them."""

    def run(packages, code, cohorts):
        pd.concat(cohorts, keys=range(len(cohorts)), names=["case"]).to_csv(tmp_path / "d.csv")
        script = f"""suppressMessages({{{"; ".join(f"library({name})" for name in packages.split())}}})
        all <- read.csv("d.csv"); h <- {HORIZON}
        for (d in split(all, all$case)) cat(sprintf("%.12g", unlist({{ {code} }})), "\\n")"""
        return [np.array(line.split(), float) for line in run_r(script, tmp_path).splitlines()]

    return run


def test_cox_models_curves_concordance_and_their_tests(in_r):
    cohorts = [draw(seed, 0) for seed in range(200)]
    code = """y <- Surv(d$time, d$status); fit <- coxph(y ~ x + factor(group) + strata(site), d)
    c <- concordance(y ~ x + strata(site), d, reverse = TRUE); km <- summary(survfit(y ~ 1, conf.type = "log-log"), h)
    list(coef(fit), diag(vcov(fit)), t(cox.zph(fit)$table[1:2, c(1, 3)]), c$concordance, c$var,
         survdiff(y ~ group + strata(site), d)$chisq, km$surv, km$lower, km$upper)"""
    for cohort, theirs in zip(cohorts, in_r("survival", code, cohorts), strict=True):
        outcome, site = outcome_of(cohort), cohort["site"].to_numpy()
        design = cohort[["x"]].assign(one=cohort["group"] == 1, two=cohort["group"] == 2)
        model, drifts = cox_model(design, outcome, site), proportional_hazards(design, ["x", "g", "g"], outcome, site)
        observed = Observed(outcome, site, censoring_curve(outcome), np.array([HORIZON]))
        c, curve = observed.discrimination(cohort["x"].to_numpy())[HARRELL], survival_curve(outcome.until(HORIZON))
        ours = [*model.coefficients, *model.variances, *drifts["x"], *drifts["g"], c.estimate, c.variance]
        ours += [log_rank_test(cohort["group"].to_numpy(), outcome, site)[0], curve.survival[-1], *curve.band()[:, -1]]
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-5)


def incidence_and_gray(cohort, horizon):
    outcome = outcome_of(cohort)
    curve = survival_curve(outcome.until(horizon))
    test = gray_test(cohort["group"].to_numpy(), outcome, cohort["site"].to_numpy())
    return [1 - curve.survival[-1], *test, np.sqrt(curve.variance()[-1])]


CMPRSK = """list(timepoints(cuminc(d$time, d$status), h)$est[1],
    cuminc(d$time, d$status, d$group, d$site)$Tests[1, 1:2],
    summary(survfit(Surv(time, factor(status, 0:2)) ~ 1, d), h)$std.err[2])"""


def test_cumulative_incidence_and_grays_test(in_r):
    cohorts = [draw(seed, 1) for seed in range(200)]
    for cohort, theirs in zip(cohorts, in_r("survival cmprsk", CMPRSK, cohorts), strict=True):
        assert incidence_and_gray(cohort, HORIZON) == pytest.approx(theirs, rel=1e-6, abs=1e-9)


def risks_and_scores(cohort, horizon):
    """Absolute risks from two cause-specific Cox models, with the AUC and Brier score of x made into a risk."""
    outcome, alike, times = outcome_of(cohort), np.zeros(len(cohort), int), np.array([horizon])
    own, other = (
        cox_model(cohort[["x", "z"]], Outcome(event, outcome.time)).risk for event in (outcome.event, outcome.competing)
    )
    survival = estimate_baselines(own, outcome, alike, other)[0].survival(own, times, other)
    observed, said = (
        Observed(outcome, alike, censoring_curve(outcome), times),
        1 / (1 + np.exp(cohort[["x"]].to_numpy())),
    )
    figures = observed.discrimination(own, said) | observed.brier(said)
    return [figures["auc", horizon].estimate, figures["brier", horizon].estimate], 1 - survival[:, 0]


RISK_REGRESSION = """s <- Score(list(plogis(d$x)), Hist(time, status) ~ 1, d, times = h, cause = 1, se.fit = FALSE,
    null.model = FALSE); fit <- CSC(Hist(time, status) ~ x + z, d)
    list(s$AUC$score$AUC, s$Brier$score$Brier, suppressWarnings(predictRisk(fit, d, h, cause = 1)))"""


def test_absolute_risks_auc_and_brier_score_with_a_competing_event(in_r):
    cohorts = [draw(seed, 1) for seed in range(60)]
    theirs = in_r("survival prodlim riskRegression", RISK_REGRESSION, cohorts)
    for seed, (cohort, expected) in enumerate(zip(cohorts, theirs, strict=True)):
        scores, risks = risks_and_scores(cohort, HORIZON)
        assert scores == pytest.approx(expected[:2], abs=1e-8)
        is_usual = expected[2:] < 0.9  # R lets a risk pass 1
        if seed % 3:  # with ties, R's baseline is Efron's and survsel's is Breslow's
            assert risks[is_usual] == pytest.approx(expected[2:][is_usual], abs=1e-5)
        assert risks.mean() == pytest.approx(1 - survival_curve(outcome_of(cohort)).at(HORIZON), abs=0.02)


@pytest.mark.parametrize(
    ("name", "horizon", "x", "group"),
    [("more/bladder_gse5479", 36, "age", "T1"), ("cohorts/breast_metabric", 120, "age", "er")],
)
def test_real_cohorts_with_competing_events(name, horizon, x, group, shared_data, in_r):
    table = pd.read_csv(shared_data / f"{name}.clinical.csv", index_col=0).dropna(subset=[x, group])
    status = table.iloc[:, 1] + 2 * table.get("cause_of_death", pd.Series("", table.index)).str.contains("other")
    columns = {"time": table.iloc[:, 0] * HORIZON / horizon, "status": status, "x": (table[x] - 60) / 10, "site": 0}
    cohort = pd.DataFrame(columns).assign(group=pd.factorize(table[group])[0], z=lambda rows: rows["group"]).dropna()
    cohort = cohort.round(9).query("time > 0")
    assert (cohort["status"] == 2).sum() > 30
    assert incidence_and_gray(cohort, HORIZON) == pytest.approx(in_r("survival cmprsk", CMPRSK, [cohort])[0], rel=1e-6)
    [theirs] = in_r("survival prodlim riskRegression", RISK_REGRESSION, [cohort])
    scores, risks = risks_and_scores(cohort, HORIZON)
    assert scores == pytest.approx(theirs[:2], abs=1e-8)
    assert risks == pytest.approx(theirs[2:], abs=0.002)
