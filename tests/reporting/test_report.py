"""Each kind of report, as a browser shows it."""

import os
import re
import shutil
from html import unescape
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import pytest
from click.testing import CliRunner
from matplotlib.text import Text

from survsel import CoxSelector, InputError, write_report
from survsel.cli.main import main
from survsel.reporting import report
from survsel.reporting.page import write_page

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
# The number of figures, and how the verdict opens.
EXPECTED = {
    "signal": (9, "The list predicts better than chance in held-out patients."),
    "noise": (9, "No reliable signal was found"),
    "clinical": (9, "The model beats chance in held-out patients, but the genes add nothing"),
    "unlimited": (8, ""),
    "one gene": (9, "The list predicts better than chance"),
    "not validated": (3, "This list was not validated"),
    "external": (6, "The list predicts better than chance in this external cohort."),
    "apparent": (4, "This is no validation"),
    "one patient": (4, "These patients are too few"),
    "no outcomes": (2, "The patients were scored"),
    "no events": (2, "These patients are too few"),
    "other unit": (5, "The list predicts better than chance"),
    "one group": (6, ""),
    "compare": (5, "Searching (apparent fitness)"),
    "one run": (3, "There are too few runs"),
    "reproduce": (10, "Searching (apparent fitness)"),
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET, chromium_sandbox=not is_root)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def written(result_of, tmp_path_factory):
    """The folder of a kind's report and plots, and the page that was written."""
    done = {}

    def write(kind):
        if kind not in done:
            folder = tmp_path_factory.mktemp("report")

            def keep(page, *places):
                write_page(page, *places)
                done[kind] = folder, page

            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(report, "write_page", keep)
                write_report(result_of(kind), folder / "report.html", plots=folder / "plots")
        return done[kind]

    return write


def text_of(folder):
    body = (folder / "report.html").read_text(encoding="utf-8").split("<body>")[1]
    return unescape(re.sub("<[^>]*>|\n", " ", body))


def check_in_browser(browser, path, figures):
    """Returns the verdict."""
    tab, complaints, requests = browser.new_page(viewport={"width": 375, "height": 700}, offline=True), [], []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(path.as_uri())
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * figures
    assert tab.evaluate("[...document.querySelectorAll('html, .table')].every(e => e.scrollWidth <= e.clientWidth)")
    assert tab.evaluate("document.scripts.length") == 0
    assert not re.search(r"\bnan\b", tab.inner_text("body"), re.IGNORECASE)
    assert requests == [path.as_uri()]
    assert complaints == []
    verdict = tab.inner_text(".verdict")
    tab.close()
    return verdict


def visible_texts(figure):
    hidden = set()
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
        hidden |= {label for tick in axis.majorTicks if tick not in ticks for label in (tick.label1, tick.label2)}
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text() and text not in hidden]


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_browser_draws_every_figure_offline_and_at_phone_width(browser, written, kind):
    figures, opening = EXPECTED[kind]
    assert check_in_browser(browser, written(kind)[0] / "report.html", figures).startswith(opening)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", EXPECTED)
def test_no_text_in_a_figure_overlaps_or_is_cut_off(written, kind):
    for plot in written(kind)[1].plots():
        figure = plot.ax.figure
        figure.draw_without_rendering()
        boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in visible_texts(figure)]
        assert [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4] == [], plot.name
        assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == [], plot.name


def test_names_stay_text_in_the_page_and_its_figures(written, odd_names):
    folder = written("signal")[0]
    drawn = set(ElementTree.parse(folder / "plots" / "coefficients.svg").getroot().itertext())
    assert set(odd_names[:3]) <= drawn
    assert all(name in text_of(folder) for name in odd_names[:3])
    ElementTree.parse(written("not validated")[0] / "plots" / "heat-map.svg")


def test_the_page_gives_the_results_figures_and_a_method_that_follows_the_settings(written, result_of):
    text, ours = text_of(written("signal")[0]), result_of("signal").summary.iloc[0]
    assert f"{ours.estimate:.3f} ({ours.lower:.3f} to {ours.upper:.3f})" in text
    for phrase in "1 repeat of 3-fold", "3 permutations", "population of 6", "doi:10.3390/math9182321", "JAMA 247":
        assert phrase in text
    assert "ridge Cox model of all genes" in text_of(written("noise")[0])
    assert "kept age, stage, g1 without penalty" in text_of(written("clinical")[0])
    assert not re.search("Screening|swapped|multiplied|Pölsterl", text_of(written("unlimited")[0]))
    assert "lacked 1 of its genes" in text_of(written("no outcomes")[0])
    assert "own means and spreads" in text_of(written("other unit")[0])
    assert "own means and spreads" not in text_of(written("no outcomes")[0])


@pytest.mark.parametrize("kind", ["not validated", "apparent"])
def test_training_patients_give_no_interval_or_p_value(written, kind):
    assert not re.search(r"95%|\bp [=<]|\d\.\d+ to \d", text_of(written(kind)[0]))


def test_the_files_repeat_exactly_and_leave_matplotlib_as_it_was(written, result_of, tmp_path):
    before, folder = dict(mpl.rcParams.copy()), written("external")[0]
    write_report(result_of("external"), tmp_path / "report.html", plots=tmp_path / "plots")
    assert dict(mpl.rcParams.copy()) == before
    for name in "report.html", "plots/auc.svg", "plots/all.pdf":
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()
    pages = (folder / "plots" / "all.pdf").read_bytes()
    assert b"/FontFile2" in pages
    assert b"/Count 6" in pages


def test_wrong_arguments_are_refused(result_of, tmp_path):
    with pytest.raises(InputError, match="describe"):
        write_report(CoxSelector(), tmp_path / "report.html")
    with pytest.raises(InputError, match="is a folder"):
        write_report(result_of("noise"), tmp_path)
    with pytest.raises(InputError, match="read_cohort"):
        write_report(result_of("noise"), tmp_path / "report.html", "dlbcl")


def run(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    ("command", "figures", "opening"),
    [
        ("select --dataset wine --repeats 1", 3, "The features classify held-out rows better"),
        ("select --dataset wine --no-validate", 1, "This selection was not validated"),
        ("compare --dataset wine --optimizers aoa --runs 2", 5, "Searching"),
    ],
)
def test_commands_on_class_labels_write_a_report(browser, tmp_path, command, figures, opening):
    run(*command.split(), "--iterations", 3, "--jobs", 1, "--out", tmp_path)
    assert check_in_browser(browser, tmp_path / "report.html", figures).startswith(opening)


def test_commands_report_the_input_unless_told_not_to(make_cohort, tmp_path):
    X, y = make_cohort()
    X.assign(time=y["time"], event=y["event"]).rename_axis("id").to_csv(tmp_path / "a&b.csv")
    cohort, chosen, applied = ["--expression", tmp_path / "a&b.csv"], tmp_path / "chosen", tmp_path / "applied"
    run("select", *cohort, "--no-validate", "--out", chosen)
    run("apply", chosen, *cohort, "--out", applied)
    for folder in chosen, applied:
        assert re.search(r"a&b\.csv\s+[0-9a-f]{64}", text_of(folder))
        assert str(tmp_path) not in text_of(folder)
        assert (folder / "plots" / "coefficients.svg").is_file()
    run("select", *cohort, "--no-validate", "--out", chosen, "--overwrite", "--no-report")
    assert {path.suffix for path in chosen.rglob("*.*")} == {".csv", ".json"}
