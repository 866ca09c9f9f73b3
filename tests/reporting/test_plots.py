from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from matplotlib.figure import Figure
from matplotlib.text import Annotation

import survsel
from survsel import InputError
from survsel.reporting.wording import duration

PLOTS = ["kaplan_meier", "comparison", "auc", "roc", "calibration", "decision_curve", "size_curve"]
APPARENT = ["coefficients", "heat_map", "search", "risks"]


def draw(name, result, **options):
    return getattr(survsel, f"plot_{name}")(result, **options)


@pytest.mark.parametrize("name", [*PLOTS, "frequencies", *APPARENT])
def test_each_draws_on_the_given_axes_and_says_who_was_measured(result_of, name):
    ax = Figure().add_subplot()
    assert draw(name, result_of("signal"), ax=ax) is ax
    assert ax.has_data()
    assert ("(apparent" if name in APPARENT else "(cross-validated") in ax.get_title("left")


def numbers_at_risk(ax):
    """By row of the table: its name, and its counts by time."""
    rows = {}
    for cell in ax.findobj(Annotation)[1:]:
        if cell.get_ha() == "right":
            counts = rows[cell.get_text().lower()] = {}
        else:
            counts[cell.xy[0]] = int(cell.get_text())
    return rows


@pytest.mark.parametrize(
    ("kind", "column"), [("signal", "held_out_group"), ("covariates", "held_out_group"), ("external", "risk_group")]
)
def test_curves_and_numbers_at_risk_agree_with_lifelines(result_of, kind, column):
    result = result_of(kind)
    ax = survsel.plot_kaplan_meier(result)
    curves, table = [line for line in ax.lines if line.get_drawstyle() == "steps-post"], numbers_at_risk(ax)
    groups = dict(list(result.tables["risk_scores"].groupby(column)))
    assert set(table) == set(groups)
    for line, label in zip(curves, ax.get_legend().texts, strict=True):
        group = label.get_text().split()[0].lower()
        patients = groups[group]
        fitted = KaplanMeierFitter().fit(patients["time"], patients["event"])
        np.testing.assert_allclose(line.get_ydata()[1:], fitted.predict(line.get_xdata()[1:]), atol=1e-12)
        assert line.get_xdata()[-1] == patients["time"].max()
        assert len(table[group]) > 2
        assert table[group] == {time: (patients["time"] >= time).sum() for time in table[group]}


@pytest.mark.parametrize("layout", ["tight", "constrained"])
def test_numbers_at_risk_follow_the_axis_and_fit_in_a_figure_with_panels(result_of, layout):
    result, figure = result_of("covariates"), Figure((9, 8), layout=layout)
    (ax, beside), (below, _) = figure.subplots(2, 2)
    survsel.plot_kaplan_meier(result, ax)
    survsel.plot_kaplan_meier(result, beside, genes_only=True)
    survsel.plot_roc(result, below)
    ax.set_xlim(0, 24)
    beside.set_xticks([0, 12, 60])
    figure.draw_without_rendering()
    low = result.tables["risk_scores"].query("held_out_group == 'low'")["time"]
    assert numbers_at_risk(ax)["low"] == {time: (low >= time).sum() for time in ax.get_xticks() if time <= 24}
    assert list(numbers_at_risk(beside)["low"]) == [0, 12, 60]
    assert ax.bbox.width > 0.3 * figure.bbox.width
    for box in (cell.get_window_extent() for cell in ax.findobj(Annotation)):
        assert 0 <= box.x0 < box.x1 < beside.get_tightbbox().x0
        assert below.get_tightbbox().y1 < box.y0


def test_a_score_with_covariates_says_so_and_has_a_version_without(result_of):
    both, alone = (survsel.plot_kaplan_meier(result_of("adjusted"), genes_only=only) for only in (False, True))
    assert both.get_title("left").startswith("Risk groups from genes and covariates\n(external; log-rank p")
    assert alone.get_title("left") == "Risk groups from the genes alone\n(external)"
    assert numbers_at_risk(both) != numbers_at_risk(alone)


