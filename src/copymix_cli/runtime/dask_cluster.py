"""Run the tasks of `Executor.map_processes` and `Executor.map_blocks` on a Dask cluster."""

import io
import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from copymix_cli import __version__
from copymix_cli.core.errors import CopymixError, UsageError

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 2
WORKER_WAIT_TIMEOUT_SECONDS = 600
MAX_PENDING_TASKS_PER_THREAD = 4  # tasks submitted and not yet collected, per thread of the cluster


class _AbsolutePathPickler(pickle.Pickler):
    """A pickler that makes every Path absolute, because workers have different working directories."""

    def reducer_override(self, obj: Any) -> Any:
        return (Path, (str(obj.absolute()),)) if isinstance(obj, Path) else NotImplemented


class _PickledPayload:
    """A pickled value that Dask neither traverses nor sizes, so it distributes tasks evenly. Arrays are not copied."""

    def __init__(self, value: Any) -> None:
        stream, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        _AbsolutePathPickler(stream, protocol=5, buffer_callback=buffers.append).dump(value)
        self._pickled = stream.getvalue()
        self._buffers = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]

    def unpickle(self) -> Any:
        return pickle.loads(self._pickled, buffers=self._buffers)


class DaskCluster:
    """A connection to the Dask scheduler at `address`."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def map(self, task: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> Iterator[Any]:
        """Yield `task(shared, item)` for each item, in order. Each worker receives `shared` once."""
        from distributed import KilledWorker

        try:
            yield from self._iter_results(_PickledPayload((task, shared)), deque(items))
        except KilledWorker as error:
            raise CopymixError(f"{self._address}: one task killed several workers; give each more memory") from error
        except CancelledError as error:
            raise self._create_connection_error() from error

    def _iter_results(self, task_payload: _PickledPayload, remaining_items: deque[Any]) -> Iterator[Any]:
        """Yield the result of each item in order, with a bounded number of tasks submitted at a time."""
        # Submitted as a task, not scattered: the scheduler retains a task, and reruns it if a worker is lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Dask warns of a large graph
            task_future = self._client.submit(_check_worker_version, task_payload, __version__, pure=False)
        pending: deque[Any] = deque()
        while remaining_items or pending:
            free_slot_count = MAX_PENDING_TASKS_PER_THREAD * self._wait_for_worker_threads() - len(pending)
            for _ in range(min(free_slot_count, len(remaining_items))):
                pending.append(
                    self._client.submit(_run_task, task_future, _PickledPayload(remaining_items.popleft()), pure=False)
                )
            with suppress(TimeoutError):
                result = pending[0].result(POLL_INTERVAL_SECONDS)
                pending.popleft()
                yield result

    def _wait_for_worker_threads(self) -> int:
        """Block until the cluster has a worker, and return the total thread count of its workers."""
        for poll_index in range(WORKER_WAIT_TIMEOUT_SECONDS // POLL_INTERVAL_SECONDS):
            try:
                thread_count = sum(self._client.nthreads().values())
            except Exception as error:  # a closed client raises many exception types
                raise self._create_connection_error() from error
            if thread_count:
                return thread_count
            if poll_index == 0:
                log.info("Waiting for a worker to join %s", self._address)
            time.sleep(POLL_INTERVAL_SECONDS)
        raise CopymixError(f"{self._address}: the cluster has had no worker for {WORKER_WAIT_TIMEOUT_SECONDS} seconds")

    def _create_connection_error(self) -> CopymixError:
        return CopymixError(f"{self._address}: the connection to the Dask scheduler was lost")


@contextmanager
def connect_to_cluster(address: str) -> Iterator[DaskCluster]:
    """Yield a connection to the scheduler at `address`, and close it when the block exits."""
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    with ExitStack() as cleanup:
        # Dask logs a traceback for each failure that it also raises.
        cleanup.enter_context(silence_logging_cmgr(logging.CRITICAL))
        try:
            client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False, name="copymix")
        except ValueError as error:
            raise UsageError(f"--scheduler {address}: not an address such as tcp://node1:8786 ({error})") from error
        except OSError as error:
            raise CopymixError(
                f"{address}: no Dask scheduler answered within {CONNECT_TIMEOUT_SECONDS} seconds"
            ) from error
        cleanup.callback(client.close)
        yield DaskCluster(client, address)


def _check_worker_version(task_payload: _PickledPayload, client_version: str) -> _PickledPayload:
    """On a worker, return `task_payload` unchanged if its copymix version equals `client_version`."""
    if client_version != __version__:
        raise CopymixError(
            f"a Dask worker has copymix {__version__}, and this is {client_version}; install one version"
        )
    return task_payload


def _run_task(task_payload: _PickledPayload, item: _PickledPayload) -> Any:
    """On a worker, unpickle the task, its shared data and one item, and return the task's result."""
    task, shared = task_payload.unpickle()
    _limit_blas_threads(task.__module__)
    return task(shared, item.unpickle())


@cache
def _limit_blas_threads(module_name: str) -> None:
    """Limit BLAS to one thread, so that sums equal a local run's. Runs once per module, as each may load a library."""
    threadpool_limits(1)
