"""A pool of local processes that exits with its parent, and that needs no /dev/shm.

The pools of multiprocessing, concurrent.futures, loky and Pebble share one pipe among their workers. They hang if a
worker is killed while it sends a result, and cannot start if /dev/shm is full. Here each worker has a separate pipe.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from copymix_cli.core.errors import CopymixError
from copymix_cli.runtime.signals import SignalInterrupt

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # forked workers share the parent's arrays
MAX_PENDING_RESULTS_PER_WORKER = 4  # results that may wait for an earlier one, per worker
PARENT_POLL_INTERVAL_SECONDS = 0.5  # the longest that an orphaned worker keeps running


def map_in_processes(
    task: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any], job_count: int
) -> Iterator[Any]:
    """Yield `task(shared, item)` for each item, in order, from at most `job_count` new processes."""
    context: Any = multiprocessing.get_context(START_METHOD)
    process_by_pipe: dict[Connection, BaseProcess] = {}
    try:
        for _ in range(min(job_count, len(items))):
            parent_pipe, child_pipe = context.Pipe()
            process = context.Process(target=_run_worker, args=(child_pipe, task, shared, os.getpid()), daemon=True)
            process.start()
            process_by_pipe[parent_pipe] = process
            child_pipe.close()
        yield from _dispatch_items(process_by_pipe, items)
    finally:
        for pipe, process in process_by_pipe.items():
            process.kill()
            process.join()
            pipe.close()


def _dispatch_items(process_by_pipe: dict[Connection, BaseProcess], items: Sequence[Any]) -> Iterator[Any]:
    """Send each item to an idle worker, and yield the results in item order. Re-raise a task's exception."""
    max_pending_count = MAX_PENDING_RESULTS_PER_WORKER * len(process_by_pipe)
    idle_pipes = list(process_by_pipe)
    item_index_by_pipe: dict[Any, int] = {}
    outcome_by_index: dict[int, tuple[Any, Exception | None]] = {}
    sent_count = 0

    def send_items(stop_index: int) -> None:
        nonlocal sent_count
        while idle_pipes and sent_count < min(len(items), stop_index):
            pipe = idle_pipes.pop()
            with suppress(ConnectionError):  # a dead worker is detected when its result is read
                pipe.send(items[sent_count])
            item_index_by_pipe[pipe] = sent_count
            sent_count += 1

    for next_index in range(len(items)):
        send_items(next_index + max_pending_count)
        while next_index not in outcome_by_index:
            ready_pipes: list[Any] = wait(item_index_by_pipe)
            for pipe in ready_pipes:
                outcome_by_index[item_index_by_pipe.pop(pipe)] = _receive_outcome(pipe, process_by_pipe[pipe])
                idle_pipes.append(pipe)
            send_items(next_index + max_pending_count)
        result, error = outcome_by_index.pop(next_index)
        if error:
            raise error
        yield result


def _receive_outcome(pipe: Connection, process: BaseProcess) -> tuple[Any, Exception | None]:
    """Return a worker's (result, exception) pair. If the worker has died, raise an error that names the cause."""
    try:
        return pipe.recv()
    except EOFError, OSError:
        process.join()
    if process.exitcode in (-signal.SIGTERM, -signal.SIGXCPU):  # the busiest process reaches a CPU time limit first
        raise SignalInterrupt(-process.exitcode)
    if process.exitcode == -signal.SIGKILL:
        raise CopymixError("a worker process was killed, most likely for lack of memory; ask for more, or lower -j")
    raise CopymixError(f"a worker process ended unexpectedly with status {process.exitcode}")


def _run_worker(pipe: Connection, task: Callable[[Any, Any], Any], shared: Any, parent_pid: int) -> None:
    """Run a worker's main loop: receive an item and send back (result, exception), until `pipe` closes."""
    from threadpoolctl import threadpool_limits

    for signal_number in (signal.SIGINT, signal.SIGHUP):  # sent to the whole process group; the parent handles them
        signal.signal(signal_number, signal.SIG_IGN)
    for signal_number in (signal.SIGTERM, signal.SIGXCPU):
        signal.signal(signal_number, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    if START_METHOD == "spawn":
        threadpool_limits(1)
    with suppress(EOFError, ConnectionError):
        while True:
            item = pipe.recv()
            try:
                pipe.send((task(shared, item), None))
            except Exception as error:
                error.add_note(traceback.format_exc())
                pipe.send((None, error))


def _exit_with_parent(parent_pid: int) -> None:
    """Exit this process once its parent has died. A parent that receives SIGKILL cannot terminate its workers."""
    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_INTERVAL_SECONDS)
    os._exit(1)
