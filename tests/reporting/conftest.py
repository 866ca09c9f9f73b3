from functools import cache

import pytest
from sklearn.datasets import load_wine

from survsel import CoxSelector, apply, compare, describe, reproduce, validate

QUICK = {"population": 6, "iterations": 4}


@pytest.fixture(scope="session")
def odd_names():
    return ["<script>a()</script>", r"$\broken{$", "A&B", "_C:\\new", "基因", "bell\x07", "time2", "LONG" * 20]


@pytest.fixture(scope="session")
def result_of(make_cohort, odd_names):
    """Results of every kind, by name, each computed once."""

    def cohort(seed=0, **changes):
        X, y = make_cohort(seed=seed, **changes)
        return X.set_axis([*odd_names, *X.columns[len(odd_names) :]], axis=1), y

    def validated(X, y, selector=None, **options):
        return validate(CoxSelector(**QUICK | (selector or {})), X, y, 3, 1, n_jobs=1, **options)

    def clinical():
        X, y = make_cohort(patients=200, effects=[1.5])
        X = X.rename(columns={"g0": "age"}).assign(stage=["I", "<II>"] * 100, site=[1, 1, 2, 2] * 50)
        return validated(X, y, {"covariates": ["age", "stage"], "strata": "site", "include": ["g1"]}, baselines=[])

    def unlimited():
        selector = {"n_genes": None, "pool_size": None, "penalizer": 1.0, "optimizer": "random"}
        return validated(*cohort(genes=400), selector, baselines=[])

    def described():
        X, y = cohort(patients=700)
        result = describe(CoxSelector(n_genes=12, **QUICK).fit(X, y), X, y)
        result.add_symbols({odd_names[0]: "TP53", odd_names[1]: "TP53", odd_names[2]: "$MYC$"})
        return result

    def applied(rows=slice(None), change=lambda X, y: (X, y), **options):
        X, y = cohort(seed=1)
        return apply(result("signal").signature, *change(X.iloc[rows], y[rows]), **options)

    def censored(X, y):
        y["event"] = False
        return X, y

    def in_days(X, y):
        y["time"] *= 36500
        return X, y

    def one_group(X, y):
        rows = result("signal").signature.risk_group(X) == "high"
        return X[rows], y[rows]

    def wine():
        return {"wine": load_wine(return_X_y=True)}

    makers = {
        "signal": lambda: validated(*cohort(), {"n_genes": 8}, baselines="all", permutations=3),
        "noise": lambda: validated(*make_cohort(effects=[0.0], genes=200)),
        "clinical": clinical,
        "unlimited": unlimited,
        "one gene": lambda: validated(*make_cohort(genes=1, effects=[1.0]), baselines=[]),
        "not validated": described,
        "external": lambda: applied(rivals={r"$\rival{$": result("not validated").signature}),
        "apparent": lambda: apply(result("signal").signature, *cohort()),
        "one patient": lambda: applied(slice(1)),
        "no outcomes": lambda: applied(change=lambda X, y: (X.drop(columns="A&B"), None), allow_missing=True),
        "no events": lambda: applied(change=censored),
        "other unit": lambda: applied(change=in_days, scaling="cohort"),
        "one group": lambda: applied(change=one_group),
        "compare": lambda: compare({odd_names[1]: cohort()}, {"<b>$a_$": "aoa", "long " * 9: "ga"}, 3, **QUICK),
        "one run": lambda: compare(wine(), ["aoa"], 1, **QUICK),
        "reproduce": lambda: reproduce("ibrahim2021-uci", wine(), runs=2),
    }

    @cache
    def result(name):
        return makers[name]()

    return result
