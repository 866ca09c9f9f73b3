"""``python -m benchmarks.audit [RUNS [SETTING ...]]``: do the intervals, p-values and verdicts hold in simulation?

Every figure is read from the results of `apply` and `validate`, as a user would read it. The truth is what the same
signature gives in a cohort so large that chance plays little part. For `validate`, it is what the lists of its splits
give there. Rows of their own say how often the final list, which learnt from more patients, lies outside an interval.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit
from sklearn.base import clone

from survsel import CoxSelector, KNNSelector, Signature, apply, validate
from survsel.cohort.outcome import Outcome
from survsel.evaluation.splits import Splitting
from survsel.methods.cox_method import CoxMethod
from survsel.metrics.calibration import risk_slope
from survsel.metrics.concordance import harrell_c
from survsel.metrics.cox_model import per_sd
from survsel.model.fingerprints import Fingerprints
from survsel.reporting.results import Result
from survsel.workers import one_thread

HORIZON, LARGE, FRESH = 12.0, 20_000, 3000
QUIETLY = {"n_jobs": 1, "progress": False}
SPREAD = 0.25  # of the log hazard ratio, between unlike cohorts
SHARES = ("Harrell's C", "Uno's C", "AUC", "Brier score")
PERMUTED = ("Permutation test of C", "Permutation test of the groups")
RIVALS = {"rival": "Lead over a clinical score", "lasso": "Lead over the lasso"}
METRICS = dict(zip(("harrell_c", "uno_c", "auc", "brier"), SHARES, strict=True))


@dataclass(frozen=True)
class Setting:
    """``effect`` is the log hazard ratio of the true score. With ``echo``, that score only follows age."""

    kind: str
    sizes: tuple[int, ...]
    effect: float = 0.0
    echo: bool = False
    is_awkward: bool = False  # tied times and two strata
    genes: int = 60
    signal: str = "five"  # genes that follow the score; or five that are "sparse", each by itself; or "pathways"
    has_subtypes: bool = False  # half of the genes vary mostly in one arm, and half in the other
    is_unlike: bool = False  # each cohort has an effect of its own
    competing: float = 0.0  # the hazard of other deaths, relative to that of the event
    interaction: float = 0.0
    permutations: int = 0
    has_classes: bool = False


EXTERNAL, POOLED, FOLDS, LEFT_OUT = KINDS = ("One new cohort", "2 to 6 new cohorts", "Folds", "Left-out cohorts")
SETTINGS = {
    "small noise": Setting(EXTERNAL, (50,), genes=5),
    "small": Setting(EXTERNAL, (50,), 0.7, genes=5),
    "large noise": Setting(EXTERNAL, (400,), genes=5, is_awkward=True, competing=1.0),
    "large": Setting(EXTERNAL, (400,), 0.7, genes=5, is_awkward=True),
    "competing": Setting(EXTERNAL, (200,), 0.7, genes=5, competing=1.0),
    "two": Setting(POOLED, (80, 200), 0.7, genes=5, is_unlike=True),
    "three": Setting(POOLED, (40, 100, 300), 0.7, genes=5, is_unlike=True, is_awkward=True),
    "six": Setting(POOLED, (30, 50, 80, 80, 150, 300), 0.7, genes=5, is_unlike=True),
    "four noise": Setting(POOLED, (30, 50, 100, 200), genes=5),
    "folds small noise": Setting(FOLDS, (60,)),
    "folds subtypes": Setting(FOLDS, (120,), has_subtypes=True),
    "folds echo": Setting(FOLDS, (200,), echo=True, is_awkward=True),
    "folds": Setting(FOLDS, (200,), 0.7),
    "folds sparse": Setting(FOLDS, (240,), 1.1, genes=500, signal="sparse"),
    "folds pathways": Setting(FOLDS, (150,), 0.6, genes=500, signal="pathways"),
    "folds interaction": Setting(FOLDS, (300,), 0.5, interaction=0.8),
    "permutations": Setting(FOLDS, (40,), permutations=19),
    "classes noise": Setting(FOLDS, (60,), genes=40, has_classes=True),
    "classes": Setting(FOLDS, (120,), 0.9, genes=15, has_classes=True),
    "left-out noise": Setting(LEFT_OUT, (50, 50, 50)),
    "left-out": Setting(LEFT_OUT, (60, 100, 100, 200), 0.7, is_unlike=True),
}


def cohort(setting: Setting, size: int, effect: float, rng: np.random.Generator) -> tuple:
    """(X, y): age matters too, and so does the batch, which follows it. A rival score has gaps."""
    score, age, treated = rng.normal(size=size), rng.normal(size=size), rng.random(size) < 0.5
    values = rng.normal(size=(size, setting.genes))
    site = rng.integers(1 + setting.is_awkward, size=size)
    if setting.signal == "sparse":
        score = values[:, :5].sum(axis=1) / np.sqrt(5)
    elif setting.signal == "pathways":
        pathways = rng.normal(size=(size, 20))
        score = pathways[:, :5].sum(axis=1) / np.sqrt(5)
        values += np.tile(pathways, setting.genes // 20) * np.linspace(0, 1, setting.genes)
    else:
        values[:, :5] += (age if setting.echo else score)[:, None]
    if setting.has_subtypes:
        values *= np.where(treated[:, None] == np.arange(setting.genes) % 2, 1, 0.2)
    risk = (effect + setting.interaction * treated) * score + (1.0 if setting.echo else 0.4) * age + 0.7 * site
    times = np.array([rng.exponential(20 * np.exp(-risk)), rng.uniform(0, 70, size), np.full(size, np.inf)])
    if setting.competing:
        times[2] = rng.exponential(20 / setting.competing * np.exp(-0.5 * age))
    time = np.ceil(times.min(axis=0)) if setting.is_awkward else times.min(axis=0)
    X = pd.DataFrame(values).add_prefix("g").assign(age=60 + 10 * age)
    X = X.assign(site=np.array(["a", "b"])[site]) if setting.is_awkward else X
    X["batch"] = np.digitize(age, [-0.4, 0.4])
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
    for _, row in result.differences.query("metric == 'harrell_c' and method in @RIVALS").iterrows():
        yield RIVALS[row.method], *row[ends]
    if len(result.settings.cohorts) == 1:
        yield "Gain in C", *tables["gain_in_c"].iloc[-1][ends]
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
    if not setting.echo:
        yield "Warning: the score follows a batch", "The column batch" in text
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
    X, y = cohort(setting, LARGE, 0.7, np.random.default_rng(1))
    selector = _selector(setting, n_genes=5).fit(X.drop(columns=["age", "batch", "rival", "treatment"]), y)
    return replace(selector.signature_, fingerprints=Fingerprints())


@cache
def _truth(setting: Setting) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The true figures by the cohort's own effect, at three points for unlike cohorts, and the true calibration."""
    effects = setting.effect + SPREAD * np.sqrt(3) * np.array([-1, 0, 1] if setting.is_unlike else [0])
    large = (cohort(setting, 2 * LARGE, effect, np.random.default_rng(2)) for effect in effects)
    results = [_applied(_signature(setting), *data) for data in large]
    return pd.DataFrame(map(_estimates, results), effects), results[0].tables["calibration"]