def test_axes_name_the_unit_and_the_event_or_admit_that_they_are_unknown(result_of):
    known, unknown = (survsel.plot_kaplan_meier(result_of(kind)) for kind in ("cohorts", "signal"))
    assert (known.get_xlabel(), known.get_ylabel()) == ("Follow-up (months)", "Overall survival")
    assert all("not stated" in label for label in (unknown.get_xlabel(), unknown.get_ylabel()))
    ax = survsel.plot_decision_curve(result_of("cohorts"), time=36)
    assert (ax.get_title("left").split("\n")[0], ax.get_xlabel()) == (
        "Decision curve at 3 years",
        "Threshold risk of death",
    )


@pytest.mark.parametrize(
    ("time", "unit", "words"),
    [
        (36, "months", "3 years"),
        (1095, "days", "3 years"),
        (52, "weeks", "1 year"),
        (18, "months", "18 months"),
        (1000, "days", "1,000 days"),
        (0.5, "years", "0.5 years"),
        (36, None, "time 36"),
    ],
)
def test_horizons_read_as_years_only_when_they_are_whole_years(time, unit, words):
    assert duration(time, unit) == words


def test_each_roc_curve_has_the_area_of_its_horizons_auc(result_of):
    result = result_of("adjusted")
    aucs = result.summary.query("method == 'survsel' and metric == 'auc'")["estimate"]
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in survsel.plot_roc(result).lines[1:]]
    np.testing.assert_allclose(areas, aucs, atol=0.03)  # the AUC compares patients within strata only
    labels = [text.get_text() for text in survsel.plot_roc(result, time=24).get_legend().texts]
    assert labels == [f"2 years (area {areas[1]:.2f})"]
    with pytest.raises(InputError, match="12, 24, 36"):
        survsel.plot_roc(result, time=2)


def test_calibration_and_decision_curves_draw_their_tables(result_of):
    result = result_of("adjusted")
    groups = result.tables["calibration"].dropna(subset="observed").groupby("time")
    for line, (_, rows) in zip(survsel.plot_calibration(result).lines[1:], groups, strict=True):
        np.testing.assert_array_equal(line.get_xydata(), rows[["predicted", "observed"]])
    ax = survsel.plot_decision_curve(result, time=12)
    assert [text.get_text() for text in ax.get_legend().texts][:2] == ["survsel", "Clinical model"]
    rows = result.tables["decision_curve"].query("time == 12 and method == 'clinical'")
    np.testing.assert_array_equal(ax.lines[1].get_xydata(), rows[["threshold", "net_benefit"]])


@pytest.mark.parametrize("metric", ["harrell_c", "hazard_ratio_per_sd"])
def test_the_forest_has_each_cohort_in_its_row_and_the_summary_as_a_diamond(result_of, metric):
    table = result_of("cohorts").tables["by_cohort"].set_index(["method", "metric", "cohort"]).sort_index()
    ax = survsel.plot_forest(result_of("cohorts"), metric=metric)
    names = [label.get_text().split("\n")[0] for label in ax.get_yticklabels()]
    assert names == ["east", "<west>", "$south$", "Summary", "held_back"]
    ours, lasso, *_, prediction, _ = ax.lines
    for line, method in (ours, "survsel"), (lasso, "lasso"):
        drawn = {names[int(row)].replace("Summary", "pooled"): value for value, row in line.get_xydata()}
        assert drawn.items() <= table.loc[method, metric]["estimate"].to_dict().items()
    pooled = table.loc["survsel", metric, "pooled"]
    assert list(ax.patches[0].get_xy()[:3, 0]) == list(pooled[["lower", "estimate", "upper"]])
    assert list(prediction.get_xdata()) == list(
        table.loc["survsel", f"{metric}_prediction", "pooled"][["lower", "upper"]]
    )


def test_subgroups_stand_beside_their_names(result_of):
    table, ax = result_of("adjusted").tables["subgroups"], survsel.plot_subgroups(result_of("adjusted"))
    names = [label.get_text().split()[0] for label in ax.get_yticklabels()]
    drawn = {names[int(row)]: ratio for ratio, row in ax.lines[0].get_xydata()}
    assert drawn == table.set_index("level")["hazard_ratio"].to_dict()


