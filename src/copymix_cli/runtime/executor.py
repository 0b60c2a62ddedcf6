"""Parallel maps over threads, processes or a Dask cluster. The number of workers changes only the speed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from copymix_cli.runtime.dask_cluster import DaskCluster

MAX_UNFINISHED_TASKS_PER_THREAD = 2  # one running and one queued, so that a pool thread is never idle
MAX_PENDING_RESULTS_PER_JOB = 3  # bounds the memory of results that wait for an earlier one

type ProgressCallback = Callable[[str, int, int], None]
"""Receives a stage's name, its number of completed steps and its total number of steps."""


def ignore_progress(stage: str, completed_count: int, total_count: int) -> None:
    """Do nothing. This is the default `ProgressCallback`."""


@dataclass(frozen=True)
class Executor:
    """Maps tasks over items with at most `job_count` local cores, or on a Dask `cluster`. Results keep input order."""

    job_count: int = 1
    report_progress: ProgressCallback = ignore_progress
    cluster: DaskCluster | None = field(default=None, repr=False)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Pickle as a serial executor, because the receiving process already counts towards `job_count`."""
        return Executor, ()

    def map_processes[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], stage: str
    ) -> Iterator[Result]:
        """Yield `task(shared, item)` for each item, from worker processes that each receive `shared` once."""
        items = list(items)
        if self.cluster:
            results = self.cluster.map(task, shared, items)
        elif self.job_count == 1 or len(items) < 2:
            results = map(partial(task, shared), items)
        else:
            from copymix_cli.runtime.process_pool import map_in_processes

            results = map_in_processes(task, shared, items, self.job_count)
        yield from self._track_progress(results, len(items), stage)

    def map_blocks[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item], item_count: int, stage: str
    ) -> Iterator[Result]:
        """Yield `task(shared, item)` for each item, from the cluster if there is one and from threads otherwise.

        Use this for array work that releases the GIL, where each item holds its block of the data.
        """
        if self.cluster:
            results = self.cluster.map(task, shared, list(items))
        else:
            results = self.imap_threads(partial(task, shared), items)
        yield from self._track_progress(results, item_count, stage)

    def map_threads[Item, Result](self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return `task(item)` for each item, from threads of this process. `task` should release the GIL."""
        items = list(items)
        if self.job_count == 1 or len(items) < 2:
            return [task(item) for item in items]
        with _start_thread_pool(self.job_count) as pool:
            return list(pool.map(task, items))

    def imap_threads[Item, Result](self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results of `map_threads` lazily, with a bounded number of items and results in memory.

        The calling thread, which produces the items and consumes the results, counts towards `job_count`. It runs a
        task itself whenever the pool is saturated.
        """
        pool_thread_count = self.job_count - 1
        max_unfinished_count = MAX_UNFINISHED_TASKS_PER_THREAD * pool_thread_count
        max_pending_count = MAX_PENDING_RESULTS_PER_JOB * self.job_count
        pending: deque[Future[Result]] = deque()
        last_submission: deque[tuple[Future[Result], Item]] = deque(maxlen=1)
        with _start_thread_pool(max(pool_thread_count, 1)) as pool:
            for item in items:
                has_capacity = sum(not future.done() for future in pending) < max_unfinished_count
                pending.append(pool.submit(task, item) if has_capacity else _run_in_calling_thread(task, item))
                last_submission.append((pending[-1], item))
                while pending and (pending[0].done() or len(pending) > max_pending_count):
                    yield pending.popleft().result()
            for future, item in last_submission:  # if it is still queued, run it instead of blocking on it
                if len(pending) > 1 and future.cancel():
                    pending[-1] = _run_in_calling_thread(task, item)
            while pending:
                yield pending.popleft().result()

    def _track_progress[Result](self, results: Iterator[Result], total_count: int, stage: str) -> Iterator[Result]:
        """Yield `results`, and report progress at the start and after each one."""
        self.report_progress(stage, 0, total_count)
        for completed_count, result in enumerate(results, 1):
            self.report_progress(stage, completed_count, total_count)
            yield result


@contextmanager
def _start_thread_pool(thread_count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool whose queued tasks are cancelled when the block exits."""
    pool = ThreadPoolExecutor(thread_count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _run_in_calling_thread[Item, Result](task: Callable[[Item], Result], item: Item) -> Future[Result]:
    """Return a completed future of `task(item)`. It stores any exception, so that errors are raised in item order."""
    future: Future[Result] = Future()
    try:
        future.set_result(task(item))
    except Exception as error:
        future.set_exception(error)
    return future
