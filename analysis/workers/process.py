"""A worker process, from both sides. Pickles come in on its stdin, and go out on its stdout behind a `HEADER`."""

import fcntl
import os
import pickle
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import IO, Any

from analysis.errors import AnalysisError

HEADER = struct.Struct("!Q")
"""The length of the pickle that follows, so that an event loop reads only whole ones."""
_PIPE_BYTES = 1 << 20
_LAST_WORDS_S = 5.0

held: dict[str, Any] = {}
"""In a worker, what `Worker.hold` has made."""


def connect(hear: Callable[[Any], object]) -> Callable[[object], None]:
    """Make this process a worker. A thread hands each message to `hear`; the function returned sends one.

    When the parent is gone, however it went, so are this process and all that it started.
    """
    with suppress(PermissionError):  # it leads a session already
        os.setsid()
    orders, output, sending = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints stays out of the messages
    with suppress(PermissionError):
        fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def listen() -> None:
        try:
            while True:
                hear(pickle.load(orders))
        finally:
            if callable(
                signal.getsignal(signal.SIGTERM)
            ):  # a call has something to put right, such as a lamp
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(_LAST_WORDS_S)
            os.killpg(0, signal.SIGKILL)

    def send(message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with sending:
            output.writelines((HEADER.pack(len(data)), data))
            output.flush()

    threading.Thread(target=listen, daemon=True).start()
    return send


class WorkerLost(AnalysisError):
    """The process crashed, or was ended for taking too long. The remedy is what it last printed."""


class Worker:
    """A process that runs one call after another. It lasts until `end()`, a failed call, or the last reference."""

    def __init__(self, import_paths: list[str], environment: Mapping[str, str]) -> None:
        scratch, self._log = tempfile.mkdtemp(), tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.process = subprocess.Popen(
            # -P keeps the current folder, which may hold an analysis.py, off the module path.
            [sys.executable, "-P", "-m", "analysis.workers", *import_paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **environment, "TMPDIR": scratch},
            start_new_session=True,
        )
        self.end = weakref.finalize(self, _end, self.process, self._log, scratch)
        self._held: dict[str, bytes] = {}

    def hold(self, name: str, pickled_call: bytes, timeout_s: float) -> None:
        """Have its result in the process's `held[name]`. Only the process opens the call, and only once."""
        if self._held.pop(name, None) != pickled_call:
            self.call(partial(_hold, name, pickled_call), timeout_s)
        self._held[name] = pickled_call

    def call(self, call: Callable[[], Any], timeout_s: float) -> Any:
        """Its result, or its `AnalysisError`. Anything else that it raises ends the process."""
        process, deadline = self.process, time.monotonic() + timeout_s
        assert process.stdin and process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            self._log.truncate(0)
            pickle.dump(call, process.stdin)
            process.stdin.flush()
            while process.poll() is None and time.monotonic() < deadline:
                if select.select([process.stdout], [], [], 0.1)[0]:
                    process.stdout.read(HEADER.size)
                    if isinstance(result := pickle.load(process.stdout), AnalysisError):
                        raise result
                    return result
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 500))
        lost = WorkerLost(
            _ending(process.poll(), timeout_s), self._log.read().decode(errors="replace").strip()
        )
        self.end()
        raise lost


def _end(process: subprocess.Popen[bytes], log: IO[bytes], scratch: str) -> None:
    with suppress(ProcessLookupError, BrokenPipeError), log, process:
        os.killpg(process.pid, signal.SIGKILL)  # with whatever a call started
    shutil.rmtree(scratch, ignore_errors=True)


def _hold(name: str, pickled_call: bytes) -> None:
    held.pop(name, None)  # never two in memory
    held[name] = pickle.loads(pickled_call)()


def _ending(status: int | None, timeout_s: float) -> str:
    if status is None:
        return f"It gave no result within {timeout_s:g} s."
    if status < 0:
        return f"Its process was ended by a signal: {signal.strsignal(-status)}."
    return f"Its process ended with status {status}."
