"""``python -m benchmarks.audit [RUNS [SETTING ...]]``: do the intervals, p-values and verdicts hold in simulation?

Every figure is read from the results of `apply` and `validate`, as a user would read it. The truth is what the same
signature gives in a cohort so large that chance plays no part.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit

from survsel import CoxSelector, Signature, apply, validate
from survsel.methods.cox_method import CoxMethod
from survsel.model.fingerprints import Fingerprints
from survsel.reporting.results import Result

HORIZON, LARGE, GENES = 12.0, 20_000, 60
SPREAD = 0.25  # of the log hazard ratio, between unlike cohorts
SHARES = ("Harrell's C", "Uno's C", "AUC", "Brier score")
PERMUTED = ("Permutation test of C", "Permutation test of the groups")
METRICS = dict(zip(("harrell_c", "uno_c", "auc", "brier"), SHARES, strict=True))


@dataclass(frozen=True)
class Setting:
    """``effect`` is the log hazard ratio of the true score. With ``echo``, that score only follows age."""

    kind: str
    sizes: tuple[int, ...]
    effect: float = 0.0
    echo: bool = False
    is_awkward: bool = False  # tied times and two strata
    is_sparse: bool = False  # the five genes act each by itself, among 500
    competing: float = 0.0  # the hazard of other deaths, relative to that of the event
    interaction: float = 0.0
    permutations: int = 0


EXTERNAL, POOLED, FOLDS, LEFT_OUT = KINDS = ("One new cohort", "2 to 6 new cohorts", "Folds", "Left-out cohorts")
SETTINGS = {
    "small noise": Setting(EXTERNAL, (50,)),
    "small": Setting(EXTERNAL, (50,), 0.7),
    "large noise": Setting(EXTERNAL, (400,), is_awkward=True, competing=1.0),
    "large": Setting(EXTERNAL, (400,), 0.7, is_awkward=True),
    "competing": Setting(EXTERNAL, (200,), 0.7, competing=1.0),
    "two": Setting(POOLED, (80, 200), 0.7),
    "three": Setting(POOLED, (40, 100, 300), 0.7, is_awkward=True),
    "six": Setting(POOLED, (30, 50, 80, 80, 150, 300), 0.7),
    "four noise": Setting(POOLED, (30, 50, 100, 200)),
    "folds small noise": Setting(FOLDS, (60,)),
    "folds echo": Setting(FOLDS, (200,), echo=True, is_awkward=True),
    "folds": Setting(FOLDS, (200,), 0.7),
    "folds sparse": Setting(FOLDS, (240,), 1.1, is_sparse=True),
    "folds interaction": Setting(FOLDS, (300,), 0.5, interaction=0.8),
    "permutations": Setting(FOLDS, (40,), permutations=19),
    "left-out noise": Setting(LEFT_OUT, (50, 50, 50)),
    "left-out": Setting(LEFT_OUT, (60, 100, 100, 200), 0.7),
}


def cohort(setting: Setting, size: int, effect: float, rng: np.random.Generator, genes: int) -> tuple:
    """(X, y): five genes share the true score, age matters too, and a rival score has gaps."""
    score, age, treated = rng.normal(size=size), rng.normal(size=size), rng.random(size) < 0.5
    values = rng.normal(size=(size, 500 if setting.is_sparse else genes))
    site = rng.integers(1 + setting.is_awkward, size=size)
    if setting.is_sparse:
        score = values[:, :5].sum(axis=1) / np.sqrt(5)
    else:
        values[:, :5] += (age if setting.echo else score)[:, None]
    risk = (effect + setting.interaction * treated) * score + (1.0 if setting.echo else 0.4) * age + 0.7 * site
    times = np.array([rng.exponential(20 * np.exp(-risk)), rng.uniform(0, 70, size), np.full(size, np.inf)])
    if setting.competing:
        times[2] = rng.exponential(20 / setting.competing * np.exp(-0.5 * age))
    time = np.ceil(times.min(axis=0)) if setting.is_awkward else times.min(axis=0)
    X = pd.DataFrame(values).add_prefix("g").assign(age=60 + 10 * age)
    X = X.assign(site=np.array(["a", "b"])[site]) if setting.is_awkward else X
    X["treatment"] = np.where(treated, "drug", "control")
    X["rival"] = np.where(rng.random(size) < 0.3, np.nan, risk + 2 * rng.normal(size=size))
    return X, pd.DataFrame({"event": times.argmin(axis=0) == 0, "time": time, "competing": times.argmin(axis=0) == 2})


def figures(result: Result) -> Iterator[tuple[str, float, float, float]]:
    """Each interval of the result: its name, estimate and ends."""
    tables, ends = result.tables, ["estimate", "lower", "upper"]
    ours = result.summary.query("method == 'survsel'").set_index("metric")
    for metric, name in (METRICS | {"calibration_slope": "Calibration slope"}).items():
        if metric in ours.index:
            yield name, *ours.loc[metric, ends]
    for _, row in result.differences.query("metric == 'harrell_c' and method == 'rival'").iterrows():
        yield "Difference in C", *row[ends]
    ratios = {
        "Hazard ratio of the groups": ("hazard_ratios", "term == 'high_vs_low'"),
        "Hazard ratio per SD": ("univariable", "term == 'gene_score'"),
        "Adjusted hazard ratio": ("multivariable", "term == 'gene_score'"),
        "Hazard ratio in a subgroup": ("subgroups", "level == 'drug'"),
        "Hazard ratio of a treatment": ("treatment", "risk_group == 'high'"),
    }
    for name, (table, rows) in ratios.items():
        if table in tables and len(found := tables[table].query(rows)):
            yield name, *found.iloc[-1][["hazard_ratio", "lower", "upper"]]
    if "proportional_hazards" in tables:
        yield "Early hazard ratio", *tables["proportional_hazards"].iloc[-1][["early", "early_lower", "early_upper"]]
    if result.settings.scheme == "external" and len(result.settings.cohorts) == 1 and "expected_events" in tables:
        yield "Observed / expected", *tables["expected_events"].iloc[0][["ratio", "lower", "upper"]]
        curve = tables["kaplan_meier"].query(f"risk_group == 'high' and time <= {HORIZON}")
        yield "Band of a curve", *curve.iloc[-1][["survival", "lower", "upper"]]


def claims(result: Result, setting: Setting) -> Iterator[tuple[str, float]]:
    """Each test or verdict that has nothing to find in this setting, and whether it claims to have found it."""
    p = result.tables["tests"].drop_duplicates("test").set_index("test")["p"]
    text, tests = " ".join([result.verdict.text, *result.warnings]), {}
    if not setting.effect:
        tests = {"Log-rank test": p.get("log_rank"), "Gray's test": p.get("gray")}
        is_pooled = setting.kind in (POOLED, LEFT_OUT)
        tests["Test of added value"] = result.tables["multivariable"]["p"].iloc[-1] if is_pooled else p.likelihood_ratio
        tests |= dict(zip(PERMUTED, getattr(result, "p_values", {}).values(), strict=False))
        yield "Verdict: the genes add", "the genes add to" in text
        if not setting.echo:
            yield "Verdict: better than chance", "predicts better than chance" in text or "beats chance" in text
            yield "Verdict: runs backwards", "runs backwards" in result.verdict.text
        tests["Proportional hazards"] = result.tables["proportional_hazards"]["p"].iloc[-1]
    if setting.interaction:
        yield "Planted interaction is found", p.adjusted_interaction < 0.05
    else:
        tests["Test of interaction"] = p.adjusted_interaction
    yield "Warning: effect changes over time", "changes over time" in text
    if setting.kind == EXTERNAL and setting.effect:
        yield "Verdict: probabilities do not carry over", "do not carry over" in " ".join(result.findings)
    yield from ((name, value <= 0.05) for name, value in tests.items() if pd.notna(value))


def _applied(signature: Signature, *data: object) -> Result:
    options = {"adjust": ["age"], "by": "treatment", "rivals": {"rival": "rival"}, "times": [HORIZON]}
    return apply(signature, *data, scaling="training", time_unit="months", training_time_unit="months", **options)


def _selector(setting: Setting, **more: object) -> CoxMethod:
    return CoxSelector(
        strata="site" if setting.is_awkward else None, covariates="age" if setting.echo else None, **more
    )


@cache
def _signature(setting: Setting) -> Signature:
    X, y = cohort(setting, LARGE, 0.7, np.random.default_rng(1), 5)
    selector = _selector(setting, n_genes=5).fit(X.drop(columns=["age", "rival", "treatment"]), y)
    return replace(selector.signature_, fingerprints=Fingerprints())


def _true(setting: Setting, signature: Signature, effect: float, size: int, genes: int) -> dict[str, float]:
    large = cohort(setting, size, effect, np.random.default_rng(2), genes)
    return {name: estimate for name, estimate, *_ in figures(_applied(signature, *large))}


@cache
def _truth(setting: Setting) -> pd.DataFrame:
    """The true figures, by the cohort's own effect: for unlike cohorts, at three points that give their mean."""
    effects = setting.effect + SPREAD * np.sqrt(3) * np.array([-1, 0, 1] if setting.kind == POOLED else [0])
    effects = effects if setting.effect else [0.0]
    return pd.DataFrame([_true(setting, _signature(setting), effect, 2 * LARGE, 5) for effect in effects], effects)


