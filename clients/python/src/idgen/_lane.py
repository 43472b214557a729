"""IDs that are worked out from the clock, as "Lanes" in docs/protocol.md describes."""

from __future__ import annotations

from contextlib import suppress

from . import _wire
from ._connection import Connection
from ._errors import ConnectError
from ._last_id import LastId

MS = 1_000_000  # every time here is in nanoseconds, unless its name says otherwise
_RETRY = 1000 * MS
_RETRY_UNSUPPORTED = 60_000 * MS


class Lane:
    """A lane and its connection, from the first ask until the lane is given up.

    No method takes a lock, and any of them may be interrupted. A thread takes the connection out
    of `_idle` to use it, so the worst outcome is that the next ask needs a new one.
    """

    def __init__(self, path: str, last: LastId, born: int, skew: int, due: float) -> None:
        self.last = last
        self.born = born  # when the client was first called for one ID
        self.skew = skew
        self.due = due  # when to call tend
        self.grant = _wire.NO_GRANT
        self._path = path
        self._idle: dict[str, Connection] = {}
        self._asked_at = 0

    def draw(self, now_ms: int) -> int | None:
        """Return the lane's next ID in this tick, if it has one."""
        first, stride, start_ms, end_ms, step, tick_ms, _, width, mask = self.grant
        if not start_ms <= now_ms < end_ms:
            return None
        tick = (now_ms - start_ms) // tick_ms
        mixed = (start_ms + tick * tick_ms) & 0xFFFFFFFF
        mixed = (mixed ^ mixed >> 16) * 0x9E3779B1 & 0xFFFFFFFF
        mixed = (mixed ^ mixed >> 15) * 0x85EBCA6B & 0xFFFFFFFF
        low = first + tick * stride + (mixed >> 22 & mask) * step
        while True:
            last = self.last.cell[0]
            index = 0 if last < low else (last - low) // step + 1
            id = low + index * step
            if index >= width or id >> 64:
                return None
            if self.last.raise_to(id) < id:
                return id

    def tend(self, now: int, now_ms: int) -> None:
        """Read the reply to an ask, or send an ask, without waiting."""
        self.due = now + _RETRY  # this stands after a failure, and keeps other threads out
        with suppress(ConnectError):
            connection = self._idle.pop("connection", None) or Connection(self._path)
            due = self._read_reply(connection, now) if connection.reply_due else now
            if due is None:
                connection.close()
                return
            if due <= now and not connection.reply_due:
                self._asked_at = now
                connection.send(_wire.lane_ask(now_ms, (now - self.born) // MS))
            self._idle["connection"] = connection
            self.due = due

    def close(self, *, hand_back: bool) -> None:
        """Close the connection. Hand the lane back only once nothing can draw from it."""
        connection = self._idle.pop("connection", None)
        if connection:
            if hand_back:
                connection.send(_wire.lane_return(max(self.last.cell[0], 0)))
            connection.close()

    def _read_reply(self, connection: Connection, now: int) -> int | None:
        """Return when to tend the lane again, or None if the ask has failed."""
        reply = connection.read(_wire.LANE_REPLY_SIZE + 1)
        if reply is None:
            return now
        grant = _wire.grant(reply)
        if grant is None:
            if reply.startswith(_wire.UNSUPPORTED):
                self.due = now + _RETRY_UNSUPPORTED
            return None
        connection.reply_due = False
        self.grant = grant
        return self._asked_at + grant.renew_ms * MS
