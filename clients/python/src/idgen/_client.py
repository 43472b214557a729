from __future__ import annotations

import time
from contextlib import closing
from typing import TypeVar
from uuid import UUID

from . import _calls
from ._base import BaseClient
from ._calls import Call, IdCall
from ._deadline import Deadline
from ._errors import Error
from ._turns import Turnstile
from ._values import Decoded, Info, Key
from ._wire import Op

T = TypeVar("T")


class Client(BaseClient[Turnstile]):
    """A blocking client. Share one between threads, and carry it across forks."""

    @staticmethod
    def _new_lock() -> Turnstile:
        return Turnstile()

    def next(self) -> int:
        """Return one ID, above every ID that this client has returned."""
        id = self._prefetched()
        return self._run(IdCall(1, prefetch=True))[0] if id is None else id

    def take(self, n: int) -> list[int]:
        """Return n rising IDs."""
        return self._run(IdCall(n))

    def after(self, id: int) -> int:
        """Return an ID above the given one, which may come from any host."""
        return self._run(IdCall(1, id))[0]

    def next_in_shard(self, shard: int) -> int:
        """Return one ID that carries the given shard."""
        return self.shard_ids(shard, 1)[0]

    def shard_ids(self, shard: int, n: int) -> list[int]:
        """Return n IDs that carry the given shard."""
        return self._run(_calls.shard_ids(shard, n))

    def next_in_sequence(self, name: str) -> int:
        """Return the next value of a sequence."""
        return self.sequence(name, 1)[0]

    def sequence(self, name: str, n: int) -> list[int]:
        """Return n values of a sequence."""
        return self._run(_calls.sequence(name, n))

    def key(self, pool: str) -> Key:
        """Return one short key from a pool."""
        return self.keys(pool, 1)[0]

    def keys(self, pool: str, n: int) -> list[Key]:
        """Return n short keys from a pool."""
        return self._run(_calls.keys(pool, n))

    def uuid4(self) -> UUID:
        """Return one random UUID."""
        return self.uuid4s(1)[0]

    def uuid4s(self, n: int) -> list[UUID]:
        """Return n random UUIDs."""
        return self._run(_calls.uuids(Op.UUID4, n))

    def uuid7(self) -> UUID:
        """Return one time-ordered UUID."""
        return self.uuid7s(1)[0]

    def uuid7s(self, n: int) -> list[UUID]:
        """Return n time-ordered UUIDs."""
        return self._run(_calls.uuids(Op.UUID7, n))

    def object_id(self) -> str:
        """Return one BSON ObjectID, as 24 hex digits."""
        return self.object_ids(1)[0]

    def object_ids(self, n: int) -> list[str]:
        """Return n BSON ObjectIDs, as 24 hex digits each."""
        return self._run(_calls.object_ids(n))

    def token(self, *, length: int = 32, alphabet: str | None = None) -> str:
        """Return one unguessable token, in base62 unless another alphabet is named."""
        return self.tokens(1, length=length, alphabet=alphabet)[0]

    def tokens(self, n: int, *, length: int = 32, alphabet: str | None = None) -> list[str]:
        """Return n unguessable tokens, in base62 unless another alphabet is named."""
        return self._run(_calls.tokens(n, length, alphabet))

    def info(self) -> Info:
        """Return the daemon's state and layout."""
        self._info = info = self._run(_calls.info())[0]
        return info

    def decode(self, id: int) -> Decoded:
        """Take an ID apart by the daemon's layout, which is asked for once."""
        return (self._info or self.info()).decode(id)

    def close(self) -> None:
        """Drop the connection, once no call is using it. A later call connects again."""
        session = self._own_session()
        while not session.lock.acquire(timeout=1):
            pass
        try:
            session.clear()
        finally:
            session.lock.release()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _run(self, call: Call[T]) -> list[T]:
        deadline = Deadline(self.socket, self._timeout)
        while True:
            try:
                while call.missing:
                    self._attempt(call, deadline)
                return call.items
            except Error as error:
                pause = deadline.pause_after(error)
            time.sleep(pause)  # without the lock, so that one stuck sequence holds up no IDs

    def _attempt(self, call: Call[T], deadline: Deadline) -> None:
        session = self._own_session()
        while not session.lock.acquire(timeout=deadline.left()):
            pass
        try:
            with closing(session.fetch(call, deadline.path, self._max_age)) as waits:
                for connection in waits:
                    connection.wait(deadline.left())
        finally:
            session.lock.release()
