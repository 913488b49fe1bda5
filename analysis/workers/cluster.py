"""A Dask cluster as a `concurrent.futures.Executor`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from analysis.errors import FileError, InputError

CONNECT_TIMEOUT_S = 10
PATIENCE_S = 20.0
"""How long a cluster may be silent or without workers. A nanny restarts a worker well within it."""


@contextmanager
def _without_dask_tracebacks() -> Iterator[None]:
    """Dask logs a page of them when it loses its scheduler. The failed jobs tell the caller as much."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def open_cluster(address: str, at_end: Callable[[], None] = lambda: None) -> Iterator[Executor]:
    """Its workers must have this package and see the same files at the same paths. Each runs `at_end` last.

    If it loses its scheduler or its last worker, the jobs that are left fail with a `FileError`.
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A cluster needs Dask, which is not installed.", "Install 'intrinsic-station[cluster]'."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}.",
            "Give the address that `dask scheduler` printed, or none to run here.",
        ) from error
    with _without_dask_tracebacks(), client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers.", f"Start some with `dask worker {address}`."
            ) from error
        executor = _Watched(client, address)
        try:
            yield executor
            executor.shutdown()
        finally:
            executor.stop_watching()
            with suppress(Exception):  # a closed client fails in many ways
                if not executor.loss:
                    client.run(at_end, on_error="ignore", callback_timeout=PATIENCE_S)


class _Watched(Executor):
    """Dask waits for ever for a worker to come back, and fails in its own words without a scheduler."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._remote = client.get_executor(pure=False)  # jobs write files, so equal calls are not one job
        self._jobs: list[Future[Any]] = []
        self.loss: FileError | None = None
        self._over = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        job: Future[Any] = Future()
        self._jobs.append(job)
        if self.loss or self._client.status != "running":
            raise self.loss or self._lost("lost its scheduler")
        self._remote.submit(partial(function, **keywords), *arguments).add_done_callback(
            partial(self._pass_on, job)
        )
        return job

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for job in self._jobs if wait else ():
            with suppress(CancelledError):
                job.exception()

    def stop_watching(self) -> None:
        self._over.set()

    def _pass_on(self, job: Future[Any], remote: Future[Any]) -> None:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        error = CancelledError() if remote.cancelled() else remote.exception()
        if isinstance(error, KilledWorker):
            error = self._lost("lost each worker that tried one job, perhaps for want of memory")
        elif isinstance(error, CancelledError | CommClosedError):
            error = self._lost("lost its scheduler")
        with suppress(InvalidStateError):  # the watch has failed it already
            job.set_exception(error) if error else job.set_result(remote.result())

    def _watch(self) -> None:
        last_staffed = time.monotonic()
        while not self._over.wait(PATIENCE_S / 20):
            try:
                workers = self._client.sync(self._client.scheduler.ncores, callback_timeout=PATIENCE_S)
            except Exception:  # a closed client fails in many ways
                return self._fail("lost its scheduler")
            if workers:
                last_staffed = time.monotonic()
            elif time.monotonic() - last_staffed > PATIENCE_S:
                return self._fail(f"has had no worker for {PATIENCE_S:g} s")
        return None

    def _fail(self, what: str) -> None:
        self.loss = self._lost(what)
        for job in list(self._jobs):
            with suppress(InvalidStateError):
                job.set_exception(self.loss)

    def _lost(self, what: str) -> FileError:
        return FileError(
            f"The cluster at {self._address} {what}.",
            "What was finished is kept. Restart the cluster, and run the same command again.",
        )
