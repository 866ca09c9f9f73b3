import shutil

import click
import pytest
from click.testing import CliRunner
from joblib.externals.loky.process_executor import TerminatedWorkerError

from survsel.cli.main import COMMANDS, main
from survsel.cli.options import with_repeats_merged


def refusal(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert result.exit_code == 2, result.output
    return result.output


def test_repeated_lists_accumulate():
    command = main.get_command(None, "select")
    given = "--covariates Age --no-report --times 1 --covariates=Grade,Sex --times 2,3 --out a --out a"
    options = command.make_context("select", with_repeats_merged(command, given.split())).params
    assert options["covariates"] == ["Age", "Grade", "Sex"]
    assert options["times"] == [1, 2, 3]


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_silently_keeps_only_its_last_value(name):
    command = main.get_command(None, name)
    for option in command.params:
        if isinstance(option, click.Option) and not option.is_flag and not option.multiple:
            arguments = [option.opts[0], "1", option.opts[-1], "2"]
            if option.type.name == "list":
                assert with_repeats_merged(command, arguments)[-1] == f"{option.opts[0]}=1,2"
            else:
                assert f"{option.opts[0]} is given 2 times" in refusal(name, *arguments)


def test_contradicting_flags_are_refused():
    assert "contradict" in refusal("select", "--report", "--no-report")


@pytest.mark.parametrize("error", [MemoryError, TerminatedWorkerError])
def test_running_out_of_memory_is_a_refusal(error, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("sklearn.datasets.load_wine", fail)
    assert "larger machine" in refusal("inspect", "--dataset", "wine")


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_compare_never_replaces_its_input_and_says_so_before_the_work(faults, tmp_path, flags):
    source = faults / "compare-overwrites-input"
    shutil.copyfile(source / "features.csv", tmp_path / "features.csv")
    files = ["--expression", tmp_path / "features.csv", "--clinical", source / "c.csv"]
    assert "which this run reads" in refusal("compare", *files, "--out", tmp_path, *flags)
    assert [path.name for path in tmp_path.iterdir()] == ["features.csv"]
