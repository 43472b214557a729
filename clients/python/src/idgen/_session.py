"""All that the blocking and the asyncio client decide alike. They add only the waiting."""

from __future__ import annotations

from . import _wire
from ._callers import Caller
from ._calls import Call, IdCall, Probe
from ._channel import Channel, CounterChannels, exchange
from ._clocks import true_monotonic
from ._connection import Connection
from ._errors import ClockError, DeadlineError, Error, StoreError, nonsense, refusal
from ._last_id import NO_ID, LastId
from ._retry import Deadline, next_pause
from ._settings import Settings
from ._supply import Supply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICK_WAIT_SECONDS = 0.001
_MAX_FAILING = 1024


class Session:
    """One process's state of a client."""

    def __init__(self, pid: int, settings: Settings, timeout: float, last: LastId) -> None:
        self.pid = pid
        self.heirs: dict[int, Session] = {}
        self.supply = Supply(settings, last)
        self._settings = settings
        self._timeout = timeout
        self._main = Channel()
        self._counters = CounterChannels()
        self._failing: set[object] = set()  # the counters on which a call has waited out STORE
        self._heard_at = float("-inf")  # when the latest reply arrived
        self._unanswered_since = float("-inf")  # when the latest call to reach its deadline began

    def close(self, *, inherited: bool) -> None:
        """Drop all but the last ID. What a child has inherited, its parent still uses."""
        self.supply.clear(hand_back=not inherited)
        for channel in self._main, *self._counters.users:
            channel.close(inherited=inherited)

    async def run(self, call: Call, caller: Caller) -> list[Any]:
        """Fill a call before its deadline, or raise."""
        deadline = Deadline(self._settings.path, self._timeout)
        try:
            if isinstance(call, IdCall) and call.prefetch:
                await self._fill_beside_lane(call, caller, deadline)
            if call.missing and self._is_down():
                await self._probe(caller, deadline)
            if call.counter:
                await self._fill_from_counter(call, caller, deadline)
            else:
                await self._fill(call, self._main, caller, deadline)
        finally:
            if deadline.reached:
                self._unanswered_since = max(self._unanswered_since, deadline.start)
        return call.items

    def _is_down(self) -> bool:
        return self._heard_at < self._unanswered_since

    async def _probe(self, caller: Caller, deadline: Deadline) -> None:
        try:
            await self._fill(Probe(), self._main, caller, deadline.quick_attempt())
        except Error:
            if self._is_down():
                raise

    async def _fill_beside_lane(self, call: IdCall, caller: Caller, deadline: Deadline) -> None:
        """Get an ID from the daemon or from a later tick of the lane, for as long as it lasts."""
        while call.missing and self.supply.has_lane():
            if self.supply.is_resting():
                await caller.sleep(min(_TICK_WAIT_SECONDS, deadline.left()))
            else:
                attempt = deadline.quick_attempt()
                try:
                    return await self._fill(call, self._main, caller, attempt)
                except Error as error:
                    if not error.retryable:
                        raise
                    if not isinstance(error, DeadlineError):
                        deadline.failure = error
                    self.supply.rest()
            id = self.supply.draw()
            if id is not None:
                call.items.append(id)
        return None

    async def _fill_from_counter(self, call: Call, caller: Caller, deadline: Deadline) -> None:
        channel = self._counters.join(caller, call.counter)
        try:
            await self._fill(call, channel, caller, deadline)
        except StoreError:
            if deadline.reached:
                if len(self._failing) >= _MAX_FAILING:
                    self._failing.clear()
                self._failing.add(call.counter)
            raise
        finally:
            self._counters.leave(caller, channel)

    async def _fill(self, call: Call, channel: Channel, caller: Caller, deadline: Deadline) -> None:
        pause = None
        while call.missing:
            try:
                await channel.enter(caller, deadline)
                await self._fetch(call, channel, caller, deadline)
                continue
            except Error as error:
                failing = call.counter in self._failing
                pause = next_pause(error, pause, quick=deadline.quick, failing=failing)
                if pause is None:
                    raise
                deadline.failure = error
            finally:
                channel.leave(caller)
            if seconds := min(pause, deadline.left()):
                await caller.sleep(seconds)

    async def _fetch(
        self, call: Call, channel: Channel, caller: Caller, deadline: Deadline
    ) -> None:
        """Add one reply's items to a call, unless another call's reply has met its need."""
        deadline.left()  # a call that is out of time sends nothing
        count = min(call.missing, _wire.MAX_COUNT)
        if isinstance(call, Probe) and not self._is_down():
            call.items.append(None)
        elif not isinstance(call, IdCall):
            connection = channel.connect(deadline.path)
            call.items += await self._ask(connection, call, count, call.body, caller, deadline)
        elif call.prefetch and self._settings.max_age:
            id = self.supply.pop_prefetched()
            if id is None:
                batch = self.supply.next_batch()
                ids = await self._ask_ids(call, batch, caller, deadline)
                self.supply.restock(ids, batch)
                id = ids[0]
            call.items.append(id)
        else:
            ids = await self._ask_ids(call, count, caller, deadline)
            self.supply.note(ids)
            call.items += ids

    async def _ask_ids(
        self, call: IdCall, count: int, caller: Caller, deadline: Deadline
    ) -> list[int]:
        connection = self._main.connect(deadline.path)
        # A connection's IDs rise, so the daemon needs to hear only of one from elsewhere.
        last = self.supply.last.cell[0]
        after = max(call.after, last if last > connection.highest_id else NO_ID)
        body = b"" if after == NO_ID else after.to_bytes(8, "big")
        try:
            ids: list[int] = await self._ask(connection, call, count, body, caller, deadline)
        except ClockError:
            if after == call.after:
                raise
            self.supply.forget_last()  # order across a restart is a courtesy, not worth an outage
            return await self._ask_ids(call, count, caller, deadline)
        floor = max(after, connection.highest_id)
        if ids[0] <= floor:
            connection.close()
            raise nonsense(deadline.path, f"the ID {ids[0]} is not above {floor}")
        connection.highest_id = ids[-1]
        return ids

    async def _ask(
        self,
        connection: Connection,
        call: Call,
        count: int,
        body: bytes,
        caller: Caller,
        deadline: Deadline,
    ) -> list[Any]:
        request = _wire.request(call.op, count, body)
        status, reply = await exchange(connection, request, caller, deadline)
        self._heard_at = true_monotonic()
        failure = refusal(status, reply) if status else None
        if not isinstance(failure, StoreError):
            self._failing.discard(call.counter)
        if failure:
            raise failure
        try:
            return call.parse(reply, count)
        except ValueError as error:
            connection.close()
            raise nonsense(deadline.path, error) from error