def _mean(truth: pd.DataFrame) -> dict[str, float]:
    """Over cohorts, on the scale of the pooling."""
    weights, means = np.array([1, 4, 1]) / 6 if len(truth) > 1 else np.ones(1), {}
    for name, values in truth.items():
        there, back = (logit, expit) if name in SHARES else (np.log, np.exp) if "azard" in name else [np.asarray] * 2
        means[name] = float(back(weights @ there(values.to_numpy())))
    return means


def simulate(setting: Setting, seed: int, truth: pd.DataFrame | None, signature: Signature | None) -> list[tuple]:
    """Rows of (name, whether the interval holds the truth or the claim is made, width)."""
    rng, is_new = np.random.default_rng([seed, *setting.sizes]), setting.kind in (EXTERNAL, POOLED)
    spread = SPREAD if setting.kind == POOLED and setting.effect else 0.0
    cohorts = {
        f"c{place}": cohort(setting, size, rng.normal(setting.effect, spread), rng, 5 if is_new else GENES)
        for place, size in enumerate(setting.sizes)
    }
    rows = []
    if truth is not None:
        result, true = _applied(signature, cohorts), _mean(truth)
        if len(cohorts) > 2:
            row = result.tables["by_cohort"].query("metric == 'harrell_c_prediction'").iloc[0]
            further = np.interp(rng.normal(setting.effect, spread), truth.index, truth["Harrell's C"])
            rows.append(("C in a further cohort", row.lower <= further <= row.upper, row.upper - row.lower))
    else:
        X, y = (pd.concat(parts, ignore_index=True) for parts in zip(*cohorts.values(), strict=True))
        column = "cohort" if len(cohorts) > 1 else None
        X = X.assign(cohort=np.repeat(list(cohorts), setting.sizes)) if column else X
        options = {"adjust": ["age"], "by": "treatment", "baselines": {"rival": "rival"}, "times": [HORIZON]}
        options |= {
            "permutations": setting.permutations,
            **({"folds": 2, "repeats": 1} if setting.permutations else {}),
        }
        result = validate(_selector(setting, cohort=column), X, y, n_jobs=1, progress=False, **options)
        frozen = replace(result.signature, cohorts={}, cohort_column=None, fingerprints=Fingerprints())
        if column:  # the genes of a further cohort have this scale
            scales = np.where(np.isin(frozen.genes, X.columns[:5]), np.sqrt(2), 1.0)
            frozen = replace(frozen, scaling="training", scales=scales)
        true = {} if setting.permutations else _true(setting, frozen, setting.effect, LARGE // 5, GENES)
    for name, _, lower, upper in () if setting.permutations else figures(result):
        if pd.notna(lower) and pd.notna(true.get(name)):
            rows.append((name, lower <= true[name] <= upper, upper - lower))
    return rows + [(name, claimed, np.nan) for name, claimed in claims(result, setting)]


def audit(name: str, runs: int, n_jobs: int = 1) -> pd.DataFrame:
    """For each figure: the share of runs in which its interval holds, or its claim is made, and the median width."""
    setting = SETTINGS[name]
    known = (_truth(setting), _signature(setting)) if setting.kind in (EXTERNAL, POOLED) else (None, None)
    each = Parallel(n_jobs)(delayed(simulate)(setting, seed, *known) for seed in range(runs))
    rows = pd.DataFrame([row for rows in each for row in rows], columns=["figure", "share", "width"])
    return rows.groupby("figure", sort=False).agg({"share": "mean", "width": "median"}).assign(setting=name)


def table(results: pd.DataFrame) -> str:
    """Markdown: the range of the shares over the settings of each kind, and of the median widths."""

    def cell(rows: pd.DataFrame) -> str:
        shares = "-".join(dict.fromkeys(f"{100 * share:.0f}" for share in (rows["share"].min(), rows["share"].max())))
        widths = "-".join(dict.fromkeys(f"{width:.2g}" for width in (rows["width"].min(), rows["width"].max())))
        return "" if rows.empty else f"{shares}%" + f" ({widths})" * int(rows["width"].notna().any())

    results = results.assign(kind=[SETTINGS[name].kind for name in results["setting"]])
    results = results.iloc[np.argsort(results["width"].isna().to_numpy(), kind="stable")]
    lines = [["Figure", *KINDS], ["---"] * (1 + len(KINDS))]
    for figure, rows in results.groupby(level=0, sort=False):
        lines.append([str(figure), *(cell(rows[rows["kind"] == kind]) for kind in KINDS)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    found = []
    for name in sys.argv[2:] or SETTINGS:
        found.append(audit(name, int(sys.argv[1]) if sys.argv[1:] else 400, n_jobs=-1))
        print(found[-1].round(3).to_csv(), file=sys.stderr, flush=True)
    print(table(pd.concat(found)))
