"""Jobs that each command a `Worker`, on this computer's cores or on a Dask cluster."""

import os
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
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
_changing = threading.Lock()


@contextmanager
def open_pool(
    scheduler: str | None = None, workers: int | None = None
) -> Iterator[Callable[..., Future[Any]]]:
    """Gives `submit(function, *arguments)`, which calls `function(own_worker, *arguments)` on a free thread.

    `own_worker()` gives that thread's worker, or a new one if it was lost.
    There are `workers` threads, by default one per core, or those of the cluster at `scheduler`.
    Leaving the block ends the workers, whatever they are doing.
    """
    if workers is not None and workers < 1:
        raise InputError(f"Cannot run with {workers} workers.", "Ask for at least one.")
    pool, workers = uuid.uuid4().hex, workers or _cores()
    shares = {} if scheduler else dict.fromkeys(_THREAD_VARIABLES, str(max(1, _cores() // workers)))
    environment = shares | {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads spin, and starve other workers
    own = partial(_own_worker, pool, [str(Path(path).absolute()) for path in sys.path], environment)
    with ExitStack() as stack:
        close = partial(_close, pool)
        executor = stack.enter_context(
            open_cluster(scheduler, close) if scheduler else ThreadPoolExecutor(workers)
        )
        stack.callback(close)
        yield lambda function, *arguments: executor.submit(function, own, *arguments)


def _own_worker(pool: str, paths: list[str], environment: dict[str, str]) -> Worker:
    with _changing:
        if pool in _closed_pools:
            raise CancelledError
        name, worker = _workers.get(threading.get_ident(), ("", None))
        if (
            not worker or name != pool or worker.process.poll() is not None
        ):  # another run's may hold older code
            _workers[threading.get_ident()] = pool, Worker(paths, environment)
        return _workers[threading.get_ident()][1]


def _close(pool: str) -> None:
    with _changing:
        _closed_pools.add(pool)
        for thread in [thread for thread, (name, _) in _workers.items() if name == pool]:
            _workers.pop(thread)[1].end()


def _cores() -> int:
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # no container, or one without a quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, -(-quota // period))
    return cores
