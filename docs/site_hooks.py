"""MkDocs hooks. They put each block's output under it, typeset the mathematics and let the search work from the disk.

The README is the home page, and files that the pages link to outside docs/ join the site.
"""

import json
import os
import re
from html import unescape
from pathlib import Path

import nbformat
from latex2mathml.converter import convert
from mkdocs.plugins import event_priority, get_plugin_logger
from mkdocs.structure.files import File
from reader import FENCE, blocks_of, blocks_of_example
from shown import Shown, shown_for

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^<!-- show (\S+) -->$", re.MULTILINE)  # the site puts that file of the project here
MATHEMATICS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
WORKER = "search/worker.js"

log = get_plugin_logger("manual")
outputs = []  # the HTML that stands in for each <!-- output N -->
published = {}  # figures and reports, by their path in the site


@event_priority(-100)
def on_config(config):
    config.extra["polyfills"] = [WORKER]  # in place of the one that the offline plugin takes from another server
    config.theme.static_templates.discard("404.html")  # it only works at the root of a server
    outputs.clear()
    published.clear()


def on_files(files, config):
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    linked = {"CHANGELOG.md", "LICENSE"}
    for page in files.documentation_pages():
        linked.update(re.findall(r"\]\((?:\.\./|(?=examples/))([^)#]+)", page.content_string))
    for path in filter(lambda path: (ROOT / path).is_file(), linked - {"README.md"}):
        files.append(File.generated(config, path, abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown, page, **_):
    name = page.file.src_uri
    markdown = with_outputs(markdown, blocks_of(markdown), name)
    markdown = EXAMPLE.sub(lambda found: example(ROOT / found[1]), markdown)
    return re.sub(r"\]\((\.\.|docs)/", "](", markdown.replace("](../README.md", "](index.md"))


def results_of(blocks, name):
    """MANUAL_RUN may name pages and examples, as in "index.md dlbcl.ipynb", so that only those are run."""
    if not blocks or name not in os.environ.get("MANUAL_RUN", name).split():
        return [Shown() for _ in blocks]
    log.info(f"Outputs of {name}")
    return shown_for(blocks)


def with_outputs(markdown, blocks, name):
    def publish(path, content):
        published[address := f"runs/{Path(name).stem}/{path}"] = content
        return address

    def followed_by_output(fence):
        outputs.append(next(shown).html(publish))
        return f"{fence[0]}\n\n<!-- output {len(outputs) - 1} -->\n"

    shown = iter(results_of(blocks, name))
    return FENCE.sub(followed_by_output, markdown)


def example(path):
    blocks = blocks_of_example(path)
    if path.suffix != ".ipynb":
        return with_outputs(f"```{blocks[0].language}\n{blocks[0].code}```", blocks, path.name)
    parts = [
        f"```python\n{cell.source}\n```" if cell.cell_type == "code" else re.sub("(?m)^#", "##", cell.source)
        for cell in nbformat.read(path, as_version=4).cells[1:]  # the page gives it a heading and an introduction
    ]
    return with_outputs("\n\n".join(parts), blocks, path.name)


def on_page_content(html, **_):
    # The docstring parser guesses each default from the text, at times wrongly. The signature above has the true ones.
    html = re.sub(r"(?s),\s*default:\s*<code>.*?</code>", "", html)
    # In a table, GitHub needs a backslash before each bar of a code span, and this Markdown keeps it.
    html = re.sub(r"(?s)<td\b.*?</td>", lambda cell: cell[0].replace(r"\|", "|<wbr>"), html)
    html = MATHEMATICS.sub(mathml, html)
    return re.sub(r"<!-- output (\d+) -->", lambda found: outputs[int(found[1])], html)


def mathml(found):
    tag, latex = found.groups()
    typeset = convert(unescape(latex), display="block" if tag == "div" else "inline")
    typeset = re.sub(r"<mi>(log|exp|&#x0007E;)</mi>", r"<mo>\1</mo>", typeset)  # operators get space around them
    if "\\" in typeset:
        log.warning(f"This formula has a command that cannot be typeset: {latex}")
    return f'<{tag} class="formula" data-search-exclude>{typeset}</{tag}>'


def on_post_build(config):
    site = Path(config.site_dir)
    for address, content in published.items():
        (site / address).parent.mkdir(parents=True, exist_ok=True)
        (site / address).write_bytes(content)
    for notebook in site.rglob("*.ipynb"):
        fill(notebook, Path(config.docs_dir, notebook.name).with_suffix(".md"))
    (worker,) = site.glob("assets/javascripts/workers/search.*.min.js")
    (site / WORKER).write_text(worker_script(worker.read_text(encoding="utf-8")), encoding="utf-8")


def fill(path, page):
    """Give the site's copy of a notebook its outputs. One that was made from a page shares that page's."""
    notebook = nbformat.read(path, as_version=4)
    blocks = blocks_of(page.read_text(encoding="utf-8")) if page.is_file() else blocks_of_example(path)
    shown = results_of(blocks, page.name if page.is_file() else path.name)
    in_python = [one for one, block in zip(shown, blocks, strict=True) if block.language == "python"]
    for cell, one in zip((cell for cell in notebook.cells if cell.cell_type == "code"), in_python, strict=True):
        cell.outputs = [*one.outputs, nbformat.v4.new_output("stream", text=one.note)] if one.note else one.outputs
    nbformat.write(notebook, path)


def worker_script(source):
    """A page on the disk may not start a worker from a file, but it may from text that it holds.

    The search would take the dashes of an option to mean "without this word", so they are dropped. It would also
    split a query at each hyphen, which the index does not.
    """
    source += "\nlunr.QueryLexer.termSeparator = /\\s/;"
    return f"""
window.Worker = class extends Worker {{
  constructor() {{
    super(URL.createObjectURL(new Blob([{json.dumps(source)}], {{type: "text/javascript"}})));
  }}
  postMessage(message) {{
    const isQuery = typeof message.data === "string";
    super.postMessage(isQuery ? {{...message, data: message.data.replace(/(^|\\s)-+/g, "$1")}} : message);
  }}
}};
"""
