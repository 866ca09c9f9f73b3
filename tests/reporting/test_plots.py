from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from matplotlib.figure import Figure

import survsel
from survsel import InputError

PLOTS = ["kaplan_meier", "comparison", "auc", "calibration", "size_curve"]
APPARENT = ["coefficients", "heat_map", "search", "risks"]


def draw(name, result, **options):
    return getattr(survsel, f"plot_{name}")(result, **options)


@pytest.mark.parametrize("name", [*PLOTS, "frequencies", *APPARENT])
def test_each_draws_on_the_given_axes_and_says_who_was_measured(result_of, name):
    ax = Figure().add_subplot()
    assert draw(name, result_of("signal"), ax=ax) is ax
    assert ax.has_data()
    assert ("(apparent" if name in APPARENT else "(cross-validated") in ax.get_title("left")


@pytest.mark.parametrize(("kind", "column"), [("signal", "held_out_group"), ("external", "risk_group")])
def test_curves_and_numbers_at_risk_agree_with_lifelines(result_of, kind, column):
    result = result_of(kind)
    ax = survsel.plot_kaplan_meier(result)
    curves = [line for line in ax.lines if line.get_drawstyle() == "steps-post"]
    expected = ["At risk"]
    for line, (group, patients) in zip(curves, result.tables["risk_scores"].groupby(column), strict=True):
        fitted = KaplanMeierFitter().fit(patients["time"], patients["event"])
        np.testing.assert_allclose(line.get_ydata(), fitted.predict(line.get_xdata()), atol=1e-12)
        assert line.get_xdata()[-1] == patients["time"].max()
        expected += [group.capitalize(), *(str((patients["time"] >= tick).sum()) for tick in ax.get_xticks())]
    assert [text.get_text() for text in ax.texts] == expected


def test_held_out_curves_have_a_p_value_only_from_permutation(result_of):
    titles = [survsel.plot_kaplan_meier(result_of(kind)).get_title("left") for kind in ("noise", "signal", "external")]
    assert [title.splitlines()[1] for title in titles] == [
        "(cross-validated)",
        "(cross-validated; permutation p = 0.25)",
        "(external; log-rank p < 0.0001)",
    ]


@pytest.mark.parametrize("kind", ["not validated", "apparent"])
@pytest.mark.parametrize("name", ["kaplan_meier", "calibration", "frequencies", "size_curve"])
def test_training_patients_give_no_plot_that_looks_like_evidence(result_of, kind, name):
    with pytest.raises(InputError, match="validate"):
        draw(name, result_of(kind))


def test_the_heat_map_adds_up_to_the_sorted_risks(result_of):
    result = result_of("signal")
    image = survsel.plot_heat_map(result).images[0].get_array().data
    weights = np.sort(result.signature.coefficients)[::-1]
    np.testing.assert_allclose(weights @ image, np.sort(result.tables["risk_scores"]["risk"]), atol=1e-12)


def test_bars_carry_their_own_genes_figures(result_of):
    result = result_of("noise")
    for name, table, column in ("coefficients", "genes", "coefficient"), ("frequencies", "frequencies", "frequency"):
        ax = draw(name, result)
        values = result.tables[table].set_index("gene")[column]
        labels = [label.get_text() for label in ax.get_yticklabels()]
        assert set(labels) >= set(result.signature.genes)
        assert [bar.get_width() for bar in ax.patches] == values.reindex(labels, fill_value=0).tolist()


def test_the_histogram_splits_where_the_groups_do(result_of):
    result = result_of("external")
    bars = survsel.plot_risks(result).patches
    high = sum(bar.get_height() for bar in bars if bar.get_x() > result.signature.cutoff)
    assert high == (result.tables["risk_scores"]["risk_group"] == "high").sum()
    assert sum(bar.get_height() for bar in bars) == 120


def test_symbols_label_the_genes_and_shared_ones_stay_distinct(result_of):
    labels = [label.get_text() for label in survsel.plot_coefficients(result_of("not validated")).get_yticklabels()]
    assert "$MYC$" in labels
    assert sum(label.startswith("TP53 ") for label in labels) == 2
    assert all(first != second for first, second in combinations(labels, 2))


def test_a_notebook_shows_the_axes(result_of):
    assert survsel.plot_auc(result_of("noise"))._repr_png_().startswith(b"\x89PNG")


@settings(max_examples=6)
@given(patients=st.integers(2, 40), time_step=st.sampled_from([None, 0.5, 100.0]), seed=st.integers(1, 999))
def test_any_small_or_tied_cohort_has_a_report(result_of, make_cohort, tmp_path_factory, patients, time_step, seed):
    X, y = make_cohort(patients, genes=200, time_step=time_step, seed=seed)
    result = survsel.apply(result_of("noise").signature, X, y, scaling="training")
    page = survsel.write_report(result, tmp_path_factory.mktemp("tied") / "report.html").read_text(encoding="utf-8")
    assert f"{patients} patients, {y['event'].sum()} event" in page
    assert ">nan" not in page
