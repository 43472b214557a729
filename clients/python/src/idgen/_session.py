"""All that the blocking and the asyncio client decide alike. They add only the waiting."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Generator
from time import monotonic
from typing import Any, Generic, TypeVar

from . import _wire
from ._calls import Call, IdCall
from ._connection import Connection
from ._errors import ClockError, ProtocolError, refusal

_MAX_BATCH = 4096

T = TypeVar("T")
Lock = TypeVar("Lock")


class Session(Generic[Lock]):
    """One process's state of a client. Hold `lock` for anything but popping from `stock`."""

    def __init__(self, pid: int, lock: Lock, last_id: int = -1) -> None:
        self.pid = pid
        self.lock = lock
        self.heirs: dict[int, Session[Lock]] = {}
        self.connection: Connection | None = None
        # The prefetched IDs and when they go stale, in one tuple so that they change together.
        self.stock: tuple[deque[int], float] = (deque(), -math.inf)
        self.batch = 1
        self.last_id = last_id
        self.ordered = False  # whether this connection is known to issue above last_id

    def disconnect(self) -> None:
        connection, self.connection = self.connection, None
        self.ordered = False
        if connection:
            connection.close()

    def clear(self) -> None:
        self.stock = (deque(), -math.inf)
        self.disconnect()

    def fetch(
        self, call: Call[Any], path: str, max_age: float
    ) -> Generator[Connection, None, None]:
        """Add one reply's items to a call, yielding the connection to wait until it is readable."""
        count = min(call.missing, _wire.MAX_COUNT)
        if not isinstance(call, IdCall):
            call.items += yield from self._ask(call, count, call.body, path)
        elif call.prefetch and max_age:
            yield from self._restock(call, path, max_age)
        else:
            call.items += yield from self._ask_ids(call, count, path)

    def _restock(
        self, call: IdCall, path: str, max_age: float
    ) -> Generator[Connection, None, None]:
        ids, stale_at = self.stock
        stale_for = monotonic() - stale_at
        if stale_for < 0:
            try:
                call.items.append(ids.popleft())  # another caller restocked while this one queued
                return
            except IndexError:
                batch = min(self.batch * 2, _MAX_BATCH)
        else:
            batch = max(self.batch // 2, 1) if stale_for < max_age else 1
        ids = deque((yield from self._ask_ids(call, batch, path)))
        call.items.append(ids.popleft())
        self.batch = batch
        self.stock = (ids, monotonic() + max_age)

    def _ask_ids(
        self, call: IdCall, count: int, path: str
    ) -> Generator[Connection, None, list[int]]:
        after = call.after if self.ordered else max(call.after, self.last_id)
        try:
            ids = yield from self._ask(
                call, count, after.to_bytes(8, "big") if after >= 0 else b"", path
            )
        except ClockError:
            if after == call.after:
                raise
            self.last_id = -1  # order across a restart is a courtesy, not worth an outage
            self.stock = (deque(), -math.inf)
            return (yield from self._ask_ids(call, count, path))
        floor = max(after, self.last_id)
        if ids[0] <= floor:
            self.disconnect()
            raise _nonsense(path, f"the ID {ids[0]} is not above {floor}")
        self.stock = (deque(), -math.inf)
        self.last_id = ids[-1]
        self.ordered = True
        return ids

    def _ask(
        self, call: Call[T], count: int, body: bytes, path: str
    ) -> Generator[Connection, None, list[T]]:
        if not self.connection:
            self.connection = Connection(path)
        connection = self.connection
        try:
            connection.send(_wire.request(call.op, count, body))
            reply = None
            while not reply:
                yield connection
                reply = connection.receive()
            status, body = reply
            if status == 0:
                return call.parse(body, count)
        except ValueError as error:
            self.disconnect()
            raise _nonsense(path, str(error)) from None
        except BaseException:
            # Also a timeout, cancellation or KeyboardInterrupt: the reply must reach no one else.
            self.disconnect()
            raise
        raise refusal(status, body)


def _nonsense(path: str, what: str) -> ProtocolError:
    return ProtocolError(f"bad reply from {path}: {what}; is that an idgen daemon?")
