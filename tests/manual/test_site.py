"""The built site, opened from the disk in a browser, and the outputs that it puts under code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]
MOST_PAGES = 33
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytest.importorskip("material", reason="the extra `docs` is not installed")


@pytest.fixture
def site(tmp_path):
    """Every page, but with the outputs of only the home page and one notebook, since all would take minutes."""
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path / "site"]
    settings = {"MANUAL_RUN": "index.md dlbcl.ipynb"}
    done = subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return tmp_path / "site"


@pytest.fixture
def tab():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(offline=True)
        browser.close()


def test_the_site_works_from_the_disk(tab, site):
    """One test looks at it in several ways, so that parallel workers do not each build it."""
    requests, complaints = [], []
    tab.context.on("request", lambda request: requests.append(request.url))
    tab.on("requestfailed", lambda request: complaints.append(request.url))
    tab.on("pageerror", lambda error: complaints.append(error))

    check_every_page_at_a_phones_width(tab, site)
    tab.set_viewport_size({"width": 1280, "height": 800})
    check_the_search(tab, site)
    check_the_menu_of_the_reference(tab, site)
    check_the_outputs(tab, site)

    assert [url for url in requests if not url.startswith((site.as_uri(), "blob:", "data:"))] == []
    # Leaving a page cancels its search worker, if that is still starting. The search itself is checked above.
    assert [complaint for complaint in complaints if not str(complaint).startswith("blob:")] == []


def check_every_page_at_a_phones_width(tab, site):
    pages = sorted(site.glob("*.html"))
    assert site / "tutorial.html" in pages
    assert len(pages) <= MOST_PAGES
    tab.set_viewport_size({"width": 375, "height": 700})
    for page in pages:
        tab.goto(page.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375, page.name
        assert "\\|" not in tab.inner_text("article"), page.name
        assert [place for place in (ROOT, sys.prefix, site) if str(place) in page.read_text("utf-8")] == []
        if page.stem == "derivation":
            assert tab.locator("math mfrac").first.is_visible()
            assert not re.search(r"[$\\]", tab.inner_text("article"))


def check_the_search(tab, site):
    tab.goto((site / "index.html").as_uri())
    for query, page in {"--time-unit": "inputs", "plot_forest": "reference", "ecos": "installation"}.items():
        tab.get_by_role("textbox", name="Search").fill("")
        tab.keyboard.type(query)
        hit = tab.locator(f".md-search-result__link[href*='{page}.html'] mark", has_text=query.lstrip("-"))
        hit.first.wait_for(state="attached", timeout=20_000)


def check_the_menu_of_the_reference(tab, site):
    tab.goto((site / "reference.html").as_uri())
    names = re.findall(r"^::: \S+\.(\w+)$", (ROOT / "docs/reference.md").read_text("utf-8"), re.MULTILINE)
    assert set(names) <= {entry.strip() for entry in tab.locator(".md-nav__link").all_inner_texts()}


def check_the_outputs(tab, site):
    notebook = nbformat.read(site / "examples/dlbcl.ipynb", as_version=4)
    assert any("image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))
    tab.goto((site / "index.html").as_uri())
    first = tab.locator(".highlight:has-text('survsel select') + .output").first
    assert "CHI3L1" in first.inner_text()
    assert "simulated" in first.locator(".label").inner_text()
    assert tab.locator(".output img").first.evaluate("image => image.naturalWidth") > 300
    first.locator(".report a").click()
    tab.wait_for_url("**/report.html")
    assert "CHI3L1" in tab.inner_text("body")


@pytest.fixture
def html_of(tmp_path, monkeypatch):
    """What stands under each block of a page."""
    import shown
    from reader import blocks_of

    def run(*codes):
        blocks = blocks_of("".join(f"```python\n{code}\n```\n" for code in codes))
        return [one.html(lambda name, _: name) for one in shown.shown_for(blocks)]

    monkeypatch.setattr(shown, "KEPT", tmp_path / "kept")
    return run


def test_text_tables_and_figures_stand_under_their_own_block_in_order(html_of):
    silent, mixed, drawn = html_of(
        "import pandas as pd\nfrom matplotlib.figure import Figure",
        "print('a < b')\npd.DataFrame({'gene': ['TP53']})\nprint('after')",
        "left, right = Figure().subplots(1, 2)\nleft.set_title('Two panels')\nleft",
    )
    assert silent == ""
    assert mixed.index("a &lt; b") < mixed.index("<td>TP53</td>") < mixed.index("after")
    assert re.findall(r'<img [^>]*alt="(.*?)"', drawn) == ["Two panels"]


def test_outputs_name_no_folder_of_this_machine(html_of):
    (html,) = html_of("import os, survsel\nprint(os.path.abspath('clinical.csv'), survsel.__file__)")
    assert "<pre>./clinical.csv survsel/survsel/__init__.py</pre>" in html


def test_a_data_set_that_is_not_at_hand_gives_a_note_and_is_tried_again(html_of, tmp_path, monkeypatch):
    monkeypatch.setenv("SURVSEL_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    before, *rest = html_of("print('ran')", "from data_loaders import load\ndata = load('lung')", "print(data)")
    assert "ran" in before
    assert ["lacks the data file survival/beer" in html for html in rest] == [True, True]
    assert not (tmp_path / "kept").exists()


def test_code_that_fails_stops_the_build(html_of):
    with pytest.raises(ZeroDivisionError):
        html_of("1 / 0")


def test_a_page_runs_again_only_when_its_code_changes(html_of):
    code = "import uuid\nprint(uuid.uuid4())"
    assert html_of(code) == html_of(code) != html_of(code + "  # edited")
