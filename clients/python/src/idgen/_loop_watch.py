from __future__ import annotations

import asyncio
import threading
from time import monotonic

_LONGEST_TURN_SECONDS = 0.01
_UNWATCHED_CALLS = 4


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
            return monotonic() - since[0] > _LONGEST_TURN_SECONDS
        if self._unwatched:
            self._unwatched -= 1
            return False
        since = [monotonic()]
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
