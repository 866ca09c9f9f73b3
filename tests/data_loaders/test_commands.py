import json

import pytest
from click.testing import CliRunner

from data_loaders import CATALOGUE
from survsel.cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_inspect(save, X, outcome):
    files = "--expression", save("x.csv", X.T), "--clinical", save("y.csv", outcome.assign(sex=list("FM") * 6))
    facts = json.loads(run("inspect", *files, "--json", "--id", "sample").stdout)
    assert [facts[key] for key in ("patients", "events", "genes", "clinical_columns")] == [12, 8, 5, ["sex"]]
    assert "0 = event, 1 = censored" in run("inspect", *files, "--event-value", "0").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--expression FILE or --dataset NAME"),
        (["--expression", "absent.csv"], "absent.csv does not exist"),
        (["--dataset", "vdv", "--transform", "log2"], "cannot be combined with --transform"),
    ],
)
def test_bad_input_exits_with_2(arguments, cause):
    done = run("inspect", *arguments)
    assert done.exit_code == 2
    assert cause in done.stderr


def test_datasets_lists_every_set():
    lines = {line.split()[0]: line for line in run("datasets").stdout.splitlines()[1:]}
    assert list(lines) == list(CATALOGUE)
    assert [name for name, line in lines.items() if "placeholders" in line] == ["dlbcl", "dbcd", "nsbcd"]
