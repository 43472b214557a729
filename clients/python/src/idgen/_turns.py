from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ._callers import Caller

_RECHECK_SECONDS = 0.1


class Turns:
    """A fair queue for the use of one connection. The caller at its head has the turn.

    A signal handler can raise between any two instructions, those of a `finally` block too, so a
    lock may never be released. Here each change is one atomic operation on a list, and those who
    wait remove a caller whose call ended without leaving the queue.
    """

    def __init__(self) -> None:
        self._queue: list[Caller] = []

    def is_taken(self) -> bool:
        return not all(caller.has_left() for caller in self._queue[:])

    async def enter(self, caller: Caller, seconds_left: Callable[[], float]) -> None:
        """Wait for the caller's turn. Follow this with `leave`, even if it raises."""
        self._queue.append(caller)
        while not self._has_turn(caller):
            seconds = min(seconds_left(), _RECHECK_SECONDS)
            await caller.wait_for_wake(partial(self._has_turn, caller), seconds)

    def leave(self, caller: Caller) -> None:
        if caller in self._queue:
            self._queue.remove(caller)
        for head in self._queue[:1]:
            head.wake()

    def _has_turn(self, caller: Caller) -> bool:
        while True:
            head = self._queue[0]
            if head is caller:
                return True
            if not head.has_left():
                return False
            with suppress(ValueError):  # another thread removed it first
                self.leave(head)
