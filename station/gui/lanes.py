"""Worker processes, each running one job at a time. The event loop itself never waits or computes."""

import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, QProcess, QTimer, Signal

from analysis.workers.process import HEADER
from station.gui.work.messages import STOPPED, Command, Ended, Failure, Order, Run

_GRACE_MS = 700
_REAP_MS = 3000


def ignore(*anything: object) -> None:
    pass


@dataclass(eq=False)
class Job:
    call: Callable[[], Any]
    """Is pickled, so a `partial` of a module's function or of a `Station`'s method."""
    title: str = ""
    on_done: Callable[[Any], object] = ignore
    on_failure: Callable[[Failure], object] | None = None
    """Without one, the lane reports the failure."""
    on_event: Callable[[Any], object] = ignore
    key: object = None
    """A newer job with the same key makes a waiting one pointless."""
    gives_way: bool = False
    """It runs until stopped, which any other job does to it."""
    shows_prompts: bool = False
    """Its own screen shows them, where a dialog would hide what the operator needs to see."""
    stopping: bool = False


class Lane(QObject):
    changed = Signal()
    heard = Signal(object)
    """Every message from the running job, its `Ended` included."""
    failed = Signal(object)

    def __init__(self, *, niceness: int = 0, kills: bool = False) -> None:
        """With `kills`, a job that does not stop when told loses its process."""
        super().__init__()
        self.job: Job | None = None
        self._waiting: deque[Job] = deque()
        self._kills = kills
        self._length: int | None = None
        self._process = QProcess(self)
        self._process.setProgram(sys.executable)
        # -P keeps the current folder, which may hold an analysis.py, off the module path.
        self._process.setArguments(["-P", "-m", "station.gui.work", str(niceness)])
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.finished.connect(self._process_ended)

    @property
    def pid(self) -> int:
        return self._process.processId()

    @property
    def waiting(self) -> tuple[Job, ...]:
        return tuple(self._waiting)

    def start(self) -> None:
        if self._process.state() == QProcess.ProcessState.NotRunning:
            self._length = None
            self._process.start()

    def submit(self, job: Job, *, first: bool = False) -> Job:
        if job.key is not None:
            self._waiting = deque(other for other in self._waiting if other.key != job.key)
        self._waiting.insert(0 if first else len(self._waiting), job)
        self._advance()
        return job

    def tell(self, message: Run | Command | Order) -> None:
        self._process.write(pickle.dumps(message))

    def stop(self, job: Job) -> None:
        if job in self._waiting:
            self._waiting.remove(job)
            self._deliver(job, STOPPED)
            self.changed.emit()
        elif job is self.job and not job.stopping:
            job.stopping = True
            self.tell("stop")
            if self._kills:
                QTimer.singleShot(_GRACE_MS, self, lambda: self.kill() if job is self.job else None)
            self.changed.emit()

    def stop_all(self) -> None:
        for job in (*self._waiting, self.job):
            if job:
                self.stop(job)

    def forget(self) -> None:
        """Stop everything and tell nobody, since those who asked are going away."""
        self._waiting.clear()
        if job := self.job:
            job.on_done = job.on_failure = job.on_event = ignore
            self.stop(job)

    def kill(self) -> None:
        """Safe at any moment: a file is either committed or absent."""
        if self.pid:
            with suppress(ProcessLookupError):  # it has no group of its own until it has started up
                os.killpg(self.pid, signal.SIGKILL)
            self._process.kill()

    def shut_down(self) -> None:
        self.forget()
        self.kill()
        self._process.waitForFinished(_REAP_MS)

    def _advance(self) -> None:
        if self.job is None and self._waiting:
            self.job = self._waiting.popleft()
            self.start()
            self.tell(Run(self.job.call))
        if self.job and self.job.gives_way and self._waiting:
            self.stop(self.job)
        self.changed.emit()

    def _read(self) -> None:
        while self._process.bytesAvailable() >= (needed := self._length or HEADER.size):
            data = self._process.read(needed).data()
            if self._length is None:
                [self._length] = HEADER.unpack(data)
                continue
            self._length, message = None, pickle.loads(data)
            if isinstance(message, Ended):
                self._end(message.outcome)
            elif self.job:
                self.job.on_event(message)
                self.heard.emit(message)

    def _process_ended(self) -> None:
        self._process.readAll()
        if self.job:
            remedy = "Every stored frame is safe. Close other programs if memory is short, then try again."
            died = Failure(f"The process for “{self.job.title or 'Reading'}” ended unexpectedly.", remedy)
            self._end(STOPPED if self.job.stopping else died)

    def _end(self, outcome: Any) -> None:
        job, self.job = self.job, None
        assert job is not None
        try:
            self.heard.emit(Ended(outcome))
            self._deliver(job, outcome)
        finally:
            self._advance()

    def _deliver(self, job: Job, outcome: Any) -> None:
        if not isinstance(outcome, Failure):
            job.on_done(outcome)
        elif job.on_failure:
            job.on_failure(outcome)
        elif outcome.kind != "stopped":
            self.failed.emit(outcome)


class Lanes:
    def __init__(self) -> None:
        self.rig = Lane()
        """For whatever opens a device or takes the dataset's lock."""
        self.analysis = Lane(niceness=10, kills=True)
        self.reader = Lane(niceness=2)
        """For the short jobs that fill the screens."""
        self.all = (self.rig, self.analysis, self.reader)

    def shut_down(self) -> None:
        for lane in self.all:
            lane.shut_down()
