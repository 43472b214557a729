"""Client for the idgen daemon: unique IDs over a Unix socket."""

from __future__ import annotations

import os

from ._client import Client
from ._errors import (
    BadRequestError,
    BlockedError,
    BusyError,
    ClockError,
    ConnectError,
    DaemonError,
    DeadlineError,
    Error,
    ExhaustedError,
    NoLeaseError,
    NotFoundError,
    ProtocolError,
    StoreError,
    UnsupportedError,
)

# The import is to be quick, so nothing that it loads may load typing, re, asyncio or the like.
# Type checkers take any name TYPE_CHECKING for true.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._async_client import AsyncClient
    from ._layout import Bounds, Decoded, Layout
    from ._values import Info, Key
else:
    _LOADED_ON_USE = {
        "AsyncClient": "._async_client",
        **dict.fromkeys(["Bounds", "Decoded", "Layout"], "._layout"),
        **dict.fromkeys(["Info", "Key"], "._values"),
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_LOADED_ON_USE[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AsyncClient",
    "BadRequestError",
    "BlockedError",
    "Bounds",
    "BusyError",
    "Client",
    "ClockError",
    "ConnectError",
    "DaemonError",
    "DeadlineError",
    "Decoded",
    "Error",
    "ExhaustedError",
    "Info",
    "Key",
    "Layout",
    "NoLeaseError",
    "NotFoundError",
    "ProtocolError",
    "StoreError",
    "UnsupportedError",
    "configure",
    "next_id",
]

_shared = Client()


def configure(
    socket: str | os.PathLike[str] | None = None,
    *,
    timeout: float | None = None,
    max_age: float = 0.01,
) -> None:
    """Give the client behind `next_id` these settings, which are those of `Client`.

    This may be called at any time, and the IDs go on rising. An omitted setting gets its default.
    """
    global _shared
    previous = _shared
    successor = Client(socket, timeout=timeout, max_age=max_age)
    successor._continue_from(previous)
    _shared = successor
    previous.close()


# Defined here because Django writes a default's __module__ into migrations.
def next_id() -> int:
    """Return one ID from a client that the whole process shares."""
    return _shared.next()
