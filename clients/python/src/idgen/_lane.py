"""IDs that are worked out from the clock, as "Lanes" in docs/protocol.md describes."""

from __future__ import annotations

from contextlib import suppress

from . import _wire
from ._clocks import MS
from ._connection import Connection
from ._errors import ConnectError
from ._last_id import LastId

# Every time here is in nanoseconds, unless its name says otherwise.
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
        self.grant: _wire.Grant = (0, 0, 0, 0, 0, 0, 0, 0, 0)
        self._path = path
        self._idle: dict[str, Connection] = {}
        self._asked_at = 0

    def is_valid(self, now_ms: int) -> bool:
        _, _, start_ms, end_ms, *_ = self.grant
        return start_ms <= now_ms < end_ms

    def has_ended(self, now_ms: int) -> bool:
        _, _, _, end_ms, *_ = self.grant
        return now_ms >= end_ms

    def draw(self, now_ms: int, back_ms: int) -> int | None:
        """Return the lane's next ID in this tick or in those within `back_ms`, if it has one."""
        first, stride, start_ms, end_ms, step, tick_ms, _, width, mask = self.grant
        if not start_ms <= now_ms < end_ms:
            return None
        tick = newest = (now_ms - start_ms) // tick_ms
        if back_ms > tick_ms:
            tick = max(newest + 1 - back_ms // tick_ms, (self.last.cell[0] - first) // stride, 0)
        while tick <= newest:
            mixed = (start_ms + tick * tick_ms) & 0xFFFFFFFF
            mixed = (mixed ^ mixed >> 16) * 0x9E3779B1 & 0xFFFFFFFF
            mixed = (mixed ^ mixed >> 15) * 0x85EBCA6B & 0xFFFFFFFF
            low = first + tick * stride + (mixed >> 22 & mask) * step
            last = self.last.cell[0]
            index = 0 if last < low else (last - low) // step + 1
            id = low + index * step
            if index >= width or id >> 64:
                tick += 1
            elif self.last.raise_to(id) < id:  # or else another thread has got there first
                return id
        return None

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
        *_, renew_ms, _, _ = grant
        return self._asked_at + renew_ms * MS
