"""The reader that runs the manual's code for the site, in a hurry and in a folder of the test's own."""

import shutil
import sys
from pathlib import Path

import pytest

from data_loaders.published import named

sys.path.append(str(Path(__file__).parents[2] / "docs"))

from reader import Printed, Reader, Unavailable, at_work_in, blocks_of, blocks_of_example
from simulated_files import write_files

SMALL = 300  # genes kept of a named data set


class QuickReader(Reader):
    """`page` and `example` return what the code printed, and skip the test where the machine lacks something."""

    def page(self, text):
        return self.printed(blocks_of(text))

    def example(self, path):
        return self.printed(blocks_of_example(path))

    def printed(self, blocks):
        try:
            return "".join(text for _, given in self.run(blocks) for text in given if isinstance(text, Printed))
        except Unavailable as lack:
            pytest.skip(f"this machine lacks {lack}")


@pytest.fixture(scope="session")
def readers_files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("files"))


@pytest.fixture
def reader(readers_files, tmp_path):
    with at_work_in(shutil.copytree(readers_files, tmp_path / "work")):
        yield QuickReader(quick=True)


@pytest.fixture
def small_data(monkeypatch):
    """Named data sets keep all their patients, but only their first genes."""

    def cut(read):
        def read_some(*arguments):
            X, *rest = read(*arguments)
            return X.iloc[:, :SMALL], *rest

        return read_some

    for name in ("_read", "glioma_cohort"):
        monkeypatch.setattr(named, name, cut(getattr(named, name)))
