"""Tasks that worker processes can import. As a script, it runs two workers until it is interrupted."""

import os
import signal
import sys
import time
from pathlib import Path

from copymix_cli.core.errors import CopymixError


def add_with_pid(addend, item):
    """Return (`addend` + `item`, PID), after a delay that makes tasks finish out of order."""
    time.sleep(0.01 * (item % 3))
    return addend + item, os.getpid()


def raise_at_threshold(threshold, item):
    """Return `item`, or raise CopymixError if it is at least `threshold`."""
    if item >= threshold:
        raise CopymixError(f"item {item} is bad")
    return item


def kill_worker_once(marker_path, item):
    """Return `item`. The first process that receives item 3 gets SIGKILL, as from the out-of-memory killer."""
    if item == 3 and not marker_path.exists():
        marker_path.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return item


def get_array_address(array, item):
    """Return the PID and the address of `array`, after a delay that lets every worker receive a task."""
    time.sleep(0.03)
    return os.getpid(), array.ctypes.data


def print_pid_and_sleep(shared, item):
    os.write(1, f"{os.getpid()}\n".encode())
    time.sleep(60)


if __name__ == "__main__":
    from copymix_cli.cli.error_handling import handle_errors
    from copymix_cli.io.atomic import atomic_output
    from copymix_cli.io.output_formats import TABLE_FORMAT
    from copymix_cli.runtime.executor import Executor

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored
    with handle_errors(), atomic_output(Path(sys.argv[1]), TABLE_FORMAT, force=True) as temporary_path:
        temporary_path.write_text("partial output")
        list(Executor(2).map_processes(print_pid_and_sleep, None, range(2), "Waiting"))
