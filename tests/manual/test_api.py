"""Every public name is in the API reference, with an example that runs."""

import doctest
import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import data_loaders
import survsel

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name) for module in (survsel, data_loaders) for name in module.__all__
}
DOCUMENTED = {name: item for name, item in PUBLIC.items() if callable(item)}  # the others are two dictionaries


def test_the_reference_lists_every_public_name():
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")
    assert set(PUBLIC) - set(re.findall(r"^::: (.*)", page, re.MULTILINE)) == set()


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docstring_has_an_example_that_runs(name, reader):
    item = DOCUMENTED[name]
    assert "Examples\n" in item.__doc__
    assert inspect.isclass(item) or "Returns\n" in item.__doc__
    runner, complaints = doctest.DocTestRunner(), []
    # An example may use its own name without importing it.
    for examples in doctest.DocTestFinder().find(item, globs={item.__name__: item}):
        runner.run(examples, out=complaints.append)
    plt.close("all")
    assert runner.tries
    assert not runner.failures, "".join(complaints)
