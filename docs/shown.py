"""What each block of code gave, as a notebook's outputs and as HTML. It is kept in build/ until its causes change."""

import hashlib
import os
import pickle
import re
import shutil
import sys
import tempfile
import warnings
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from functools import cache
from html import escape
from importlib import metadata
from io import BytesIO
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import sklearn
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from nbformat.v4 import new_output
from PIL import Image
from reader import ONLY_PARSED, Printed, Reader, Unavailable, at_work_in
from simulated_files import write_files

ROOT = Path(__file__).parents[1]
KEPT = ROOT / "build" / "manual"
DPI, SCREEN_DPI = 170, 100
BRIEF_TABLES = {
    "max_rows": 24,
    "min_rows": 10,
    "max_columns": 12,
    "float_format": lambda number: f"{number:.1e}" if 0 < abs(number) < 0.0005 else f"{round(number, 3):.10g}",
}


@dataclass
class Shown:
    outputs: list = field(default_factory=list)
    files: dict = field(default_factory=dict)  # the reports that the block wrote and what they link to, by path
    simulated: bool = False
    note: str = ""

    def html(self, publish):
        """``publish(name, content)`` puts a file into the site, and returns its address."""
        parts = [_html(output, publish) for output in self.outputs]
        addresses = {name: publish(name, content) for name, content in self.files.items()}
        for name in filter(lambda name: name.endswith(".html"), addresses):
            parts.append(f'<p class="report">Open the whole report: <a href="{addresses[name]}">{escape(name)}</a></p>')
        if self.note:
            parts.append(f'<p class="note">{escape(self.note)}</p>')
        if not parts:
            return ""
        label = "Output, from simulated files" if self.simulated else "Output"
        return f'<div class="output" data-search-exclude><p class="label">{label}</p>{"".join(parts)}</div>'


def shown_for(blocks):
    """A `Shown` for each block."""
    kept = KEPT / _product() / hashlib.sha256(repr(blocks).encode()).hexdigest()
    if kept.is_file():
        return pickle.loads(kept.read_bytes())
    shown = [None] * len(blocks)
    try:
        for place, one in _run(blocks):
            shown[place] = one
    except Unavailable as lack:
        # Later blocks may build on the one that could not run, so none of them is tried.
        note = f"This was not run, because the machine that built this manual lacks {lack}."
        return [
            one or Shown(note=note * (b.language not in ("text", "py"))) for one, b in zip(shown, blocks, strict=True)
        ]
    shown = [one or Shown() for one in shown]
    for outdated in set(KEPT.glob("*")) - {kept.parent}:
        shutil.rmtree(outdated, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(pickle.dumps(shown))
    return shown


@cache
def _product():
    """A digest of all that outputs depend on, beside the blocks themselves."""
    digest = hashlib.sha256(repr(sorted((one.name, one.version) for one in metadata.distributions())).encode())
    sources = [ROOT / "docs" / name for name in ("reader.py", "shown.py", "simulated_files.py")]
    for path in sorted([*sources, *ROOT.glob("survsel/**/*.*"), *ROOT.glob("data_loaders/**/*.*")]):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _run(blocks):
    with (
        tempfile.TemporaryDirectory() as name,
        at_work_in(folder := write_files(Path(name).resolve())),
        warnings.catch_warnings(),
    ):
        warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
        made_up = {path.name for path in folder.iterdir()}
        seen, simulated = set(), False
        for place, given in Reader().run(blocks):
            language, code = blocks[place]
            # What a block reads stays in its variables and its results, so later blocks keep the label.
            if Path.cwd() == folder and made_up.intersection(re.findall(r"(?<!/ \")(?<![\w/.])[\w.]+", code)):
                simulated = True
            elif re.search(r"--dataset|\bload\(\"\w+\"", code):
                simulated = False
            outputs = [_output(value, folder) for value in given if _is_worth_showing(value)]
            reports = {(path, path.stat().st_mtime_ns) for path in folder.rglob("*.html")}
            files = _with_linked_files(sorted(path for path, _ in reports - seen), folder)
            seen = reports
            skipped = language == "sh" and any(map(ONLY_PARSED.match, code.splitlines()))
            note = "Commands that take hours or need a cluster are not run for this manual." * skipped
            yield place, Shown(outputs, files, simulated, note)


def _is_worth_showing(value):
    return bool(value.strip()) if isinstance(value, Printed) else not isinstance(value, PurePath)


def _output(value, folder):
    if isinstance(value, Printed):
        return new_output("stream", text=_without_paths(value, folder))
    if isinstance(value, Figure):
        value.savefig(image := BytesIO(), format="png", dpi=DPI, bbox_inches="tight")
        titles = [ax.get_title("left") or ax.get_title() for ax in value.axes]
        words = " ".join("; ".join(filter(None, titles)).split()) or "A figure"
        size = {"image/png": {"width": Image.open(image).width * SCREEN_DPI // DPI}}
        data = {"image/png": b64encode(image.getvalue()).decode(), "text/plain": words}
        return new_output("display_data", data, metadata=size)
    with (
        pd.option_context(*(part for key, value in BRIEF_TABLES.items() for part in (f"display.{key}", value))),
        np.printoptions(threshold=30, precision=3, legacy="1.25"),
        sklearn.config_context(display="text"),
    ):
        data, _ = DisplayFormatter().format(value, include=["text/plain", "text/html"])
    return new_output("display_data", {kind: _without_paths(text, folder) for kind, text in data.items()})


def _without_paths(text, folder):
    """Folders of this machine give way to names that hold on any."""
    places = {folder: ".", sys.prefix: ".venv", ROOT: "survsel", os.environ["SURVSEL_DATA"]: "$SURVSEL_DATA"}
    for place, name in (places | {Path.home(): "~"}).items():
        text = re.sub(rf"(?<![\w/+]){re.escape(str(place))}\b", name, text)
    return text


def _with_linked_files(reports, folder):
    files = {}
    for report in reports:
        text = _without_paths(report.read_text(encoding="utf-8"), folder)
        files[report.relative_to(folder).as_posix()] = text.encode()
        for path in (report.parent / link for link in re.findall(r'href="(\w[\w./-]*)"', text)):
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def _html(output, publish):
    data = output.get("data") or {"text/plain": output.text}
    if "image/png" in data:
        image = b64decode(data["image/png"])
        address = publish(f"{hashlib.sha256(image).hexdigest()[:12]}.png", image)
        width = output.metadata["image/png"]["width"]
        return f'<a href="{address}"><img src="{address}" width="{width}" alt="{escape(data["text/plain"])}"></a>'
    if "text/html" in data:
        return f'<div class="value">{data["text/html"]}</div>'
    # A sentence may wrap on a narrow screen, but a row of a printed table may not.
    lines = re.sub(r"(?m)^.*\S {2,}\S.*$", r"<span>\g<0></span>", escape(data["text/plain"].strip("\n")))
    return f"<pre>{lines}</pre>"
