"""Print logs and progress to standard error: progress bars on a terminal, and log lines otherwise."""

import logging
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from copymix_cli.runtime.executor import ProgressCallback

WARNING_PREFIX = "Warning: "
PROGRESS_LINES_PER_STAGE = 4  # keeps a batch job's log short

logger = logging.getLogger("copymix_cli")


class _StderrHandler(logging.StreamHandler):
    """Prefix every line of a record of level WARNING or higher with WARNING_PREFIX."""

    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        return textwrap.indent(message, WARNING_PREFIX) if record.levelno >= logging.WARNING else message

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr  # the progress bars replace sys.stderr, so that lines print above them
        super().emit(record)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    """Print the package's log, other libraries' logged warnings and Python warnings in one format."""
    package_handler, library_handler = _StderrHandler(), _StderrHandler()
    library_handler.setLevel(logging.WARNING)
    with ExitStack() as cleanup:
        cleanup.callback(logger.removeHandler, package_handler)
        cleanup.callback(setattr, logging, "lastResort", logging.lastResort)
        cleanup.callback(setattr, warnings, "showwarning", warnings.showwarning)
        logger.addHandler(package_handler)
        logger.setLevel(logging.INFO)
        logging.lastResort = library_handler  # receives the records of loggers that have no handler
        warnings.showwarning = _log_python_warning
        yield


def _log_python_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    """Log a Python warning. The signature is that of `warnings.showwarning`."""
    logger.warning("%s (%s at %s:%d)", message, category.__name__, filename, lineno)


@contextmanager
def display_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws progress bars if standard error is a terminal, and logs progress otherwise."""
    if sys.stderr.isatty():
        with _display_progress_bars() as update_bar:
            yield update_bar
    else:
        yield _log_progress


def _log_progress(stage: str, completed_count: int, total_count: int) -> None:
    """Log a line whenever the completed fraction reaches a multiple of 1 / PROGRESS_LINES_PER_STAGE."""
    if not completed_count:
        return
    interval_index = PROGRESS_LINES_PER_STAGE * completed_count // total_count
    previous_interval_index = PROGRESS_LINES_PER_STAGE * (completed_count - 1) // total_count
    if interval_index > previous_interval_index:
        logger.info("%s: %d of %d", stage, completed_count, total_count)


@contextmanager
def _display_progress_bars() -> Iterator[ProgressCallback]:
    """Yield a callback that draws one progress bar per stage."""
    from rich import console, progress

    # No refresh thread: if it held the console's lock while the process pool forked, a worker would deadlock.
    with progress.Progress(console=console.Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bars:
        task_id_by_stage: dict[str, progress.TaskID] = {}

        def update_bar(stage: str, completed_count: int, total_count: int) -> None:
            if stage not in task_id_by_stage:
                task_id_by_stage[stage] = bars.add_task(stage)
            bars.update(task_id_by_stage[stage], completed=completed_count, total=total_count, refresh=True)

        yield update_bar
