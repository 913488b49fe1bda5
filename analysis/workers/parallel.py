"""Threads for work that releases the GIL: decoding, hashing and array arithmetic."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 3)
"""Each holds full-size images, so more would cost memory out of proportion."""


def threaded_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, running only a few items ahead of the consumer so that memory stays bounded."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) >= THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
