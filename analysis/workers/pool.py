"""Jobs that each command a `Worker`, on this computer's cores or on a Dask cluster."""

import os
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.workers.cluster import open_cluster
from analysis.workers.process import Worker

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_workers: dict[int, tuple[str, Worker]] = {}
"""Each thread's, with the name of its pool."""
_closed_pools: set[str] = set()


@contextmanager
def open_pool(
    scheduler: str | None = None, workers: int | None = None
) -> Iterator[Callable[..., Future[Any]]]:
    """Gives `submit(function, *arguments)`, which calls `function(worker, *arguments)` beside a free worker.

    There are `workers` of them, by default one per core, or one for each thread of the cluster at `scheduler`.
    Leaving the block ends them, whatever they are doing.
    """
    if workers is not None and workers < 1:
        raise InputError(f"Cannot run with {workers} workers.", "Ask for at least one.")
    pool, workers = uuid.uuid4().hex, workers or _cores()
    shares = {} if scheduler else dict.fromkeys(_THREAD_VARIABLES, str(max(1, _cores() // workers)))
    environment = shares | {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads spin, and starve other workers
    run = partial(_with_worker, pool, [str(Path(path).absolute()) for path in sys.path], environment)
    if scheduler:
        with open_cluster(scheduler, at_end=partial(_close, pool)) as cluster:
            yield partial(cluster.submit, run)
        return
    with ThreadPoolExecutor(workers) as threads:
        try:
            yield partial(threads.submit, run)
        finally:
            _close(pool)


def _with_worker(
    pool: str, paths: list[str], environment: dict[str, str], function: Callable[..., Any], *arguments: Any
) -> Any:
    former_pool, worker = _workers.get(threading.get_ident(), ("", None))
    if worker is None or former_pool != pool:
        if worker:
            worker.dismiss()  # another run's, which may hold older code
        worker = Worker(paths, environment)
        _workers[threading.get_ident()] = pool, worker
    if pool in _closed_pools:
        worker.dismiss()
    return function(worker, *arguments)


def _close(pool: str) -> None:
    _closed_pools.add(pool)
    for name, worker in list(_workers.values()):
        if name == pool:
            worker.dismiss()


def _cores() -> int:
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # no container, or one without a quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, -(-quota // period))
    return cores
