import re
from functools import cache
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

from data_loaders import load, read_cohort, read_cohorts
from survsel import CoxSelector, KNNSelector, Signature, apply, compare, describe, reproduce, validate
from survsel.reporting.page import write_page
from survsel.reporting.report import page_of

QUICK = {"population": 6, "iterations": 4}


@pytest.fixture(scope="session")
def odd_names():
    return ["<script>a()</script>", r"$\broken{$", "A&B", "_C:\\new", "基因", "bell\x07", "time2", "LONG" * 20]


@pytest.fixture(scope="session")
def cohort_files(make_clinical_cohort, tmp_path_factory):
    """Four unlogged cohorts on scales of their own, with overall survival in months. The last is marked test."""
    folder, names = tmp_path_factory.mktemp("cohorts"), ["east", "<west>", "$south$", "held_back"]
    for seed, name in enumerate(names):
        X, y = make_clinical_cohort(90, seed)
        clinical = X[["age", "stage"]].round(0).assign(OS_MONTHS=3 * y["time"] + 0.1, OS_STATUS=y["event"].astype(int))
        clinical.iloc[0, 2] = np.nan
        clinical.rename_axis("sample").to_csv(folder / f"{seed}.clinical.csv")
        genes = X.filter(regex=r"^g\d").drop(columns="g3" if name == "east" else [])
        (2 ** (8 + seed + genes)).rename_axis("sample").to_csv(folder / f"{seed}.csv")
    listing = pd.DataFrame({"name": names, "role": ["train"] * 3 + ["test"]})
    listing["expression"], listing["clinical"] = (
        listing.index.map("{}.csv".format),
        listing.index.map("{}.clinical.csv".format),
    )
    listing.to_csv(folder / "cohorts.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def pooled(cohort_files):
    return read_cohorts(cohort_files / "cohorts.csv")


@pytest.fixture(scope="session")
def result_of(make_cohort, make_clinical_cohort, odd_names, cohort_files, pooled):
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

    def from_files(number):
        return read_cohort(cohort_files / f"{number}.csv", cohort_files / f"{number}.clinical.csv")

    def with_covariates():
        X, y = make_clinical_cohort()
        selector = {"covariates": ["age", "stage"], "strata": "site", "n_genes": 4}
        return validated(X, y, selector, baselines=[], risk_groups=3, time_unit="months")

    def cohorts():
        selector = {"cohort": "cohort", "n_genes": 4}
        return validated(pooled, None, selector, adjust=["age", "stage"], by="stage", times=[12, 36])

    def adjusted():
        X, y = make_clinical_cohort(seed=1)
        return apply(result("covariates").signature, X, y, by="stage", rivals={"age": "age"}, time_unit="months")

    def foreign():
        pipeline = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(alpha=1))
        return validate(pipeline, *make_cohort(genes=5), cv=3, n_jobs=1, baselines=[])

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
        "covariates": with_covariates,
        "adjusted": adjusted,
        "genes only": lambda: apply(result("covariates").signature, *make_clinical_cohort(seed=1), genes_only=True),
        "logged": lambda: describe(CoxSelector(n_genes=3, **QUICK).fit(from_files(1)), from_files(1)),
        "cohorts": cohorts,
        "each cohort": lambda: apply(result("logged").signature, pooled.cohorts, scaling="cohort", allow_missing=True),
        "published": lambda: apply(Signature.from_coefficients({"g3": 0.9, "g4": -0.8}), from_files(2)),
        "version 1": lambda: apply(Path(__file__).parents[1] / "golden" / "chop_signature.json", load("rchop")),
        "baseline": lambda: apply(result("signal").baselines["lasso"], *cohort(seed=1)),
        "foreign": foreign,
        "knn": lambda: validate(KNNSelector(**QUICK), *wine()["wine"], 3, 1, n_jobs=1),
        "knn not validated": lambda: describe(KNNSelector(**QUICK).fit(*wine()["wine"]), *wine()["wine"]),
        "compare": lambda: compare({odd_names[1]: cohort()}, {"<b>$a_$": "aoa", "long " * 9: "ga"}, 3, **QUICK),
        "one run": lambda: compare(wine(), ["aoa"], 1, **QUICK),
        "reproduce": lambda: reproduce("ibrahim2021-uci", wine(), runs=2),
    }

    @cache
    def result(name):
        return makers[name]()

    return result


class Report:
    """A page as it was written, and what a reader sees of it."""

    def __init__(self, result, folder):
        self.page, self.path = page_of(result), folder / "report.html"
        write_page(self.page, self.path, None)
        self.html = re.sub('"data:[^"]*"', '""', self.path.read_text(encoding="utf-8"))
        self.text = self.plain(self.html.split("<body>")[1])

    @staticmethod
    def plain(html):
        return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())

    def section(self, heading):
        return self.html.split(f"<h2>{heading}</h2>")[1].split("</section>")[0]

    def tables(self, heading):
        """The text of a section's tables, each by the name of its first column."""
        found = {}
        for table in re.findall("<table>.*?</table>", self.section(heading), re.DOTALL):
            rows = re.findall("<tr>(.*?)</tr>", table, re.DOTALL)
            head, *body = (
                [self.plain(cell) for cell in re.findall("<t[hd].*?</t[hd]>", row, re.DOTALL)] for row in rows
            )
            found[head[0]] = pd.DataFrame(body, columns=head)
        return found


@pytest.fixture(scope="session")
def report_of(result_of, tmp_path_factory):
    return cache(lambda kind: Report(result_of(kind), tmp_path_factory.mktemp("report")))
