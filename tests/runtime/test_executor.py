"""The order, errors and resource bounds of the executor's local maps."""

import multiprocessing
import os
import pickle
import threading

import pytest
import worker_tasks

from copymix_cli.core.errors import CopymixError
from copymix_cli.runtime import process_pool
from copymix_cli.runtime.executor import Executor


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_map_processes_yields_results_in_order_from_worker_processes(monkeypatch, start_method):
    monkeypatch.setattr(process_pool, "START_METHOD", start_method)
    completed_counts = []
    executor = Executor(
        2, report_progress=lambda stage, completed_count, total_count: completed_counts.append(completed_count)
    )
    sums, pids = zip(*executor.map_processes(worker_tasks.add_with_pid, 100, range(12), "Adding"), strict=True)
    assert sums == tuple(range(100, 112))
    assert len(set(pids) - {os.getpid()}) == 2
    assert completed_counts == list(range(13))


@pytest.mark.parametrize("job_count", [1, 3])
def test_the_exception_of_the_first_failing_item_is_raised(job_count):
    with pytest.raises(CopymixError, match="item 4 "):
        list(Executor(job_count).map_processes(worker_tasks.raise_at_threshold, 4, range(20), "Raising"))
    with pytest.raises(CopymixError, match="item 4 "):
        list(Executor(job_count).imap_threads(lambda item: worker_tasks.raise_at_threshold(4, item), range(20)))
    assert not multiprocessing.active_children()


def test_a_killed_worker_raises_instead_of_hanging(tmp_path):
    with pytest.raises(CopymixError, match=r"killed.*memory"):
        list(Executor(2).map_processes(worker_tasks.kill_worker_once, tmp_path / "killed", range(9), "Killing"))


def test_processes_need_no_semaphores_or_shared_memory(monkeypatch):
    monkeypatch.setattr("_multiprocessing.SemLock", None)
    assert list(Executor(2).map_processes(worker_tasks.raise_at_threshold, 9, range(4), "Passing")) == [0, 1, 2, 3]


@pytest.mark.parametrize("job_count", [1, 2, 3])
def test_imap_threads_bounds_pending_items_and_thread_count(job_count):
    produced_items, thread_ids = [], set()
    items = (produced_items.append(item) or item for item in range(60))
    for expected_item, (item, thread_id) in enumerate(
        Executor(job_count).imap_threads(lambda x: (x, threading.get_ident()), items)
    ):
        thread_ids.add(thread_id)
        assert item == expected_item > len(produced_items) - 2 - 3 * job_count
    assert len(thread_ids | {threading.get_ident()}) <= job_count


def test_an_unpickled_executor_is_serial():
    assert pickle.loads(pickle.dumps(Executor(4, report_progress=lambda *_: None))) == Executor()