def _mean(truth: pd.DataFrame) -> dict[str, float]:
    """Over cohorts, on the scale of the pooling."""
    weights, means = np.array([1, 4, 1]) / 6 if len(truth) > 1 else np.ones(1), {}
    for name, values in truth.items():
        there, back = (logit, expit) if name in SHARES else (np.log, np.exp) if "azard" in name else [np.asarray] * 2
        means[name] = float(back(weights @ there(values.to_numpy())))
    return means


def _cohorts(setting: Setting, rng: np.random.Generator) -> dict[str, tuple]:
    effects = rng.normal(setting.effect, SPREAD * setting.is_unlike, len(setting.sizes))
    return {f"c{place}": cohort(setting, size, effects[place], rng) for place, size in enumerate(setting.sizes)}


def _estimates(result: Result) -> dict[str, float]:
    return {name: estimate for name, estimate, *_ in figures(result)}


def _judged(result: Result, true: dict[str, float], setting: Setting) -> Iterator[tuple]:
    for name, _, lower, upper in figures(result):
        if pd.notna(lower) and pd.notna(true.get(name)):
            yield name, lower <= true[name] <= upper, upper - lower
    yield from ((name, claimed, np.nan) for name, claimed in claims(result, setting))


def in_new_cohorts(setting: Setting, rng: np.random.Generator) -> Iterator[tuple]:
    result, (truth, line) = _applied(_signature(setting), _cohorts(setting, rng)), _truth(setting)
    yield from _judged(result, _mean(truth), setting)
    if len(setting.sizes) > 2 and setting.is_unlike:
        row = result.tables["by_cohort"].query("metric == 'harrell_c_prediction'").iloc[0]
        further = np.interp(rng.normal(setting.effect, SPREAD, 100), truth.index, truth["Harrell's C"])
        yield "C in a further cohort", np.mean((row.lower <= further) & (further <= row.upper)), row.upper - row.lower
    if setting.kind == EXTERNAL:
        for row in result.tables["calibration"].dropna().itertuples():
            true = np.interp(row.predicted, line["predicted"], line["observed"])
            yield "Calibration of a group", row.lower <= true <= row.upper, row.upper - row.lower


