"""`station.log`: what the rig did and what went wrong, for whoever has to find out why."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from station.operator import Stopped

LOG_NAME = "station.log"
_TRAFFIC_LINES = 30

logger = logging.getLogger("station")
logger.addHandler(logging.NullHandler())


class _LogFile(logging.Handler):
    """The devices' routine traffic is held back, and written only where it led up to trouble."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._traffic: deque[logging.LogRecord] = deque(maxlen=_TRAFFIC_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.INFO:
            self._traffic.append(record)
            return
        records = [record]
        if record.levelno >= logging.WARNING:
            records = [*self._traffic, record]
            self._traffic.clear()
        # A log that cannot be written must not cost a frame.
        with suppress(OSError), self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(map(_line, records))


def _line(record: logging.LogRecord) -> str:
    time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    return f"{time} {record.levelname:<7} {' '.join(record.getMessage().splitlines())}\n"


@contextmanager
def logged(folder: Path, job: str) -> Iterator[None]:
    """While a job has the rig, the station's and the drivers' messages go to the dataset's log."""
    handler, sources = _LogFile(folder / LOG_NAME), (logger, logging.getLogger("drivers"))
    levels = [source.level for source in sources]
    for source in sources:
        source.addHandler(handler)
        source.setLevel(logging.DEBUG)
    logger.info("Began: %s", job)
    try:
        yield
    except (Stopped, KeyboardInterrupt):
        logger.info("Stopped by the operator: %s", job)
        raise
    except Exception as error:
        logger.error("Failed: %s. %s: %s", job, type(error).__name__, error)
        raise
    else:
        logger.info("Finished: %s", job)
    finally:
        for source, level in zip(sources, levels, strict=True):
            source.removeHandler(handler)
            source.setLevel(level)
