"""The error boundary, which converts exceptions and signals into messages and exit statuses."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.runtime.resources import is_near_ulimit
from copymix_cli.runtime.signals import SignalInterrupt, handle_stop_signals

OUT_OF_MEMORY_MESSAGE = "out of memory; ask for more, lower -j, or use wider bins or fewer cells"
FAILURE_EXIT_STATUS = 1
USAGE_EXIT_STATUS = 2  # as for Click's usage errors
SIGNAL_EXIT_STATUS_BASE = 128  # shells report termination by signal N as 128 + N


@contextmanager
def handle_errors() -> Iterator[None]:
    """Convert an expected exception or a stop signal into one message and SystemExit. Other exceptions propagate."""
    try:
        with handle_stop_signals():
            yield
    except UsageError as error:
        _exit_with_error(str(error), USAGE_EXIT_STATUS)
    except CopymixError as error:
        _exit_with_error(str(error))
    except SignalInterrupt as interrupt:
        stop_signal = signal.Signals(interrupt.args[0])
        _exit_with_error(f"stopped by {stop_signal.name}", SIGNAL_EXIT_STATUS_BASE + stop_signal)
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # otherwise the flush at exit fails too
        raise SystemExit(SIGNAL_EXIT_STATUS_BASE + signal.SIGPIPE) from None
    except click.ClickException, click.exceptions.Exit:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM or is_near_ulimit():
            _exit_with_error(OUT_OF_MEMORY_MESSAGE)
        if isinstance(error, OSError):
            _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        if isinstance(error, EOFError):  # Click would treat it as Ctrl-D and print only "Aborted!"
            _exit_with_error(f"unexpected end of file: {error}")
        raise


def _exit_with_error(message: str, exit_status: int = FAILURE_EXIT_STATUS) -> NoReturn:
    """Print `message` to standard error, and raise SystemExit."""
    click.echo(f"Error: {message}", err=True)
    raise SystemExit(exit_status)
