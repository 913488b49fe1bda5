"""The process of a `Worker`. The arguments are further places to import from."""

import sys
from collections.abc import Callable
from queue import SimpleQueue

from analysis.errors import AnalysisError
from analysis.workers.process import connect

sys.path += [path for path in sys.argv[1:] if path not in sys.path]
del sys.argv[1:]
calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
send = connect(calls.put)
while True:
    try:
        send(calls.get()())
    except AnalysisError as error:
        send(error)
