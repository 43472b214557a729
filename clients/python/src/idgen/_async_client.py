from __future__ import annotations

from os import getpid
from typing import Any, TypeVar
from uuid import UUID

from . import _calls, _random_values
from ._base import BaseClient
from ._calls import Call, IdCall
from ._layout import Decoded, Layout
from ._tasks import LoopWatch, TaskCaller
from ._values import Info, Key

T = TypeVar("T")

_loop_watch = LoopWatch()


async def _share_loop(value: T) -> T:
    """Return a value that needed no wait, after a turn of the event loop if one is overdue."""
    if _loop_watch.is_overdue():
        await _loop_watch.wait()
    return value


class AsyncClient(BaseClient):
    """An asyncio client. Share one between tasks, also those of different event loops."""

    async def next(self) -> int:
        """Return one ID, above every ID that this client has returned."""
        if _loop_watch.is_overdue():
            await _loop_watch.wait()
        session = self._session
        if session.pid != getpid():  # this is _own_session, without the cost of calling it
            session = self._start_session(session)
        id = session.supply.draw()
        return (await self._run(IdCall(1, prefetch=True)))[0] if id is None else id

    async def take(self, n: int) -> list[int]:
        """Return n rising IDs."""
        return await self._run(IdCall(n))

    async def after(self, id: int) -> int:
        """Return an ID above the given one, which may come from any host."""
        ids: list[int] = await self._run(IdCall(1, id))
        return ids[0]

    async def next_in_shard(self, shard: int) -> int:
        """Return one ID that carries the given shard."""
        return (await self.shard_ids(shard, 1))[0]

    async def shard_ids(self, shard: int, n: int) -> list[int]:
        """Return n IDs that carry the given shard."""
        return await self._run(_calls.shard_ids(shard, n))

    async def next_in_sequence(self, name: str, *, scope: str | None = None) -> int:
        """Return the next value of a sequence, or of one of its scopes."""
        return (await self.sequence(name, 1, scope=scope))[0]

    async def sequence(self, name: str, n: int, *, scope: str | None = None) -> list[int]:
        """Return n values of a sequence, or of one of its scopes, which starts on first use."""
        return await self._run(_calls.sequence(name, n, scope))

    async def next_in_scope(self, name: str, scope: str) -> int:
        """Return the next value of one scope of a sequence."""
        return await self.next_in_sequence(name, scope=scope)

    async def scoped_sequence(self, name: str, scope: str, n: int) -> list[int]:
        """Return n values of one scope of a sequence."""
        return await self.sequence(name, n, scope=scope)

    async def key(self, pool: str) -> Key:
        """Return one short key from a pool."""
        return (await self.keys(pool, 1))[0]

    async def keys(self, pool: str, n: int) -> list[Key]:
        """Return n short keys from a pool."""
        return await self._run(_calls.keys(pool, n))

    async def uuid4(self) -> UUID:
        """Return one random UUID."""
        return await _share_loop(_random_values.uuid4())

    async def uuid4s(self, n: int) -> list[UUID]:
        """Return n random UUIDs."""
        return await _share_loop(_random_values.uuid4s(n))

    async def uuid7(self) -> UUID:
        """Return one time-ordered UUID."""
        return await _share_loop(_random_values.uuid7())

    async def uuid7s(self, n: int) -> list[UUID]:
        """Return n time-ordered UUIDs."""
        return await _share_loop(_random_values.uuid7s(n))

    async def object_id(self) -> str:
        """Return one BSON ObjectID, as 24 hex digits."""
        return await _share_loop(_random_values.object_id())

    async def object_ids(self, n: int) -> list[str]:
        """Return n BSON ObjectIDs, as 24 hex digits each."""
        return await _share_loop(_random_values.object_ids(n))

    async def token(self, *, length: int = 32, alphabet: str | None = None) -> str:
        """Return one unguessable token, in base62 unless another alphabet is named."""
        return await _share_loop(_random_values.token(length=length, alphabet=alphabet))

    async def tokens(self, n: int, *, length: int = 32, alphabet: str | None = None) -> list[str]:
        """Return n unguessable tokens, in base62 unless another alphabet is named."""
        return await _share_loop(_random_values.tokens(n, length=length, alphabet=alphabet))

    # The names that these calls have in every language.
    next_key = key
    next_uuid4 = uuid4
    next_uuid7 = uuid7
    next_object_id = object_id
    next_token = token

    async def info(self) -> Info:
        """Return the daemon's state and layout."""
        info: Info = (await self._run(_calls.info()))[0]
        self._layout = info._layout()
        return info

    async def layout(self) -> Layout:
        """Return the daemon's layout, which is asked for once."""
        return self._layout or (await self.info())._layout()

    async def decode(self, id: int) -> Decoded:
        """Take an ID apart by the daemon's layout, which is asked for once."""
        return (await self.layout()).decode(id)

    async def aclose(self) -> None:
        """Give up the lane, and drop each connection once it is idle. A later call reconnects."""
        self._close()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    async def _run(self, call: Call) -> list[Any]:
        if not call.missing:
            return []
        caller = TaskCaller()
        return await caller.watch(self._own_session().run(call, caller))
