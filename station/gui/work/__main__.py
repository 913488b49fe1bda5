"""The window's worker process. The argument is its niceness."""

import os
import sys
from queue import SimpleQueue

from analysis import notes
from analysis.workers.process import connect
from station.gui.work.link import link, outcome_of
from station.gui.work.messages import Command, Ended, Order, Run
from station.operator import Notice

jobs: SimpleQueue[Run] = SimpleQueue()


def _hear(message: Run | Order | Command) -> None:
    if isinstance(message, Run):
        link.reset()
        jobs.put(message)
    else:
        link.hear(message)


os.nice(int(sys.argv[1]))
link.send = connect(_hear)
while True:
    call = jobs.get().call
    with notes.reported(lambda text: link.notify(Notice(text))):
        link.send(Ended(outcome_of(call)))
