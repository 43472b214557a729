"""How asyncio tasks wait, and how their calls share the event loop."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from ._callers import Caller
from ._clocks import true_monotonic

_LONGEST_TURN_SECONDS = 0.01
_UNWATCHED_CALLS = 4


class TaskCaller(Caller):
    _bell: asyncio.Future[None] | None = None

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    def has_left(self) -> bool:
        # An exception that ends the loop itself leaves its tasks suspended for good.
        return super().has_left() or self._loop.is_closed()

    async def sleep(self, seconds: float) -> None:
        await self._wait(self._loop.create_future(), seconds)

    async def wait_readable(self, fd: int, seconds: float) -> None:
        bell = self._loop.create_future()
        # An interrupted call may have left a reader on a closed socket that had this number.
        self._loop.remove_reader(fd)
        try:
            self._loop.add_reader(fd, _ring, bell)
            await self._wait(bell, seconds)
        finally:
            self._loop.remove_reader(fd)

    async def wait_for_wake(self, needless: Callable[[], bool], seconds: float) -> None:
        bell = self._loop.create_future()
        self._bell = bell
        if not needless():
            await self._wait(bell, seconds)

    def wake(self) -> None:
        if self._bell:
            self._ring_from_any_thread(self._bell)

    def _ring_from_any_thread(self, bell: asyncio.Future[None]) -> None:
        with suppress(RuntimeError):  # its loop is closed
            self._loop.call_soon_threadsafe(_ring, bell)

    async def _wait(self, bell: asyncio.Future[None], seconds: float) -> None:
        timer: asyncio.TimerHandle | threading.Timer
        if abs(self._loop.time() - true_monotonic()) < 1:
            timer = self._loop.call_later(seconds, _ring, bell)
        else:  # a test has faked the loop's clock, so its timers may never fire
            timer = threading.Timer(seconds, self._ring_from_any_thread, [bell])
            timer.daemon = True
            timer.start()
        try:
            await bell
        finally:
            timer.cancel()


def _ring(bell: asyncio.Future[None]) -> None:
    if not bell.done():
        bell.set_result(None)


class LoopWatch(threading.local):
    """Notices when calls keep this thread's event loop from turning.

    An ID that needs no round trip suspends nothing, so a loop of such calls would starve other
    tasks, timeouts and cancellation. A call leaves a callback for the next turn, and later calls
    see whether it has run. That costs a rare call more than its ID does, so while the loop turns
    by itself, most calls leave none.
    """

    def __init__(self) -> None:
        self._since: list[float] = []  # when the callback was left; it empties this list
        self._unwatched = 0

    def is_overdue(self) -> bool:
        """Take note of a call, and return whether it must wait for a turn."""
        since = self._since
        if since:
            return true_monotonic() - since[0] > _LONGEST_TURN_SECONDS
        if self._unwatched:
            self._unwatched -= 1
            return False
        since = [true_monotonic()]
        asyncio.get_running_loop().call_soon(since.clear)
        self._since = since
        self._unwatched = _UNWATCHED_CALLS
        return False

    async def wait(self) -> None:
        """Wait for a turn. The very next call is watched, as it is likely part of the same loop."""
        since = self._since
        self._unwatched = 0
        await asyncio.sleep(0)
        since.clear()  # the callback may have been left with a loop that has stopped
