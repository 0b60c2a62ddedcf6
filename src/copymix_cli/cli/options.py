"""Click options and path types that several commands use."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from copymix_cli.io.overwrite_guard import declare_input, declare_output

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


class DeclaredPath(click.Path):
    """A path type that declares its value as an input or an output, so that no command overwrites its own input."""

    def __init__(self, is_output: bool = False, **path_options: Any) -> None:
        super().__init__(exists=not is_output, readable=not is_output, path_type=Path, **path_options)
        self.is_output = is_output

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        return declare_output(path) if self.is_output else declare_input(path)


def compose_decorators(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return one decorator that is equivalent to stacking `decorators` from top to bottom."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def pop_dataclass[Dataclass: DataclassInstance](cls: type[Dataclass], command_options: dict[str, Any]) -> Dataclass:
    """Remove the options that are named like fields of `cls` from `command_options`, and return them as a `cls`."""
    names = [field.name for field in fields(cls) if field.name in command_options]
    return cls(**{name: command_options.pop(name) for name in names})


EXISTING_FILE = DeclaredPath(dir_okay=False)
INPUT_FILE = DeclaredPath(dir_okay=False, allow_dash=True)  # `-` is standard input
FIT_DIRECTORY = DeclaredPath(file_okay=False)
OUTPUT_PATH = DeclaredPath(is_output=True, allow_dash=True)

jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    help="Use at most this many cores.  [default: those available, up to 8]",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
force_option = click.option("--force", is_flag=True, help="Replace an existing result, once the new one is complete.")
table_format_option = click.option(
    "--format", "table_format", type=click.Choice(["tsv", "parquet"]), default="tsv", help="Format of the tables."
)
gc_wig_option = click.option(
    "--gc", "gc_wig", type=INPUT_FILE, metavar="WIG", help="Take each bin's GC content from this wig."
)
map_wig_option = click.option(
    "--map", "map_wig", type=INPUT_FILE, metavar="WIG", help="Take each bin's mappability from this wig."
)
cell_metrics_option = click.option(
    "--cell-metrics", type=INPUT_FILE, help="A DLP or 10x metrics file. The cells that it flags are set aside."
)
