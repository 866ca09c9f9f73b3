"""The entry point: finds each command, and turns bad input into a message and exit status 2."""

import signal
from concurrent.futures import BrokenExecutor
from typing import Any

import click

from survsel import __version__
from survsel.cli.apply import apply
from survsel.cli.listings import datasets, inspect, optimizers
from survsel.cli.options import with_repeats_merged
from survsel.cli.select import select
from survsel.cli.studies import compare, reproduce
from survsel.errors import InputError

COMMANDS = {command.name: command for command in (select, inspect, apply, compare, reproduce, datasets, optimizers)}


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(map(str, COMMANDS))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return COMMANDS.get(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        return name, command, with_repeats_merged(command, rest) if command else rest

    def invoke(self, ctx: click.Context) -> Any:
        # Schedulers stop a job with SIGTERM; unwinding as for Ctrl-C clears half-written files.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise Refusal(str(error)) from error
        except (MemoryError, BrokenExecutor) as error:
            cause = "The memory ran out"
            if isinstance(error, BrokenExecutor):
                cause = "A worker process was killed, as happens when the memory runs out"
            raise Refusal(f"{cause}. Use fewer --jobs, keep fewer genes, or run on a larger machine.") from error
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="survsel")
def main() -> None:
    """Find short prognostic gene lists, with honest figures for how well they predict.

    Start with: survsel select --dataset dlbcl --out results/dlbcl
    """
