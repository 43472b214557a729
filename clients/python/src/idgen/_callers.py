"""How a call waits. The way of threads is here, and that of asyncio tasks is in _tasks.py.

Each call is a coroutine that leaves all its waiting to a Caller, so both clients share one logic.
"""

from __future__ import annotations

import select
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    import threading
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
        import threading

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
