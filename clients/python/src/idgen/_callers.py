"""The two ways to wait: by blocking a thread, and by suspending an asyncio task.

Each call is a coroutine that leaves all its waiting to a Caller, so both clients share one logic.
"""

from __future__ import annotations

import asyncio
import select
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


class Caller(ABC):
    """The thread or task that is making one call."""

    _work: weakref.ref[Any]

    def watch(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        """Note the coroutine that makes the call, and return it."""
        # A weak reference, so that Python closes a coroutine whose awaiter was interrupted.
        self._work = weakref.ref(work)
        return work

    def has_left(self) -> bool:
        """Whether the call is over. The interpreter records that, so no exception can skip it."""
        work = self._work()
        return work is None or work.cr_frame is None

    @abstractmethod
    async def sleep(self, seconds: float) -> None:
        """Wait for that long."""

    @abstractmethod
    async def wait_readable(self, fd: int, seconds: float) -> None:
        """Wait until there is something to read, for at most that long."""

    @abstractmethod
    async def wait_for_wake(self, needless: Callable[[], bool], seconds: float) -> None:
        """Wait for `wake`, for at most that long. No wake is missed once `needless` has run."""

    @abstractmethod
    def wake(self) -> None:
        """End a `wait_for_wake`, from any thread."""


class ThreadCaller(Caller):
    _bell: threading.Lock | None = None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine to its end. It needs no event loop, since every wait here blocks."""
        try:
            self.watch(work).send(None)
        except StopIteration as end:
            result: T = end.value
        return result

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 (this caller is meant to block)

    async def wait_readable(self, fd: int, seconds: float) -> None:
        # The real select() fails on descriptors above 1023. Eventlet's has no such limit, and
        # eventlet removes poll().
        if hasattr(select, "poll"):
            poller = select.poll()
            poller.register(fd, select.POLLIN)
            poller.poll(seconds * 1000)
        else:
            select.select([fd], [], [], seconds)

    async def wait_for_wake(self, needless: Callable[[], bool], seconds: float) -> None:
        # The lock is made only now, so that gevent or eventlet has had its chance to patch it.
        bell = threading.Lock()
        bell.acquire()
        self._bell = bell
        if not needless():
            bell.acquire(timeout=seconds)

    def wake(self) -> None:
        if self._bell:
            with suppress(RuntimeError):  # it has been woken already
                self._bell.release()


class TaskCaller(Caller):
    _bell: asyncio.Future[None] | None = None

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    def has_left(self) -> bool:
        # An exception that ends the loop itself leaves its tasks suspended for good.
        return super().has_left() or self._loop.is_closed()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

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
            with suppress(RuntimeError):  # its loop is closed
                self._loop.call_soon_threadsafe(_ring, self._bell)

    async def _wait(self, bell: asyncio.Future[None], seconds: float) -> None:
        timer = self._loop.call_later(seconds, _ring, bell)
        try:
            await bell
        finally:
            timer.cancel()


def _ring(bell: asyncio.Future[None]) -> None:
    if not bell.done():
        bell.set_result(None)
