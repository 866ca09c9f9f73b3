import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine

from survsel import InputError, compare
from survsel.reporting import style
from survsel.reporting.study_plots import (
    indistinct_groups,
    plot_boxes,
    plot_convergence,
    plot_critical_difference,
    study_plots,
)

NAME = r"../$\broken{$"
LABELS = ["aoa", r"_$\own{$", "long long long long lon…", "random"]


@pytest.fixture(scope="module")
def study():
    optimizers = {"aoa": "aoa", r"_$\own{$": "efo", "long " * 40: "ga"}
    return compare({NAME: load_wine(return_X_y=True)}, optimizers, 4, population=5, iterations=4)


def test_plots_show_the_tables_on_the_given_axes(study):
    first, second, third = Figure().subplots(3)
    assert plot_convergence(study, ax=first) is first
    curve = study.rows("convergence", optimizer="aoa")[["evaluations_mean", "fitness_mean"]]
    np.testing.assert_array_equal(first.lines[0].get_xydata(), curve)
    assert [text.get_text() for text in first.get_legend().texts] == LABELS
    assert plot_boxes(study, measure="score", ax=second) is second
    np.testing.assert_array_equal(second.collections[0].get_offsets()[:, 0], study.rows("runs", optimizer="aoa").score)
    assert plot_critical_difference(study, ax=third) is third
    ranks = zip(LABELS, study.rows("ranks", measure="fitness")["mean_rank"], strict=True)
    assert {text.get_text() for text in third.texts} == {f"{label} ({rank:.2f})" for label, rank in ranks}


def test_names_stay_text_and_global_settings_stay_as_they_were(study, tmp_path):
    before = dict(mpl.rcParams.copy())
    for plot in study_plots(study):
        style.save(plot.ax, tmp_path / f"{plot.name}.svg")
    files = list(tmp_path.iterdir())
    assert len(files) == 5
    assert all(NAME in file.read_text() and r"_$\own{$" in file.read_text() for file in files)
    assert dict(mpl.rcParams.copy()) == before


def test_a_pdf_embeds_truetype_and_does_not_change_with_the_date(study, tmp_path):
    style.save(plot_convergence(study), tmp_path / "plot.pdf")
    content = (tmp_path / "plot.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"CreationDate" not in content


def test_bars_join_the_longest_stretches_within_the_critical_difference():
    assert indistinct_groups(np.array([1.0, 1.5, 2.2, 2.4, 5.0]), 1.0) == [(1.0, 1.5), (1.5, 2.4)]


def test_what_the_study_lacks_is_refused(study):
    with pytest.raises(InputError, match="dataset"):
        plot_boxes(study, "sonar")
    with pytest.raises(InputError, match="no ranks"):
        plot_critical_difference(study, protocol="paper")