def _with_fresh(splits: list, patients: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The same training rows, each with a share of the fresh patients who stand after the others."""
    shares = np.array_split(patients + np.arange(FRESH), len(splits))
    return [(split[0], share) for split, share in zip(splits, shares, strict=True)]


def held_out(setting: Setting, rng: np.random.Generator) -> Iterator[tuple]:
    parts, size = [*_cohorts(setting, rng).values(), cohort(setting, FRESH, setting.effect, rng)], sum(setting.sizes)
    X, y = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    splits = Splitting(5, 3, 0, None, None).of_classes(X[:size], y["event"][:size].to_numpy(int))
    if setting.kind == LEFT_OUT:
        X["cohort"] = np.repeat(np.arange(len(parts)), [*setting.sizes, FRESH]).astype(str)
        splits = [(np.flatnonzero(X["cohort"][:size] != name),) for name in X["cohort"][:size].unique()]
    selector = _selector(setting, cohort="cohort" if setting.kind == LEFT_OUT else None)
    rivals = {"rival": "rival"} | ({} if setting.signal == "five" else {"lasso": "lasso"})
    run = partial(validate, selector, adjust="age", by="treatment", baselines=rivals, times=[HORIZON], **QUIETLY)
    if setting.permutations:
        yield from _judged(run(X[:size], y[:size], 2, 1, permutations=setting.permutations), {}, setting)
        return
    result = run(X[:size], y[:size])
    yield from _judged(
        result, {} if setting.interaction else _estimates(run(X, y, cv=_with_fresh(splits, size))), setting
    )
    if setting.effect:
        risk, ends = result.selector.predict(X[size:]), {name: ends for name, _, *ends in figures(result)}
        fresh = Outcome(y["event"][size:].to_numpy(), y["time"][size:].to_numpy()), np.zeros(FRESH, int)
        final = {
            "Harrell's C": harrell_c(risk, *fresh),
            "Hazard ratio per SD": np.exp(risk_slope(per_sd(risk), *fresh)[0]),
        }
        for name, true in final.items():
            yield f"{name}: the final list is worse", true < ends[name][0], np.nan
            yield f"{name}: the final list is better", true > ends[name][1], np.nan


def of_classes(setting: Setting, rng: np.random.Generator) -> Iterator[tuple]:
    [size], selector = setting.sizes, KNNSelector(population=10, iterations=20)
    y = rng.integers(2, size=size + FRESH)
    X = rng.normal(size=(len(y), setting.genes)) + setting.effect * np.outer(y, np.arange(setting.genes) < 3)
    # Under given splits the selector keeps its seed, so that the second run finds the same features.
    splits = [split[:2] for split in Splitting(5, 3, 0, None, None).of_classes(X[:size], y[:size])]
    result = validate(selector, X[:size], y[:size], cv=splits, **QUIETLY)
    true = np.mean(
        [clone(selector).fit(X[rows], y[rows]).score(X[new], y[new]) for rows, new in _with_fresh(splits, size)]
    )
    row = result.summary.iloc[0]
    yield "Accuracy of KNN", row.lower <= true <= row.upper, row.upper - row.lower
    if not setting.effect:
        yield "Verdict: better than chance", result.verdict.tone == "found", np.nan


def simulate(name: str, seed: int) -> list[tuple]:
    """Rows of (name, whether the interval holds the truth or the claim is made, width)."""
    setting = SETTINGS[name]
    run = of_classes if setting.has_classes else in_new_cohorts if setting.kind in (EXTERNAL, POOLED) else held_out
    with one_thread():
        return list(run(setting, np.random.default_rng([seed, *setting.sizes])))


def audit(name: str, runs: int, n_jobs: int = 1) -> pd.DataFrame:
    """For each figure: the share of runs in which its interval holds, or its claim is made, and the median width."""
    each = Parallel(n_jobs)(delayed(simulate)(name, seed) for seed in range(runs))
    rows = pd.DataFrame([row for rows in each for row in rows], columns=["figure", "share", "width"])
    rows = rows.astype({"share": float})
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


def main() -> None:
    found = []
    for name in sys.argv[2:] or SETTINGS:
        found.append(audit(name, int(sys.argv[1]) if sys.argv[1:] else 400, n_jobs=-1))
        print(found[-1].round(3).to_csv(), file=sys.stderr, flush=True)
    print(table(pd.concat(found)))


if __name__ == "__main__":
    from benchmarks import audit as imported  # workers keep the truths only of a module that they can import

    imported.main()
