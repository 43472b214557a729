from __future__ import annotations

from os import getpid

from . import _calls, _random_values
from ._base import BaseClient
from ._callers import ThreadCaller
from ._calls import Call, IdCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._layout import Decoded, Layout
    from ._values import Info, Key


class Client(BaseClient):
    """A blocking client. Share one between threads, and carry it across forks."""

    def next(self) -> int:
        """Return one ID, above every ID that this client has returned."""
        session = self._session
        if session.pid != getpid():  # this is _own_session, without the cost of calling it
            session = self._start_session(session)
        id = session.supply.draw()
        return self._run(IdCall(1, prefetch=True))[0] if id is None else id

    def take(self, n: int) -> list[int]:
        """Return n rising IDs."""
        return self._run(IdCall(n))

    def after(self, id: int) -> int:
        """Return an ID above the given one, which may come from any host."""
        ids: list[int] = self._run(IdCall(1, id))
        return ids[0]

    def next_in_shard(self, shard: int) -> int:
        """Return one ID that carries the given shard."""
        return self.shard_ids(shard, 1)[0]

    def shard_ids(self, shard: int, n: int) -> list[int]:
        """Return n IDs that carry the given shard."""
        return self._run(_calls.shard_ids(shard, n))

    def next_in_sequence(self, name: str, *, scope: str | None = None) -> int:
        """Return the next value of a sequence, or of one of its scopes."""
        return self.sequence(name, 1, scope=scope)[0]

    def sequence(self, name: str, n: int, *, scope: str | None = None) -> list[int]:
        """Return n values of a sequence, or of one of its scopes, which starts on first use."""
        return self._run(_calls.sequence(name, n, scope))

    def next_in_scope(self, name: str, scope: str) -> int:
        """Return the next value of one scope of a sequence."""
        return self.next_in_sequence(name, scope=scope)

    def scoped_sequence(self, name: str, scope: str, n: int) -> list[int]:
        """Return n values of one scope of a sequence."""
        return self.sequence(name, n, scope=scope)

    def key(self, pool: str) -> Key:
        """Return one short key from a pool."""
        return self.keys(pool, 1)[0]

    def keys(self, pool: str, n: int) -> list[Key]:
        """Return n short keys from a pool."""
        return self._run(_calls.keys(pool, n))

    next_key = key

    # These need neither the daemon nor anything of the client.
    uuid4 = next_uuid4 = staticmethod(_random_values.uuid4)
    uuid4s = staticmethod(_random_values.uuid4s)
    uuid7 = next_uuid7 = staticmethod(_random_values.uuid7)
    uuid7s = staticmethod(_random_values.uuid7s)
    object_id = next_object_id = staticmethod(_random_values.object_id)
    object_ids = staticmethod(_random_values.object_ids)
    token = next_token = staticmethod(_random_values.token)
    tokens = staticmethod(_random_values.tokens)

    def info(self) -> Info:
        """Return the daemon's state and layout."""
        info: Info = self._run(_calls.info())[0]
        self._layout = info._layout()
        return info

    def layout(self) -> Layout:
        """Return the daemon's layout, which is asked for once."""
        return self._layout or self.info()._layout()

    def decode(self, id: int) -> Decoded:
        """Take an ID apart by the daemon's layout, which is asked for once."""
        return self.layout().decode(id)

    def close(self) -> None:
        """Give up the lane, and drop each connection once it is idle. A later call reconnects."""
        self._close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _run(self, call: Call) -> list[Any]:
        if not call.missing:
            return []
        caller = ThreadCaller()
        return caller.run(self._own_session().run(call, caller))
