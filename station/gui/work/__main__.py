"""A worker process: jobs come in on stdin, and news goes out on stdout. The argument is its niceness."""

import fcntl
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import BinaryIO

from analysis import notes
from station.gui.work.link import link, outcome_of
from station.gui.work.messages import Ended, Run
from station.operator import Notice

_PIPE_BYTES = 1 << 20


def _listen(orders: BinaryIO, jobs: SimpleQueue[Run]) -> None:
    """When the application is gone, however it went, so are this process and all that it started."""
    try:
        with suppress(EOFError):
            while True:
                message = pickle.load(orders)
                if isinstance(message, Run):
                    link.reset()
                    jobs.put(message)
                else:
                    link.hear(message)
    finally:
        os.killpg(0, signal.SIGKILL)


def main() -> None:
    os.setsid()
    os.nice(int(sys.argv[1]))
    orders, link.output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints stays out of the messages
    with suppress(PermissionError):
        fcntl.fcntl(link.output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    jobs: SimpleQueue[Run] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders, jobs), daemon=True).start()
    while True:
        call = jobs.get().call
        with notes.reported(lambda text: link.notify(Notice(text))):
            link.send(Ended(outcome_of(call)))


if __name__ == "__main__":
    main()
