"""The layout of `--help`: options under headings, and then examples.

@help_format.command("copymix fit bins.parquet -o fit")
@help_format.option_group("Output")
@click.option("-o", "--output")
def command(output): ...
"""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import click


class CommandWithExamples(click.Command):
    """A command whose help groups the options under headings, and ends with examples."""

    def __init__(self, *args: Any, examples: tuple[str, ...], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.params if isinstance(param, click.Option)]
        for heading, grouped_options in groupby(options, lambda option: getattr(option, "heading", "Options")):
            with formatter.section(heading):
                formatter.write_dl([record for option in grouped_options if (record := option.get_help_record(ctx))])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in self.examples:
                formatter.write(f"  {example}\n")  # not wrapped, so that it can be copied


def command(*examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Return a `click.command` decorator that adds `examples`, each a complete command line, to the help."""
    return click.command(cls=CommandWithExamples, examples=examples)


def option_group(heading: str) -> Callable[[Any], Any]:
    """Return a decorator that sets `heading` on the options declared below it, up to the next `option_group`."""

    def decorate(function: Any) -> Any:
        for param in function.__click_params__:
            vars(param).setdefault("heading", heading)
        return function

    return decorate
