"""The entry point: the `copymix` command group."""

import importlib
from typing import Any

import click

from copymix_cli import __version__
from copymix_cli.cli.console import log_to_stderr
from copymix_cli.cli.error_handling import handle_errors
from copymix_cli.io.overwrite_guard import protect_inputs

COMMAND_NAMES = (
    "run",
    "bin",
    "gc-correct",
    "snv-likelihood",
    "allele-counts",
    "fit",
    "assign",
    "evaluate",
    "report",
    "export",
    "split",
    "simulate",
)


class LazyCommandGroup(click.Group):
    """A group that imports `command` from `cli.NAME` on demand. A command imports its workflow only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        return importlib.import_module(f"copymix_cli.cli.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        """Run the subcommand with error handling, logging and protection of its input files."""
        with handle_errors(), log_to_stderr(), protect_inputs():
            return super().invoke(ctx)


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="copymix")
def main() -> None:
    """Clones and integer copy number from shallow single-cell DNA sequencing.

    `run` goes from BAMs to a report. Step by step: count reads with `bin`, find clones with `fit`, and look at them
    with `report`. `copymix COMMAND --help` lists a command's options, with examples.
    """
    from copymix_cli.runtime.resources import configure_process

    configure_process()
