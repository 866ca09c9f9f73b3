import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from scipy.optimize import minimize_scalar
from sksurv.linear_model import CoxPHSurvivalAnalysis

from survsel import CoxObjective, InputError
from survsel.cohort.outcome import Outcome
from survsel.cox.risk_sets import RiskSets
from survsel.model.survival import Baseline

TIGHT = {"precision": 1e-10, "r_precision": 1e-14}


def by_lifelines(X, y, penalizer, **options):
    frame = X.assign(time=y["time"], event=y["event"])
    return CoxPHFitter(penalizer=penalizer).fit(frame, "time", "event", fit_options=TIGHT, **options)


@pytest.mark.parametrize(
    ("patients", "genes", "time_step"),
    [(80, 1, None), (80, 20, None), (80, 8, 0.7), (30, 45, 0.3), (60, 320, None)],
    ids=["one gene", "twenty", "heavy ties and time 0", "more genes than patients", "no lookup"],
)
@pytest.mark.parametrize("penalizer", [0.05, 2.0])
def test_likelihood_and_coefficients_equal_lifelines(make_cohort, patients, genes, time_step, penalizer):
    X, y = make_cohort(patients, genes, effects=(1.0,), time_step=time_step)
    mask = np.arange(genes) < 45
    X = X * 3 + 7
    expected = by_lifelines(X.loc[:, mask], y, penalizer)
    for engine in ("fast", "lifelines"):
        loss = CoxObjective(penalizer, engine).bind(X, y)
        assert loss.log_likelihood(mask)[0] == pytest.approx(expected.log_likelihood_, abs=1e-6)
        assert loss.fit(mask).genes == pytest.approx((expected.params_ * X.loc[:, mask].std()).to_numpy(), abs=1e-5)


def test_covariates_and_strata_equal_lifelines(make_cohort):
    X, y = make_cohort(90, 6, time_step=0.2)
    site = np.arange(90) % 3
    expected = by_lifelines(X.assign(site=site), y, np.array([0, 0, 0.3, 0.3, 0.3, 0.3]), strata="site")
    for engine in ("fast", "lifelines"):
        loss = CoxObjective(0.3, engine).bind(X.iloc[:, 2:], y, covariates=X.iloc[:, :2], strata=site)
        assert loss.log_likelihood(np.ones(4, bool))[0] == pytest.approx(expected.log_likelihood_, abs=1e-6)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_five_patients_worked_by_hand(ties):
    # Unsorted: two deaths at time 1 (x = 1 and 0), one censored at 2, a death at 3 and one censored at 3.
    time, event, x = np.array([3.0, 1, 2, 3, 1]), np.array([1, 1, 0, 0, 1], bool), np.array([1.0, 0, 1, 0, 1])

    def by_hand(b):
        r = np.exp(b)
        second = 3 * r + 2 - ((r + 1) / 2 if ties == "efron" else 0)
        return 2 * b - np.log(3 * r + 2) - np.log(second) - np.log(r + 1)

    sets = RiskSets(event, time, ties=ties)
    for b in (0.0, 0.8, -2.0):
        assert sets.evaluate(b * x[sets.order])[0] == pytest.approx(by_hand(b), abs=1e-10)
    best = minimize_scalar(lambda b: 5 * 0.1 / 2 * b**2 * x.var(ddof=1) - by_hand(b))
    loss = CoxObjective(0.1, ties=ties).bind(x[:, None], Outcome(event, time).as_array())
    assert loss.log_likelihood([[True]])[0] == pytest.approx(-best.fun, abs=1e-8)
    assert loss([[True]])[0] == pytest.approx(-best.fun / by_hand(0.0))


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_coefficients_equal_scikit_survival(make_cohort, ties):
    X, y = make_cohort(100, 7, time_step=0.3)
    expected = CoxPHSurvivalAnalysis(alpha=100 * 0.2, ties=ties, tol=1e-14).fit((X - X.mean()) / X.std(), y)
    assert CoxObjective(0.2, ties=ties).bind(X, y).fit(np.ones(7, bool)).genes == pytest.approx(
        expected.coef_, abs=1e-6
    )


@given(st.integers(0, 10**6), st.sampled_from([None, 0.1, 1.0]), st.sampled_from([0.01, 0.5, 20.0]))
def test_order_and_units_do_not_matter_and_a_gene_never_hurts(make_cohort, seed, time_step, penalizer):
    X, y = make_cohort(25, 40, seed=seed, time_step=time_step)
    rng = np.random.default_rng(seed)
    nested = np.arange(40) < np.array([0, 1, 5, 24, 26, 40])[:, None]
    values = CoxObjective(penalizer).bind(X, y).log_likelihood(nested)
    order = rng.permutation(25)
    moved = CoxObjective(penalizer).bind(X.iloc[order] * rng.uniform(0.1, 9, 40) + 100, y[order])
    assert moved.log_likelihood(nested) == pytest.approx(values, abs=1e-6)
    assert (np.diff(values) > -1e-6).all()


def test_constant_and_repeated_genes_add_nothing_without_a_penalty(make_cohort):
    X, y = make_cohort(60, 3)
    values = CoxObjective(0.0).bind(X.assign(flat=4.0, copy=X["g0"]), y).log_likelihood([[1, 1, 1, 0, 0], [1] * 5])
    assert values == pytest.approx(by_lifelines(X, y, 0.0).log_likelihood_, abs=1e-6)


def test_a_fit_with_no_maximum_has_infinite_loss(make_cohort):
    assert CoxObjective(0.0).bind(*make_cohort(10, 30))(np.ones((1, 30), bool))[0] == np.inf


def test_lifelines_with_breslow_is_refused():
    with pytest.raises(InputError, match="Breslow"):
        CoxObjective(engine="lifelines", ties="breslow")


def test_baseline_survival_equals_lifelines(make_cohort):
    X, y = make_cohort(70, 3, time_step=0.1)
    model = by_lifelines(X, y, 0.0)
    risk, times = model.predict_log_partial_hazard(X).to_numpy(), np.unique(y["time"])
    expected = model.predict_survival_function(X, times).T
    survival = pd.DataFrame(Baseline.estimate(risk, y["event"], y["time"]).survival(risk, times))
    assert survival.to_numpy() == pytest.approx(expected.to_numpy())
