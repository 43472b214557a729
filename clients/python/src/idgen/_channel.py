"""Connections that callers use in turn."""

from __future__ import annotations

from _thread import RLock
from contextlib import suppress

from ._callers import Caller
from ._connection import Connection
from ._errors import nonsense
from ._retry import Deadline

_RECHECK_SECONDS = 0.1
_COUNTER_CHANNELS = 16


class Channel:
    """A connection that is made again when it is lost, and a fair queue for its use.

    A signal handler can raise between any two instructions, those of a `finally` block too, so a
    lock may never be released. Here each change is one atomic operation on a list, and those who
    wait remove a caller whose call ended without leaving the queue.
    """

    def __init__(self) -> None:
        self._queue: list[Caller] = []  # the caller at its head has the turn
        self._connection: Connection | None = None

    async def enter(self, caller: Caller, deadline: Deadline) -> None:
        """Wait for the caller's turn. Follow this with `leave`, even if it raises."""
        self._queue.append(caller)
        while not self._has_turn(caller):
            seconds = min(deadline.left(), _RECHECK_SECONDS)
            await caller.wait_for_wake(lambda: self._has_turn(caller), seconds)

    def leave(self, caller: Caller) -> None:
        if caller in self._queue:
            self._queue.remove(caller)
        for head in self._queue[:1]:
            head.wake()

    def connect(self, path: str) -> Connection:
        """Return a connection with no reply due. The caller must have the turn."""
        connection = self._connection
        if connection and not connection.reply_due and connection.fileno() >= 0:
            return connection
        if connection:
            connection.close()  # its last user was interrupted before it could
        connection = Connection(path)
        self._connection = connection
        return connection

    def close(self, *, inherited: bool) -> None:
        """Drop the connection. One that is in use closes itself when its user lets go of it."""
        connection = self._connection
        self._connection = None
        if connection and (inherited or all(caller.has_left() for caller in self._queue[:])):
            connection.close()

    def _has_turn(self, caller: Caller) -> bool:
        while True:
            head = self._queue[0]
            if head is caller:
                return True
            if not head.has_left():
                return False
            with suppress(ValueError):  # another thread removed it first
                self.leave(head)


class CounterChannels:
    """The channels for sequences and pools, shared out so that one counter holds up no other."""

    def __init__(self) -> None:
        # For each channel, the counter that each of its users is calling for.
        self.users: dict[Channel, dict[Caller, object]] = {
            Channel(): {} for _ in range(_COUNTER_CHANNELS)
        }
        self._lock = RLock()  # nothing waits while it is held

    def join(self, caller: Caller, counter: object) -> Channel:
        """Return the channel for a call. Follow this with `leave`."""
        with self._lock:
            users = self.users
            channel = next((each for each in users if counter in users[each].values()), None)
            channel = channel or min(users, key=lambda each: len(users[each]))
            users[channel][caller] = counter
        return channel

    def leave(self, caller: Caller, channel: Channel) -> None:
        with self._lock:
            del self.users[channel][caller]


async def exchange(
    connection: Connection, request: bytes, caller: Caller, deadline: Deadline
) -> tuple[int, bytes]:
    """Send a request, and return the status and body of its reply."""
    try:
        connection.send(request)
        while True:
            # A thread that was kept from running past its deadline still looks for the reply.
            await caller.wait_readable(connection.fileno(), deadline.remaining())
            try:
                reply = connection.receive()
            except ValueError as error:
                raise nonsense(connection.path, error) from error
            if reply:
                return reply
            deadline.left()
    finally:
        if connection.reply_due:
            connection.close()  # the reply must reach no one else
