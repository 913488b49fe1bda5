"""Runs a native library in a process of its own, so that a hang or a crash costs only a reconnect.

A worker is a class without constructor arguments. Its methods' arguments and results are pickled;
arrays and `pickle.PickleBuffer`s travel through a shared, unnamed file instead.
"""

import fcntl
import logging
import os
import pickle
import pkgutil
import select
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from drivers.errors import DeviceError, Remedy

REAP_S = 5.0
LAST_CLOSE_S = 2
_MOST_MESSAGES = 200
_QUOTED_BYTES = 300
_logger = logging.getLogger("drivers.child")


class Overdue(DeviceError):
    """A call missed its deadline, and the process was killed."""


class Child:
    def __init__(self, device: str, worker: str, remedy: Remedy, *, overhear: bool = False) -> None:
        """`worker` is `module:Class`. `remedy` is the advice for a hang or a crash.

        `overhear` is for a library that gives its reasons only on standard error. Failures then quote it.
        """
        self._overhear = overhear
        self._said = ""
        self._device = device
        self._worker = worker
        self._remedy = remedy
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return None if self._process is None else self._process.pid

    @property
    def has_died(self) -> bool:
        """Whether it has ended since the latest call."""
        return self._process is not None and self._process.poll() is not None

    def start(self) -> None:
        self.kill()
        self._channel, theirs = Pipe()
        with tempfile.TemporaryFile() as unnamed:  # conda's Pythons lack os.memfd_create
            self._memory = os.dup(unnamed.fileno())
        with tempfile.TemporaryFile("a+b") as unnamed:
            self._errors = os.dup(unnamed.fileno())
        shared = (theirs.fileno(), self._memory)
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps the current folder, which may hold a drivers.py, off the module path.
                [sys.executable, "-P", "-m", "drivers.child", self._worker, *map(str, shared)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._errors if self._overhear else None,
                pass_fds=shared,
                start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
            )

    def call(self, method: str, *arguments: object, deadline_s: float) -> Any:
        if self._process is None:
            raise DeviceError(self._device, "It is not connected.", self._remedy)
        try:
            result = self._exchange(self._process, method, arguments, deadline_s)
        except BaseException:
            # A late answer would be taken for that of the next call.
            self.kill()
            raise
        if isinstance(result, DeviceError):
            raise self.explained(result)
        if isinstance(result, Exception):
            problem = f"Its driver failed during {method}: {result}."
            raise self.explained(DeviceError(self._device, problem, self._remedy))
        return result

    def explained(self, error: DeviceError) -> DeviceError:
        """The error, with what was overheard during the latest call."""
        if not self._said:
            return error
        return type(error)(
            error.device, f"{error.problem} Its library said {self._said!r}.", error.remedy_parts
        )

    def stop(self, deadline_s: float) -> None:
        """Give the worker's `close` a chance, then end the process."""
        with suppress(DeviceError):
            self.call("close", deadline_s=deadline_s)
        self.kill()

    def kill(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        process.kill()
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=REAP_S)
        self._channel.close()
        os.close(self._memory)
        os.close(self._errors)

    def _exchange(
        self, process: subprocess.Popen[bytes], method: str, arguments: tuple[object, ...], deadline_s: float
    ) -> Any:
        _logger.debug("%s: %s%r", self._device, method, arguments)
        try:
            self._channel.send((method, arguments))
            if not self._channel.poll(deadline_s):
                problem = f"It did not finish {method} within {deadline_s:.3g} s."
                self._listen()
                raise self.explained(Overdue(self._device, problem, self._remedy))
            pickled, extents, messages = self._channel.recv()
        except (EOFError, OSError):
            self._listen()
            self.kill()
            code = process.returncode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            problem = f"Its driver process ended during {method} ({cause})."
            raise self.explained(DeviceError(self._device, problem, self._remedy)) from None
        self._listen()
        for level, message in messages:
            _logger.log(level, "%s: %s", self._device, message)
        return pickle.loads(pickled, buffers=[os.pread(self._memory, *extent) for extent in extents])

    def _listen(self) -> None:
        """Keeps the first words, since later errors follow from the first."""
        self._said = " ".join(os.pread(self._errors, _QUOTED_BYTES, 0).decode(errors="replace").split())
        if self._said:
            os.ftruncate(self._errors, 0)
            _logger.debug("%s: %s", self._device, self._said)


@contextmanager
def _dying_with_parent() -> Iterator[None]:
    """The kernel sends SIGIO, which is fatal, once nobody holds our input open.

    Unlike a watching thread, this works while native code hangs with the interpreter's lock held.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([sys.stdin], [], [], 0)[0]:  # It has gone already.
        signal.raise_signal(signal.SIGIO)
    try:
        yield
    finally:
        fcntl.fcntl(sys.stdin, fcntl.F_SETFL, 0)


class _Messages(logging.Handler):
    """What a worker logs goes to the parent with its next answer."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[tuple[int, str]] = deque(maxlen=_MOST_MESSAGES)
        logging.getLogger("drivers").addHandler(self)
        logging.getLogger("drivers").setLevel(logging.DEBUG)

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append((record.levelno, record.getMessage()))

    def take(self) -> list[tuple[int, str]]:
        return [self._lines.popleft() for _ in range(len(self._lines))]


def _answer(result: object, channel: Connection, memory: int, messages: _Messages) -> None:
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(result, protocol=5, buffer_callback=buffers.append)
    extents, offset = [], 0
    for buffer in buffers:
        size = os.pwrite(memory, buffer.raw(), offset)
        extents.append((size, offset))
        offset += size
    channel.send((pickled, extents, messages.take()))


def _serve(worker_name: str, channel: Connection, memory: int) -> None:
    messages = _Messages()
    with _dying_with_parent():
        worker = pkgutil.resolve_name(worker_name)()
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = channel.recv()
            try:
                with _dying_with_parent():
                    result = getattr(worker, method)(*arguments)
            except DeviceError as error:
                result = error
            except Exception as error:
                result = RuntimeError(repr(error))  # Native libraries' exceptions may not unpickle.
            _answer(result, channel, memory, messages)
    # The parent was killed between calls, and may have left an emitter or live view on.
    signal.alarm(LAST_CLOSE_S)
    with suppress(Exception):
        worker.close()
    os._exit(0)  # Native destructors may hang or crash.


if __name__ == "__main__":
    _serve(sys.argv[1], Connection(int(sys.argv[2])), int(sys.argv[3]))
