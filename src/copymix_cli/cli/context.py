"""The setup that all commands have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from copymix_cli.cli.console import display_progress
from copymix_cli.runtime.executor import Executor
from copymix_cli.runtime.imports import hide_pandas_from_arrow
from copymix_cli.runtime.resources import start_executor


@contextmanager
def command_context(jobs: int | None, scheduler: str | None = None) -> Iterator[Executor]:
    """Yield an executor that reports progress on standard error, after hiding pandas from Arrow to start faster."""
    hide_pandas_from_arrow()
    with display_progress() as report_progress, start_executor(jobs, scheduler, report_progress) as executor:
        yield executor
