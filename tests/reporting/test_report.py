"""Each kind of report, as a browser shows it."""

import os
import re
import shutil
from base64 import b64decode
from html import unescape
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.text import Text
from PIL import Image

from survsel import CoxSelector, InputError, describe, plot_heat_map, write_report
from survsel.cli.main import main
from survsel.reporting.page import Table, write_page
from survsel.reporting.report import page_of

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
# The number of figures, and how the verdict opens.
EXPECTED = {
    "signal": (12, "The list predicts better than chance in held-out patients."),
    "noise": (12, "No reliable signal was found"),
    "clinical": (14, "The model predicts better than chance in held-out patients, but the genes add nothing"),
    "covariates": (14, "The model predicts better than chance in held-out patients, and the genes add"),
    "cohorts": (22, "The list predicts better than chance in this external cohort"),
    "unlimited": (11, ""),
    "one gene": (12, "The list predicts better than chance"),
    "not validated": (4, "The list was not validated"),
    "foreign": (6, "The model predicts better than chance"),
    "external": (6, "The list predicts better than chance in this external cohort."),
    "adjusted": (10, "The model predicts better than chance in this external cohort, and the genes add"),
    "each cohort": (10, "The list predicts better than chance in these 3 external cohorts."),
    "published": (6, "The list predicts better than chance"),
    "apparent": (4, "This is no validation"),
    "one patient": (3, "These patients are too few"),
    "no outcomes": (2, "The patients were scored"),
    "no events": (2, "These patients are too few"),
    "other unit": (6, "The list predicts better than chance"),
    "one group": (6, ""),
    "knn": (3, "The features classify held-out rows better"),
    "knn not validated": (1, "The list was not validated"),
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
def test_a_browser_draws_every_figure_offline_and_at_phone_width(browser, report_of, kind):
    figures, opening = EXPECTED[kind]
    assert check_in_browser(browser, report_of(kind).path, figures).startswith(opening)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", EXPECTED)
def test_no_text_in_a_figure_overlaps_or_is_cut_off(report_of, kind):
    for plot in report_of(kind).page.plots():
        figure = plot.ax.figure
        figure.set_dpi(300)
        figure.draw_without_rendering()
        boxes = [(text.get_text(), text.get_window_extent().padded(-3)) for text in visible_texts(figure)]
        assert [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4] == [], plot.name
        assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == [], plot.name


def images_of(report):
    pairs = re.findall('download="(.*?).svg" href="data:image/svg\\+xml;base64,(.*?)"', report.path.read_text("utf-8"))
    return {name: ElementTree.fromstring(b64decode(content)) for name, content in pairs}


def test_names_stay_text_in_the_page_and_its_figures(report_of, odd_names):
    report = report_of("signal")
    assert set(odd_names[:3]) <= set(images_of(report)["coefficients"].itertext())
    assert all(name in report.text for name in odd_names[:3])
    assert {"<west>", "$south$"} <= set(images_of(report_of("cohorts"))["forest"].itertext())
    assert "$MYC$ (A&B)" in report_of("not validated").text


def test_the_tables_give_the_results_figures(report_of, result_of):
    ours, report = result_of("signal").harrell_c, report_of("signal")
    assert f"{ours.estimate:.3f} ({ours.lower:.3f} to {ours.upper:.3f})" in report.text

    tables, report = result_of("cohorts").tables, report_of("cohorts")
    shown = report.tables("Each cohort")["Cohort"].set_index("Cohort")["Hazard ratio per SD"]
    ratios = tables["by_cohort"].query("method == 'survsel' and metric == 'hazard_ratio_per_sd'").set_index("cohort")
    assert shown["held_back (external)"].startswith(f"{ratios.estimate['held_back']:.2f} (")
    assert shown["Summary (cross-validated)"].startswith(f"{ratios.estimate['pooled']:.2f} (")
    patients = report.tables("The patients")
    assert patients["Characteristic"].set_index("Characteristic")["All"]["Patients"] == "267"
    assert list(patients["Samples"]["Number"]) == ["3", "267"]

    shown = report_of("adjusted").tables("Beside clinical variables")["Term"].set_index("Term")
    for model in "univariable", "multivariable":
        ratio = result_of("adjusted").tables[model].set_index("term")["hazard_ratio"]["stage = III"]
        assert shown[model.capitalize()]["stage = III"].startswith(f"{ratio:.2f} (")


@pytest.mark.parametrize("kind", ["cohorts", "covariates", "adjusted", "knn", "reproduce"])
def test_each_named_csv_file_is_one_of_the_results(report_of, result_of, kind):
    named = set(re.findall(r"(\w+)\.csv", " ".join(re.findall(r"Data: .*?\.csv\.", report_of(kind).text))))
    assert named
    assert named <= set(result_of(kind).tables)


def test_the_first_screen_has_the_warnings_and_the_training_cohort(report_of, result_of):
    top = report_of("no outcomes").html.split('class="figures"')[0]
    assert "Scored without 1 of the signature" in top
    assert "Trained on 1.csv" in report_of("each cohort").page.subtitle


@pytest.mark.parametrize("kind", ["not validated", "apparent"])
def test_training_patients_give_no_interval_p_value_or_reviewers_figure(report_of, kind):
    assert not re.search(r"95%|\bp [=<]|\d\.\d+ to \d|decision|by risk group", report_of(kind).text)


def test_the_files_are_the_same_on_two_cores_and_leave_matplotlib_as_it_was(result_of, tmp_path):
    before = dict(mpl.rcParams.copy())
    for jobs in 1, 2:
        write_report(result_of("apparent"), tmp_path / f"{jobs}/r.html", plots=tmp_path / f"{jobs}/a b", n_jobs=jobs)
    assert dict(mpl.rcParams.copy()) == before
    one, two = ({file.name: file.read_bytes() for file in (tmp_path / jobs).rglob("*.*")} for jobs in "12")
    assert one == two
    assert b"/FontFile2" in one["all.pdf"]
    assert b"/Count 4" in one["all.pdf"]
    links = dict(re.findall(r'download="([^"]*png)" href="data:image/png;base64,(.*?)"', one["r.html"].decode()))
    assert len(links) == 4
    for link, content in links.items():
        assert b64decode(content) == one[link]
        with Image.open(tmp_path / "2" / "a b" / link) as image:
            assert (image.width, round(image.info["dpi"][0])) == (1260, 300)
            assert 0.01 < (np.asarray(image) < 255).mean() < 0.9


def test_a_page_sent_alone_saves_its_png_and_keeps_gene_names_whole(browser, make_cohort, tmp_path):
    X, y = make_cohort(genes=3)
    X.columns = names = ["HLA-DRB1", "ENSG00000141510", "KRTAP10-12"]
    page = page_of(describe(CoxSelector(n_genes=3).fit(X, y), X, y))
    page.overview = Table("At a glance.", pd.DataFrame({"Model": ["the list"], "C": ["0.71"]}), ["Model"])
    write_page(page, tmp_path / "report.html", None)
    tab = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
    tab.goto((tmp_path / "report.html").as_uri())
    with tab.expect_download() as saved:
        tab.click("text=PNG")
    with Image.open(saved.value.path()) as image:
        assert (image.format, image.width) == ("PNG", 1260)
    lines = tab.evaluate(
        """names => [...document.querySelectorAll('td')].filter(cell => names.includes(cell.textContent)).map(cell => {
            const range = document.createRange();
            range.selectNodeContents(cell);
            return new Set([...range.getClientRects()].map(box => box.top)).size;
        })""",
        names,
    )
    assert set(lines) == {1}
    assert "0.71" in tab.inner_text(".verdict + .table")
    tab.close()


def test_the_heat_map_shows_no_single_patient(result_of):
    assert plot_heat_map(result_of("signal")).images[0].get_array().shape == (8, 120 // 5)


@pytest.mark.parametrize("kind", sorted(set(EXPECTED) - {"apparent", "each cohort", "compare", "one run", "reproduce"}))
def test_warnings_and_notes_that_name_nobody_stay_whole(report_of, result_of, kind):
    page, result = report_of(kind).page, result_of(kind)
    assert (page.warnings, page.notes) == (result.warnings, result.notes)


def test_a_folder_of_plots_elsewhere_is_not_named(result_of, tmp_path):
    page = write_report(result_of("no outcomes"), tmp_path / "shared" / "report.html", plots=tmp_path / "hideout")
    assert "hideout" not in re.sub('"data:[^"]*"', "", page.read_text(encoding="utf-8"))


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
    assert {path.suffix for path in chosen.rglob("*.*")} == {".csv", ".json", ".rnk"}


@pytest.mark.parametrize(("name", "lines"), [("clinical", 24), ("cohorts", 30)])
def test_the_summary_is_a_verdict_of_two_sentences_and_one_table_on_one_screen(result_of, name, lines):
    result = result_of(name)
    text, figure = str(result), result.harrell_c
    assert len(re.findall(r"\.(?: |$)", result.verdict.text)) <= 2
    assert " ".join(text.split()).count("better than chance") == 1
    assert len(text.splitlines()) <= lines
    assert result.overview.iloc[0, 0].startswith(f"{figure.estimate:.3f} ({figure.lower:.3f}")
    assert result.overview.iloc[0, 0] in text
    assert result.overview.iloc[0, 0] in result._repr_html_()
