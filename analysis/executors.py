"""Where jobs run: this computer's cores, or a Dask cluster. Both are a `concurrent.futures.Executor`."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager

from analysis.errors import InputError

CONNECT_TIMEOUT_S = 10
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def open_executor(
    scheduler: str | None = None, workers: int | None = None
) -> AbstractContextManager[Executor]:
    """Worker processes here (`workers` of them, by default one per core), or the cluster at `scheduler`.

    Leaving the block by an exception stops the jobs that are still running here and withdraws those on a
    cluster. A cluster's workers must have this package and see the same files at the same absolute paths.
    """
    if workers is not None and workers < 1:
        raise InputError(f"Cannot run with {workers} workers.", "Ask for at least one.")
    return _cluster(scheduler) if scheduler else _local(workers)


@contextmanager
def _local(workers: int | None) -> Iterator[Executor]:
    import loky

    cores = loky.cpu_count()
    workers = workers or cores
    environment = dict.fromkeys(_THREAD_VARIABLES, str(max(1, cores // workers)))
    environment["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, and starve the other workers
    environment["PYTHONSAFEPATH"] = "1"  # a file in the current folder must not stand in for a library
    executor = loky.ProcessPoolExecutor(
        workers, env=environment, initializer=_follow_parent, initargs=(os.getpid(),)
    )
    try:
        yield executor
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    executor.shutdown()


def _follow_parent(parent_pid: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does, even if that was killed."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _without_dask_tracebacks() -> Iterator[None]:
    """Dask logs a page of them when it loses its scheduler. The cancelled jobs tell the caller as much."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask, which is not installed.", "Install 'intrinsic-station[cluster]'."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}.",
            "Give the address that `dask scheduler` printed, or leave --scheduler out to run here.",
        ) from error
    with _without_dask_tracebacks(), client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers.", f"Start some with `dask worker {address}`."
            ) from error
        executor = client.get_executor(pure=False)  # jobs write files, so equal calls are not one job
        yield executor
        executor.shutdown()
