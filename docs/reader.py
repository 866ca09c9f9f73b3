"""Runs the manual's code as a reader would: in order, in one folder that holds the files which the pages name.

The site shows what it gives, and the tests of the manual check it.
"""

import ast
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import matplotlib.pyplot as plt
import pandas as pd
import pooch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from data_loaders.published import downloads
from survsel.cli.main import main

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# A block marked `py` needs a cluster and is just compiled. One marked `text` is no code.
LANGUAGES = ("python", "sh", "r", "py", "text")
SCRIPTS = {".py": "python", ".R": "r", ".sh": "bash"}
NOT_RUN = re.compile(r"(pip|make|dask|git|curl|wget|conda|jupyter|python3? -m) |\. \.venv/")  # installs and the like
ONLY_PARSED = re.compile(r"survsel (reproduce |.*--scheduler )")  # hours of work, or a cluster
LOOKS_AT_FILES = ("head", "cat", "cut", "ls")
REPETITIONS = re.compile(r"(--runs|--permutations) \d+")
END_OF_R_BLOCK = "-- end of a block --"


class Block(NamedTuple):
    language: str
    code: str


class Printed(str):
    """Text that the code wrote, as opposed to a value that it gave."""


class Unavailable(Exception):
    """The code needs a data set or a program that this machine lacks."""


def blocks_of(text):
    blocks = [Block(*found) for found in FENCE.findall(text)]
    for block in blocks:
        if block.language not in LANGUAGES:
            raise ValueError(f"No rule for a block marked {block.language!r}. Use one of {LANGUAGES}.")
    return blocks


def blocks_of_example(path):
    if path.suffix != ".ipynb":
        return [Block(SCRIPTS[path.suffix], path.read_text(encoding="utf-8"))]
    import nbformat

    cells = nbformat.read(path, as_version=4).cells
    return [Block("python", cell.source) for cell in cells if cell.cell_type == "code"]


@contextmanager
def at_work_in(folder):
    """In that folder, on one core, and with only the data sets that need no download."""
    fetch, data = downloads.fetch, Path(os.environ.get("SURVSEL_DATA", "")).expanduser().resolve()

    def without_download(file, address):
        if not any(Path(place, file).is_file() for place in (data, pooch.os_cache("survsel"))):
            raise Unavailable(f"the data file {file}")
        return fetch(file, address)

    settings = {
        "SURVSEL_DATA": str(data),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "LOKY_MAX_CPU_COUNT": "1",
    }
    with mock.patch.object(downloads, "fetch", without_download), mock.patch.dict(os.environ, settings), chdir(folder):
        yield


class Reader:
    """Each block gives a list of what it printed and of the values that it left to be looked at.

    Python blocks share their variables. A quick reader does two of each repetition, and draws no reports.
    """

    def __init__(self, quick=False):
        self.quick, self.draws_reports = quick, not quick
        self.variables = {}

    def run(self, blocks):
        """Yields each block's place and what it gave. The R blocks run last, as one script."""
        runners = {"python": self.python, "sh": self.shell, "bash": self.bash}
        for place, (language, code) in enumerate(blocks):
            if language in runners:
                yield place, runners[language](code)
            elif language == "py":
                compile(code, "<manual>", "exec")
        if in_r := {place: code for place, (language, code) in enumerate(blocks) if language == "r"}:
            yield from zip(in_r, self.r(in_r.values()), strict=True)

    def python(self, code):
        """As in a notebook, but a table, a figure or a bare name is shown wherever it stands."""
        given, before = [], dict(self.variables)
        statements = ast.parse(code, "<manual>").body
        for statement in statements:
            value = None
            with _printing_to(given):
                if isinstance(statement, ast.Expr):
                    value = eval(compile(ast.Expression(statement.value), "<manual>", "eval"), self.variables)
                else:
                    exec(compile(ast.Module([statement], []), "<manual>", "exec"), self.variables)
            if value is None or isinstance(statement.value, ast.Constant):
                continue
            if isinstance(statement.value, ast.Tuple):
                given += value
            elif (
                statement is statements[-1]
                or not isinstance(statement.value, ast.Call)
                or isinstance(value, pd.DataFrame | pd.Series | Axes)
            ):
                given.append(value)
        named = [value for name, value in self.variables.items() if value is not before.get(name)]
        given += [value for value in named if isinstance(value, Axes | Figure)]
        given += [plt.figure(number) for number in plt.get_fignums()]
        plt.close("all")
        given = [value.get_figure(root=True) if isinstance(value, Axes) else value for value in given]
        return [v for at, v in enumerate(given) if not (isinstance(v, Figure) and any(v is w for w in given[:at]))]

    def shell(self, code):
        given = []
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(REPETITIONS.sub(r"\1 2", line) if self.quick else line, comments=True)
            if not words or NOT_RUN.match(line):
                continue
            if words[0] == "cd":
                os.chdir(words[1])
            elif words[0] in LOOKS_AT_FILES:
                given += self.bash(line)
            elif words[0] != "survsel":
                raise ValueError(f"No rule for the line {line!r}")
            elif ONLY_PARSED.match(line):
                main.get_command(None, words[1]).make_context(words[1], words[2:])
            else:
                if "--out" in words and not self.draws_reports:
                    words.append("--no-report")
                if self.quick and words[1] == "compare" and "--runs" not in words:
                    words += ["--runs", "2"]
                with _printing_to(given):
                    main(words[1:], "survsel", standalone_mode=False)
        return given

    def bash(self, code):
        return [Printed(_output_of(["bash", "-o", "pipefail", "-c", code]))]

    def r(self, codes):
        if not shutil.which("Rscript"):
            raise Unavailable("R")
        script = f'\ncat("{END_OF_R_BLOCK}")\n'.join(codes)
        return [[Printed(text)] for text in _output_of(["Rscript", "-"], script).split(END_OF_R_BLOCK)]


@contextmanager
def _printing_to(given):
    with redirect_stdout(io.StringIO()) as text, redirect_stderr(text):
        yield
    if text.getvalue():
        earlier = given.pop() if given and isinstance(given[-1], Printed) else ""
        given.append(Printed(earlier + text.getvalue()))


def _output_of(command, script=""):
    env = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", env=env)
    if absent := re.search(r"(?:no package called|package(?= \S+ required by)) .(\w+)", done.stderr):
        raise Unavailable(f"the R package {absent[1]}")
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout
