from __future__ import annotations

from ._callers import Caller
from ._connection import Connection
from ._deadline import Deadline
from ._errors import nonsense
from ._turns import Turns


class Channel:
    """A connection that callers use in turn, and that is made again when it is lost."""

    def __init__(self) -> None:
        self.turns = Turns()
        self._connection: Connection | None = None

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
        if connection and (inherited or not self.turns.is_taken()):
            connection.close()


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
