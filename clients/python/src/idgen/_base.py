"""Settings and fork safety, for the blocking and the asyncio client."""

from __future__ import annotations

import os
import weakref
from functools import partial
from os import getpid

from ._last_id import LastId
from ._session import Session
from ._settings import Settings, default_timeout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._layout import Layout

# The owner of a session that is replaced on first use. Only then is IDGEN_TIMEOUT read, since a
# program may set it after the import.
_NO_PROCESS = -1


class BaseClient:
    def __init__(
        self,
        socket: str | os.PathLike[str] | None = None,
        *,
        timeout: float | None = None,
        max_age: float = 0.01,
    ) -> None:
        """Make a client, which connects on first use.

        Args:
            socket: The daemon's socket. By default IDGEN_SOCKET, else /run/idgen.sock.
            timeout: Seconds that a call may take, redials and retries included. By default
                IDGEN_TIMEOUT, else 5.
            max_age: Seconds for which prefetched IDs stay usable. 0 turns prefetch and lanes off.
        """
        self._settings = Settings(os.fspath(socket) if socket else None, timeout, max_age)
        self._layout: Layout | None = None  # from the latest answer to `info`
        self._session = Session(_NO_PROCESS, self._settings, 0, LastId())
        _clients.add(self)

    @property
    def socket(self) -> str:
        """The path that the client dials."""
        return self._settings.path

    def __repr__(self) -> str:
        return f"idgen.{type(self).__name__}({self.socket!r})"

    def __reduce__(self) -> tuple[object, ...]:
        # Only the settings travel: a copy of the lane or the prefetched IDs would repeat them.
        settings = self._settings
        make = partial(type(self), timeout=settings.timeout, max_age=settings.max_age)
        return make, (settings.socket,)

    def _continue_from(self, other: BaseClient) -> None:
        """Make this unused client's IDs rise from those of another."""
        self._session = Session(_NO_PROCESS, self._settings, 0, other._session.supply.last)

    def _close(self) -> None:
        session = self._session
        session.close(inherited=session.pid != getpid())

    def _own_session(self) -> Session:
        # The pid is checked as well as the fork hook set, since servers that fork from C,
        # such as uWSGI, skip Python's hooks.
        session = self._session
        return session if session.pid == getpid() else self._start_session(session)

    def _start_session(self, inherited: Session) -> Session:
        inherited.close(inherited=True)
        timeout = self._settings.timeout or default_timeout()
        heir = Session(getpid(), self._settings, timeout, inherited.supply.last)
        heir = inherited.heirs.setdefault(heir.pid, heir)  # picks one, if threads race here
        self._session = heir
        return heir


_clients: weakref.WeakSet[BaseClient] = weakref.WeakSet()


def forget_layouts() -> None:
    """Make every client ask for the layout again."""
    for client in _clients:
        client._layout = None


def _after_fork() -> None:
    for client in _clients:
        client._session.pid = _NO_PROCESS
        client._close()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork)