def test_survival_read_off_the_nomogram_is_the_formulas(result_of, make_clinical_cohort):
    result = result_of("covariates")
    ax, patient = survsel.plot_nomogram(result), make_clinical_cohort()[0].query("site == 'north'").iloc[[0]]
    rulers = {label.get_text(): {} for label in ax.get_yticklabels()}
    for text in ax.texts:
        rulers[list(rulers)[round(text.get_position()[1])]][text.get_text()] = text.get_position()[0]

    def place(ruler, value, scale=float):
        return np.polyval(
            np.polyfit([scale(float(mark)) for mark in rulers[ruler]], list(rulers[ruler].values()), 1), scale(value)
        )

    points = place("Gene score\n(genes alone)", result.signature.gene_score(patient)[0]) + place(
        "age", patient["age"].iloc[0]
    )
    points += rulers["stage"][patient["stage"].iloc[0]]
    survival = result.signature.survival(patient, 12).iloc[0, 0]
    read = place("Survival at 1 year\nnorth", survival, lambda share: np.log(-np.log(share)))
    assert place("Total points", points) == pytest.approx(read, abs=0.01)


def test_held_out_curves_have_a_p_value_only_from_permutation(result_of):
    titles = [survsel.plot_kaplan_meier(result_of(kind)).get_title("left") for kind in ("noise", "signal", "external")]
    assert [title.splitlines()[1] for title in titles] == [
        "(cross-validated)",
        "(cross-validated; permutation p = 0.25)",
        "(external; log-rank p < 0.0001)",
    ]


@pytest.mark.parametrize("kind", ["not validated", "apparent"])
@pytest.mark.parametrize("name", ["kaplan_meier", "roc", "calibration", "decision_curve", "frequencies", "size_curve"])
def test_training_patients_give_no_plot_that_looks_like_evidence(result_of, kind, name):
    with pytest.raises(InputError, match="validate"):
        draw(name, result_of(kind))


def test_the_heat_map_adds_up_to_the_sorted_risks(result_of):
    result = result_of("signal")
    image = survsel.plot_heat_map(result).images[0].get_array().data
    weights, risks = np.sort(result.signature.coefficients)[::-1], np.sort(result.tables["risk_scores"]["risk"])
    np.testing.assert_allclose(weights @ image, risks.reshape(-1, 5).mean(axis=1), atol=1e-12)


def test_bars_carry_their_own_genes_figures(result_of):
    result = result_of("noise")
    for name, table, column in ("coefficients", "genes", "coefficient"), ("frequencies", "frequencies", "frequency"):
        ax = draw(name, result)
        values = result.tables[table].set_index("gene")[column]
        labels = [label.get_text() for label in ax.get_yticklabels()]
        assert set(labels) >= set(result.signature.genes)
        assert [bar.get_width() for bar in ax.patches] == values.reindex(labels, fill_value=0).tolist()


def test_the_histogram_counts_each_group(result_of):
    result = result_of("external")
    ax = survsel.plot_risks(result)
    counts = [(area.get_data().values - area.get_data().baseline).sum() for area in ax.patches]
    drawn = {text.get_text().split()[0].lower(): n for text, n in zip(ax.get_legend().texts, counts, strict=True)}
    assert drawn == result.tables["risk_scores"]["risk_group"].value_counts().to_dict()


def test_symbols_label_the_genes_and_shared_ones_stay_distinct(result_of):
    labels = [label.get_text() for label in survsel.plot_coefficients(result_of("not validated")).get_yticklabels()]
    assert "$MYC$" in labels
    assert sum(label.startswith("TP53 ") for label in labels) == 2
    assert all(first != second for first, second in combinations(labels, 2))


def test_a_notebook_shows_the_axes(result_of):
    assert survsel.plot_auc(result_of("noise"))._repr_png_().startswith(b"\x89PNG")


@settings(max_examples=4)
@given(patients=st.integers(2, 40), time_step=st.sampled_from([None, 0.5, 100.0]), seed=st.integers(1, 999))
def test_any_small_or_tied_cohort_has_a_report(result_of, make_cohort, tmp_path_factory, patients, time_step, seed):
    X, y = make_cohort(patients, genes=200, time_step=time_step, seed=seed)
    result = survsel.apply(result_of("noise").signature, X, y, scaling="training")
    page = survsel.write_report(result, tmp_path_factory.mktemp("tied") / "report.html").read_text(encoding="utf-8")
    assert f"{patients} patients, {y['event'].sum()} event" in page
    assert ">nan" not in page


def test_a_search_that_stalled_at_once_shows_its_steps(result_of):
    result = result_of("noise")
    stalled = replace(result, tables=result.tables | {"history": result.tables["history"].head(1)})
    assert [bar.get_width() for bar in survsel.plot_search(stalled).patches] == list(result.tables["steps"]["gain"][1:])
