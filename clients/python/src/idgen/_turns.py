"""Locks that a busy caller cannot take back while another is waiting."""

from __future__ import annotations

import asyncio
import threading
from collections import OrderedDict
from time import monotonic


class Turnstile:
    """A lock for threads.

    A plain Lock goes back to the thread that released it, before a waiter has woken. Here the
    waiter holds the gate, which that thread must pass first.
    """

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._lock = threading.Lock()

    def acquire(self, timeout: float) -> bool:
        end = monotonic() + timeout
        if not self._gate.acquire(timeout=timeout):
            return False
        try:
            return self._lock.acquire(timeout=max(end - monotonic(), 0))
        finally:
            self._gate.release()

    def release(self) -> None:
        self._lock.release()


def wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


class Turns:
    """A fair lock for tasks.

    Unlike asyncio.Lock it belongs to no event loop, so a module-level client survives a second
    asyncio.run(), and Django's loop per thread.
    """

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        # An ordered set of tickets, of which the first holds the lock.
        self._queue: OrderedDict[asyncio.Future[None], None] = OrderedDict()

    async def acquire(self, timeout: float | None = None) -> bool:
        loop = asyncio.get_running_loop()
        ticket = loop.create_future()
        with self._mutex:
            self._queue[ticket] = None
            if len(self._queue) == 1:
                return True
        timer = None if timeout is None else loop.call_later(timeout, wake, ticket)
        held = False
        try:
            await ticket
            with self._mutex:
                held = next(iter(self._queue)) is ticket
        finally:
            if timer:
                timer.cancel()
            if not held:
                self._leave(ticket)
        return held

    def release(self) -> None:
        self._leave(None)

    def _leave(self, ticket: asyncio.Future[None] | None) -> None:
        with self._mutex:
            holder = next(iter(self._queue))
            del self._queue[holder if ticket is None else ticket]
            if self._queue and holder not in self._queue:
                heir = next(iter(self._queue))
                heir.get_loop().call_soon_threadsafe(wake, heir)
