"""Settings and fork safety, for the blocking and the asyncio client."""

from __future__ import annotations

import os
import weakref
from functools import partial
from os import getpid
from time import monotonic
from typing import Any, Generic

from ._session import Lock, Session
from ._values import Info

_DEFAULT_SOCKET = "/run/idgen.sock"

# The owner of a session that is replaced on first use. Only then is the lock made: gevent patches
# threading after the import or the fork, and an unpatched lock would stall every greenlet.
_NO_PROCESS = -1


class BaseClient(Generic[Lock]):
    @staticmethod
    def _new_lock() -> Lock:
        raise NotImplementedError

    def __init__(
        self,
        socket: str | os.PathLike[str] | None = None,
        *,
        timeout: float = 5.0,
        max_age: float = 0.01,
    ) -> None:
        """Make a client, which connects on first use.

        Args:
            socket: The daemon's socket. By default IDGEN_SOCKET, else /run/idgen.sock.
            timeout: Seconds that a call may take, redials and retries included.
            max_age: Seconds for which prefetched IDs stay usable. 0 turns prefetch off.
        """
        if not timeout > 0:
            raise ValueError(f"timeout must be more than 0 seconds, not {timeout}")
        if not max_age >= 0:
            raise ValueError(f"max_age must be 0 seconds or more, not {max_age}")
        self._socket = socket and os.fspath(socket)
        self._timeout = timeout
        self._max_age = max_age
        self._info: Info | None = None
        self._session = Session(_NO_PROCESS, self._new_lock())
        _clients.add(self)

    @property
    def socket(self) -> str:
        """The path that the client dials."""
        return self._socket or os.environ.get("IDGEN_SOCKET") or _DEFAULT_SOCKET

    def __repr__(self) -> str:
        return f"idgen.{type(self).__name__}({self.socket!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the settings travel: a copy of the prefetched IDs would repeat them.
        return partial(type(self), timeout=self._timeout, max_age=self._max_age), (self._socket,)

    def _prefetched(self) -> int | None:
        session = self._session
        ids, stale_at = session.stock
        if monotonic() < stale_at and session.pid == getpid():
            try:
                return ids.popleft()  # atomic, so no lock is needed
            except IndexError:
                pass
        return None

    def _own_session(self) -> Session[Lock]:
        # The pid is checked as well as the fork hook set, since servers that fork from C,
        # such as uWSGI, skip Python's hooks.
        session = self._session
        return session if session.pid == getpid() else self._start_session(session)

    def _start_session(self, inherited: Session[Lock]) -> Session[Lock]:
        inherited.clear()
        # No inherited lock can be trusted, so setdefault picks one heir if threads race here.
        heir = Session(getpid(), self._new_lock(), inherited.last_id)
        self._session = heir = inherited.heirs.setdefault(heir.pid, heir)
        return heir


_clients: weakref.WeakSet[BaseClient[Any]] = weakref.WeakSet()


def _after_fork() -> None:
    for client in _clients:
        client._session.clear()
        client._session.pid = _NO_PROCESS


os.register_at_fork(after_in_child=_after_fork)
