"""Convert termination signals into an exception, so that temporary files are removed and workers are terminated."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU)
RERAISE_INTERVAL_SECONDS = 0.1  # too short for a user to notice

_received_signals: list[int] = []  # empty, or the first stop signal received


class SignalInterrupt(BaseException):
    """Unwinds the stack as KeyboardInterrupt does. Its argument is the signal number."""


def raise_if_interrupted() -> None:
    """Raise SignalInterrupt if a stop signal has been received. Call this before an irreversible step."""
    if _received_signals:
        raise SignalInterrupt(_received_signals[0])


@contextmanager
def handle_stop_signals() -> Iterator[None]:
    """Raise SignalInterrupt in the block on any of STOP_SIGNALS, except one that is ignored, as under `nohup`.

    Python discards an exception that is raised in a finaliser or a fork hook, so a timer raises it again.
    """
    main_pid, previous_unraisable_hook = os.getpid(), sys.unraisablehook

    def handle_signal(signal_number: int, frame: object) -> None:
        if os.getpid() != main_pid:  # a forked worker that has not installed its handlers yet
            return
        if not _received_signals:
            _received_signals.append(signal_number)
            signal.signal(signal.SIGALRM, handle_signal)
            signal.setitimer(signal.ITIMER_REAL, RERAISE_INTERVAL_SECONDS, RERAISE_INTERVAL_SECONDS)
        # Neither the timer nor a second signal, which wrapper programs send, may interrupt the cleanup.
        if not _is_unwinding():
            raise_if_interrupted()

    def report_unless_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is not SignalInterrupt:
            previous_unraisable_hook(unraisable)

    with ExitStack() as cleanup:
        cleanup.callback(_received_signals.clear)
        cleanup.callback(setattr, sys, "unraisablehook", previous_unraisable_hook)
        cleanup.callback(signal.signal, signal.SIGALRM, signal.getsignal(signal.SIGALRM))
        sys.unraisablehook = report_unless_interrupt
        for signal_number in STOP_SIGNALS:
            if signal.getsignal(signal_number) != signal.SIG_IGN:
                cleanup.callback(signal.signal, signal_number, signal.signal(signal_number, handle_signal))
        try:
            yield
        finally:
            if _received_signals:  # a library may have suppressed or wrapped the exception
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise_if_interrupted()


def _is_unwinding() -> bool:
    """Return whether the exception being handled is a SignalInterrupt, or has one in its context chain."""
    error = sys.exception()
    while error and not isinstance(error, SignalInterrupt):
        error = error.__context__
    return error is not None
